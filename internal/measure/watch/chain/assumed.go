package chain

import (
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
)

// A beat tells whether something that comes again and again has come on time.
type beat struct{ last, usual time.Duration }

func (b *beat) take(at time.Duration) (onTime bool) {
	interval := at - b.last
	first := b.last == 0
	b.last = at
	switch {
	case first:
	case b.usual == 0:
		b.usual = interval
	case interval > b.usual:
		b.usual += b.usual / 256
	default:
		b.usual -= b.usual / 256
	}
	return first || interval <= b.usual*3/2
}

// keep holds a subscription's visit for the timers and threads that may use its message.
func (e *endpoint) keep(v *visit) {
	const most = 64
	if len(e.visits) == most {
		e.visits = slices.Delete(e.visits, 0, most/2)
	}
	e.visits = append(e.visits, v)
}

// A use is work that may rest on what callbacks have stored before it began.
type use struct {
	via   *way
	began moment
	// paced says that it keeps a time of its own, and has come on time. It is then meant to pass over some inputs.
	paced bool
	// backlogged says that a thread went on without waiting, so that it may have taken the oldest input.
	backlogged bool
}

// followStored leads the trails of the node's latest inputs on to a message, where their own callbacks did not.
func (f *Follower) followStored(m *message, e *endpoint, s *step) {
	publisher := f.publisherOf(e, s)
	if publisher == nil || e.Topic == "/diagnostics" {
		return
	}
	u := publisher.use(s)
	for _, subscription := range publisher.node.subscriptions {
		if v := s.thread.visit; v != nil && v.endpoint == subscription {
			continue
		}
		fresh := subscription.freshFor(publisher, e.topic, &u)
		if len(fresh) == 0 {
			continue
		}
		latest := fresh[len(fresh)-1]
		if latest.input != nil {
			busy := min(max(latest.end.at, latest.began.at), u.began.at) - latest.began.at
			gpu := s.gpu - u.began.gpu + max(latest.end.gpu-latest.began.gpu, 0)
			m.follow(latest.input, e.topic, leg{via: u.via, began: u.began.at, gpu: gpu, busy: busy})
		}
		for _, passed := range fresh[:len(fresh)-1] {
			if u.paced {
				passed.supersede(e.topic)
			}
			if u.backlogged {
				subscription.topic.unlinked++
			}
		}
	}
}

// publisherOf returns what stands for the publisher of a step, or nil. A Deliver names only the subscription that gets
// the message, so its node is that of the callback which it comes from, or which woke its thread.
func (f *Follower) publisherOf(e *endpoint, s *step) *endpoint {
	if s.kind == calls.Publish {
		return e
	}
	t := s.thread
	if t.visit == nil && t.feeder == nil && s.rest.waker != 0 {
		t.feeder = f.feederOf(s)
	}
	callback := t.feeder
	if t.visit != nil {
		callback = t.visit.endpoint
	}
	if callback == nil {
		return nil
	}
	if callback.outlets == nil {
		callback.outlets = map[*topic]*endpoint{}
	}
	if callback.outlets[e.topic] == nil {
		callback.outlets[e.topic] = &endpoint{Endpoint: callback.Endpoint, node: callback.node}
	}
	return callback.outlets[e.topic]
}

// feederOf returns the subscription whose callback was the last to begin on the waker of a step's thread, or nil.
func (f *Follower) feederOf(s *step) (feeder *endpoint) {
	latest := s.rest.end.at - s.rest.length
	for _, e := range f.endpoints {
		for _, v := range e.visits {
			if v.tid == s.rest.waker && v.began.at > latest && v.began.at <= s.rest.end.at {
				feeder = e
				latest = v.began.at
			}
		}
	}
	return feeder
}

// use finds the work that led to a publisher's message: a callback, or else what its thread has done since it woke.
func (e *endpoint) use(s *step) use {
	t := s.thread
	if v := t.visit; v != nil {
		return use{via: v.endpoint.way(t, true), began: v.began, paced: v.onTime}
	}
	if e.ways[0] == nil || e.ways[0].thread != t.id {
		e.ways[0] = &way{name: e.Node, thread: t.id, assumed: true}
	}
	u := use{via: e.ways[0], began: s.rest.end}
	if u.began.at <= e.sent.at || u.began.at > s.at {
		u.began = e.sent
		u.backlogged = true
	} else if s.rest.timed {
		u.paced = e.beat.take(u.began.at)
	}
	// A loop may run the callbacks itself, before its own work.
	if t.returned.at > u.began.at {
		u.began = t.returned
		u.backlogged = false
	}
	e.sent = s.moment
	return u
}

// freshFor returns the subscription's visits before a use that the publisher has not seen yet, and that did not
// publish on its topic themselves.
func (e *endpoint) freshFor(publisher *endpoint, to *topic, u *use) (fresh []*visit) {
	seen := publisher.used[e]
	for _, v := range slices.Backward(e.visits) {
		// A thread is woken from within the callback. Another callback finds its message only afterwards.
		isStored := v.began.at <= u.began.at && (u.via.callback == nil || v.end.at > 0 && v.end.at <= u.began.at)
		if v.began.at <= seen || isStored && slices.Contains(v.published, to) {
			break
		}
		if isStored {
			fresh = append(fresh, v)
		}
	}
	if len(fresh) > 0 {
		if publisher.used == nil {
			publisher.used = map[*endpoint]time.Duration{}
		}
		publisher.used[e] = fresh[0].began.at
	}
	slices.Reverse(fresh)
	return fresh
}

func (v *visit) supersede(towards *topic) {
	if v.input == nil {
		return
	}
	for _, t := range v.input.trails {
		if o := t.origin; len(o.supersessions) < mostReaches {
			o.supersessions = append(o.supersessions, supersession{towards, v.began.at - o.start})
		}
	}
}
