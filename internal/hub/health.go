package hub

import (
	"context"
	"fmt"
	"sync"
	"time"

	"jetlag/internal/hub/fleet"
)

// health keeps the last answer, which stands while the broker is away.
type health struct {
	sync.Mutex
	last fleet.Health
}

// Health asks the broker.
func (h *Hub) Health(ctx context.Context) fleet.Health {
	now, ok := h.askHealth(ctx)
	h.health.Lock()
	defer h.health.Unlock()
	h.health.last.Connected = ok
	if ok {
		h.health.last.Pending = now.Pending
		h.health.last.SetAside = max(now.SetAside, h.health.last.SetAside)
	}
	h.health.last.Trouble = ""
	if h.Own != nil {
		if err := h.Own.Trouble(); err != nil {
			h.health.last.Trouble = err.Error()
		}
	}
	return h.health.last
}

func (h *Hub) askHealth(ctx context.Context) (now fleet.Health, ok bool) {
	if !h.js.Conn().IsConnected() {
		return now, false
	}
	for _, lane := range lanes {
		consumer, err := h.batches.Consumer(ctx, lane)
		if err != nil {
			return now, false
		}
		now.Pending += consumer.CachedInfo().NumPending + uint64(consumer.CachedInfo().NumAckPending)
	}
	batches, err := h.batchesState(ctx)
	if err != nil {
		return now, false
	}
	unread := batches.LastSeq - min(h.chronicle.place.Load(), batches.LastSeq)
	now.Pending = max(now.Pending, min(unread, batches.Msgs))
	aside, err := h.aside.state(ctx)
	now.SetAside = aside.LastSeq
	return now, err == nil
}

// A troubleLog says when something begins to fail, and when it works again.
type troubleLog struct {
	say func(string)

	mu      sync.Mutex
	failing map[string]bool
	asideAt time.Time
}

func (t *troubleLog) note(what string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.failing[what] == (err != nil) {
		return
	}
	if t.failing == nil {
		t.failing = map[string]bool{}
	}
	t.failing[what] = err != nil
	if err != nil {
		t.say(fmt.Sprintf("%s waits for the broker: %v", what, err))
	} else {
		t.say(what + " goes on")
	}
}

// noteAside speaks once a minute at most, so that no board can fill the log.
func (t *troubleLog) noteAside(a *asideRecord) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.asideAt) > time.Minute {
		t.asideAt = time.Now()
		t.say(fmt.Sprintf("set aside a message at %.400s: %s", a.Subject, a.Why))
	}
}
