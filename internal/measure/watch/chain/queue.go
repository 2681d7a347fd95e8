package chain

import (
	"cmp"
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
)

// A queue holds the messages that a subscription has been given within its process.
type queue struct {
	waiting []queued
	// pushedOut are those that later ones seemed to push out. A thread may have taken one already, and have been held
	// up before its callback began.
	pushedOut []queued
}

type queued struct {
	*message
	place       int64 // or zero
	pushedOutAt time.Duration
}

func (q *queue) put(m *message, s *step, depth int) {
	if i := q.indexOf(s.Key); s.Key != 0 && i >= 0 {
		q.pushOut(i, s.at)
	}
	if s.Key == 0 && depth > 0 && len(q.waiting) >= depth || len(q.waiting) == mostPublished {
		q.pushOut(0, s.at)
	}
	q.waiting = append(q.waiting, queued{message: m, place: s.Key})
}

func (q *queue) indexOf(place int64) int {
	return slices.IndexFunc(q.waiting, func(w queued) bool { return w.place == place })
}

func (q *queue) pushOut(i int, at time.Duration) {
	q.waiting[i].pushedOutAt = at
	q.pushedOut = slices.Delete(q.pushedOut, 0, max(len(q.pushedOut)+1-mostPublished, 0))
	q.pushedOut = append(q.pushedOut, q.waiting[i])
	q.waiting = slices.Delete(q.waiting, i, i+1)
}

// take returns the message of an Invoke, or nil if that is not there.
func (q *queue) take(s *step) *message {
	// Another thread may have taken its message a while before this one, and not have begun yet.
	const longestOvertaking = time.Second
	q.pushedOut = slices.DeleteFunc(q.pushedOut, func(w queued) bool {
		return w.pushedOutAt < cmp.Or(s.told, s.at)-longestOvertaking
	})
	from := &q.pushedOut
	i := slices.IndexFunc(q.pushedOut, func(w queued) bool {
		return w.place == s.Key && s.told > 0 && w.pushedOutAt >= s.told
	})
	if i < 0 {
		from = &q.waiting
		i = q.indexOf(s.Key)
	}
	if i < 0 {
		return nil
	}
	m := (*from)[i].message
	*from = slices.Delete(*from, i, i+1)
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
