package main

import (
	"context"
	"os"
	"sync/atomic"
	"time"

	"jetlag/internal/hub/fleet/fleettest"
	"jetlag/internal/link"
	"jetlag/internal/link/linkurl"
	"jetlag/internal/link/outbox"
	"jetlag/internal/record"
)

// A crowd is boards that each send a recorded run at its own pace, through the real link.
type crowd struct {
	boxes  []*outbox.Outbox
	frames atomic.Int64 // made so far, by all together
	played chan struct{}
}

// play has a board of each name send to its URL, until the seconds are over or the context ends.
func (b *bench) play(ctx context.Context, urls map[string]string, seconds int) (*crowd, error) {
	replay, err := fleettest.NewReplay(b.recording)
	if err != nil {
		return nil, err
	}
	c := &crowd{played: make(chan struct{})}
	for name, url := range urls {
		to, err := linkurl.Parse(url)
		if err != nil {
			return nil, err
		}
		box := outbox.Follow(os.DevNull)
		c.boxes = append(c.boxes, box)
		//nolint:errcheck // what is not delivered shows in the counts
		go to.Send(ctx, link.Sender{Board: name, Outbox: box, Heard: func() {}, Refused: func(record.ID, string) {}, Say: func(string) {}})
	}
	go func() {
		defer close(c.played)
		for second, start := 0, time.Now(); second < seconds && ctx.Err() == nil; second++ {
			// A run's id need be unique only within its board, so all can send the same bytes.
			before := replay.Frames
			batches := replay.Second()
			for i, box := range c.boxes {
				time.Sleep(time.Until(start.Add(time.Duration(second)*time.Second + time.Duration(i)*time.Second/time.Duration(len(c.boxes)))))
				for _, p := range batches {
					box.Add(p)
				}
				c.frames.Add(replay.Frames - before)
			}
		}
	}()
	return c, nil
}
