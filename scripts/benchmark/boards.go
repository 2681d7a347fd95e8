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

// A simulatedFleet is boards that each send a recorded run at its own pace, through the real link.
type simulatedFleet struct {
	boxes  []*outbox.Outbox
	frames atomic.Int64 // made so far, by all together
	played chan struct{}
}

// play has a board of each name send to its URL, until the seconds are over or the context ends.
func (b *bench) play(ctx context.Context, urls map[string]string, seconds int) (*simulatedFleet, error) {
	replay, err := fleettest.NewReplay(b.recording)
	if err != nil {
		return nil, err
	}
	f := &simulatedFleet{played: make(chan struct{})}
	for name, url := range urls {
		to, err := linkurl.Parse(url)
		if err != nil {
			return nil, err
		}
		box := outbox.Follow(os.DevNull)
		f.boxes = append(f.boxes, box)
		sender := link.Sender{
			Board:   name,
			Outbox:  box,
			Heard:   func() {},
			Refused: func(record.ID, string) {},
			Say:     func(string) {},
		}
		go to.Send(ctx, sender) //nolint:errcheck // what is not delivered shows in the counts
	}
	go f.feed(ctx, replay, seconds)
	return f, nil
}

// feed gives each board its batches once a second, with the boards spread evenly over that second.
func (f *simulatedFleet) feed(ctx context.Context, replay *fleettest.Replay, seconds int) {
	defer close(f.played)
	start := time.Now()
	for second := 0; second < seconds && ctx.Err() == nil; second++ {
		// A run's id need be unique only within its board, so all can send the same bytes.
		before := replay.Frames
		batches := replay.Second()
		for i, box := range f.boxes {
			offset := time.Duration(i) * time.Second / time.Duration(len(f.boxes))
			time.Sleep(time.Until(start.Add(time.Duration(second)*time.Second + offset)))
			for _, p := range batches {
				box.Add(p)
			}
			f.frames.Add(replay.Frames - before)
		}
	}
}

// unacked returns how many batches the mean board has that the hub has not acknowledged.
func (f *simulatedFleet) unacked() float64 {
	left := 0
	for _, box := range f.boxes {
		left += box.Count().Left()
	}
	return float64(left) / float64(len(f.boxes))
}
