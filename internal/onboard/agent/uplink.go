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
	// lingering is how long a stopping agent gives a live link for the last batches.
	lingering = 3 * time.Second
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
	sender := link.Sender{Board: u.Board, Outbox: u.spool, Answer: answer, Heard: u.hear, Refused: u.refuse, Say: u.say}
	for u.To != nil {
		if err := u.To.Send(ctx, sender); err != nil {
			u.say(err.Error())
		}
		if !sleep(ctx, time.After(retryLink)) {
			return
		}
		u.spool.Rewind()
	}
}

func (u *uplink) hear() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.heardAt = mono.Now()
}

// say makes no note, since a link that comes and goes would crowd the summaries.
func (u *uplink) say(text string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if text != u.said {
		u.said = text
		u.Log("link: " + text)
	}
}

func (u *uplink) refuse(_ record.ID, why string) {
	u.say("the other end refused a batch, which stays in the spool: " + why)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.refused++
}

// dropsAreNews is true for the first drops, and then at most once an hour.
func (u *uplink) dropsAreNews(dropped int64) bool {
	if dropped == u.dropsNoted || u.dropsNoted > 0 && mono.Now()-u.dropsNotedAt < time.Hour {
		return false
	}
	u.dropsNoted, u.dropsNotedAt = dropped, mono.Now()
	return true
}

// linger lets the end mark out, so that a station can tell a stop from a loss of contact.
func (u *uplink) linger() {
	s := u.status()
	if s == nil || s.SilentS == nil || *s.SilentS > (u.SyncEvery+lingering).Seconds() {
		return
	}
	for until := mono.Now() + lingering; mono.Now() < until && u.spool.Usage().Backlog > 0; {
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
