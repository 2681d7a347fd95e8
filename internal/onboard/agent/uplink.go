package agent

import (
	"context"
	"sync"
	"time"

	"jetlag/internal/link"
	"jetlag/internal/onboard/spool"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

const (
	// A link that has given up, as on a port that a getty holds, is tried again: somebody may have mended that.
	retryLink = 15 * time.Second
	// drainTimeout is how long a stopping agent gives a live link for the last batches.
	drainTimeout = 3 * time.Second
)

// An uplink sends the spool.
type uplink struct {
	*Options
	spool *spool.Spool

	mu      sync.Mutex
	said    string
	heardAt time.Duration // zero is never
	refused int64

	dropsNoted   int64
	dropsNotedAt time.Duration
}

func (u *uplink) run(ctx context.Context, answer func(context.Context, []byte) []byte) {
	if u.To == nil {
		return
	}
	sender := link.Sender{
		Board:   u.Board,
		Serial:  u.Clocks.Board().Serial(),
		Boot:    spool.BootID(u.Clocks.Root),
		Outbox:  u.spool,
		Answer:  answer,
		Heard:   u.onHeard,
		Refused: u.onRefused,
		Say:     u.say,
	}
	for {
		if err := u.To.Send(ctx, sender); err != nil {
			u.say(err.Error())
		}
		if !mono.Sleep(ctx, retryLink) {
			return
		}
		u.spool.Rewind()
	}
}

func (u *uplink) onHeard() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.heardAt = mono.Now()
}

// say logs a change of the link's state. It makes no note, since a link that comes and goes would crowd the summaries.
func (u *uplink) say(text string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if text != u.said {
		u.said = text
		u.Log("link: " + text)
	}
}

func (u *uplink) onRefused(_ record.ID, why string) {
	u.say("the other end refused a batch, which stays in the spool: " + why)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.refused++
}

// shouldNoteDrops is true for the first drops, and then at most once an hour.
func (u *uplink) shouldNoteDrops(dropped int64) bool {
	if dropped == u.dropsNoted || u.dropsNoted > 0 && mono.Now()-u.dropsNotedAt < time.Hour {
		return false
	}
	u.dropsNoted = dropped
	u.dropsNotedAt = mono.Now()
	return true
}

// drain waits for a live link to send the end mark, so that a station can tell a stop from a loss of contact.
func (u *uplink) drain() {
	s := u.status()
	if s == nil || s.SilentS == nil || *s.SilentS > (u.SyncEvery+drainTimeout).Seconds() {
		return
	}
	until := mono.Now() + drainTimeout
	for mono.Now() < until && u.spool.Usage().Backlog > 0 {
		time.Sleep(20 * time.Millisecond)
	}
}

func (u *uplink) status() *LinkStatus {
	if u.To == nil {
		return nil
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	s := &LinkStatus{URL: u.To.String(), Said: u.said, Refused: u.refused}
	if u.heardAt != 0 {
		s.SilentS = new(secondsSince(u.heardAt))
	}
	return s
}
