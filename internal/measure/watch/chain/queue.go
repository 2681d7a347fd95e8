package chain

import (
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
)

// A queue holds the messages that a subscription has been given within its process.
type queue struct {
	waiting []queued
	// pushedOut is the last that a full queue dropped, and pushedOutAt when.
	pushedOut   queued
	pushedOutAt time.Duration
}

type queued struct {
	*message
	place int64 // or zero
}

func (q *queue) put(m *message, s *step, depth int) {
	if s.Key != 0 {
		q.waiting = slices.DeleteFunc(q.waiting, func(old queued) bool { return old.place == s.Key })
	}
	if s.Key == 0 && depth > 0 && len(q.waiting) >= depth || len(q.waiting) == mostPublished {
		q.pushedOut = q.waiting[0]
		q.pushedOutAt = s.at
		q.waiting = slices.Delete(q.waiting, 0, 1)
	}
	q.waiting = append(q.waiting, queued{m, s.Key})
}

// take returns the message of an Invoke, or nil if that is not there.
func (q *queue) take(s *step) *message {
	// The message had left before the next came, so the queue was not full after all.
	if q.pushedOut.message != nil && s.told > 0 && q.pushedOutAt >= s.told {
		q.waiting = slices.Insert(q.waiting, 0, q.pushedOut)
	}
	q.pushedOut = queued{}
	i := slices.IndexFunc(q.waiting, func(w queued) bool { return w.place == s.Key })
	if i < 0 {
		return nil
	}
	m := q.waiting[i].message
	q.waiting = slices.Delete(q.waiting, i, i+1)
	return m
}

// dequeue allows for a message that another thread has taken just before its delivery was told.
func (f *Follower) dequeue(e *endpoint, s *step, later []step) *message {
	const longestDelivery = 100 * time.Millisecond
	if m := e.queue.take(s); m != nil {
		return m
	}
	for i := 0; i < len(later) && later[i].at-s.at < longestDelivery; i++ {
		if delivery := &later[i]; delivery.kind == calls.Deliver && delivery.endpoint == s.endpoint {
			early := *delivery
			early.at = s.at
			early.SentAt = min(early.SentAt, s.at)
			f.publish(&early)
			delivery.kind = calls.Block // it has been taken
			return e.queue.take(s)
		}
	}
	return nil
}
