package chain

import (
	"maps"
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
)

type nodeKey struct {
	process *calls.Process
	name    string
}

type node struct{ subscriptions []*endpoint }

// An endpoint is what is known of a publisher, a subscription or a timer.
type endpoint struct {
	*calls.Endpoint
	process *calls.Process
	node    *node
	topic   *topic // nil for a timer
	beat    beat   // of its callbacks, or of a publisher's loop
	ways    [2]*way

	// These are of a subscription. Its latest visits are kept, for what may use their messages later.
	isSubscription bool
	tookUpTo       time.Duration
	queue          queue
	visits         []*visit

	// outlets stand for the publishers that a callback uses within its process.
	outlets map[*topic]*endpoint

	// These are of a publisher: its last message outside a callback, and the last visit of each subscription that it
	// has used or passed over.
	sent moment
	used map[*endpoint]time.Duration
}

// A visit is one run of a callback.
type visit struct {
	endpoint   *endpoint
	input      *message // nil for a timer, or if its publishing is not known
	tid        int
	began, end moment
	onTime     bool
	published  []*topic
}

// A sending is a thread's latest publishing. One message may go to several subscriptions in its process, and then to
// the middleware.
type sending struct {
	*message
	topic  *topic
	served []*endpoint
}

// endpointOf returns nil once there are too many.
func (f *Follower) endpointOf(s *step) *endpoint {
	if e := f.endpoints[s.endpoint]; e != nil || s.endpoint == nil {
		return e
	}
	if len(f.endpoints) == mostEndpoints {
		// Timers come and go, and hold nothing that a trail needs.
		maps.DeleteFunc(f.endpoints, func(_ *calls.Endpoint, e *endpoint) bool { return e.topic == nil })
	}
	e := &endpoint{Endpoint: s.endpoint, process: s.thread.id.Process, beat: beat{usual: s.endpoint.Period}}
	if e.Topic != "" {
		e.topic = f.topicOf(e.Topic)
	}
	if len(f.endpoints) == mostEndpoints || e.Topic != "" && e.topic == nil {
		return nil
	}
	key := nodeKey{e.process, e.Node}
	if f.nodes[key] == nil {
		f.nodes[key] = new(node)
	}
	e.node = f.nodes[key]
	f.endpoints[s.endpoint] = e
	return e
}

func (f *Follower) forget(p *calls.Process) {
	maps.DeleteFunc(f.nodes, func(key nodeKey, _ *node) bool { return key.process == p })
	maps.DeleteFunc(f.endpoints, func(_ *calls.Endpoint, e *endpoint) bool { return e.process == p })
	for _, t := range f.ordered {
		t.subscriptions = slices.DeleteFunc(t.subscriptions, func(e *endpoint) bool { return e.process == p })
	}
}

func (f *Follower) invoke(s *step, later []step) {
	e := f.endpointOf(s)
	if e == nil {
		return
	}
	v := &visit{endpoint: e, tid: s.thread.id.TID, began: s.moment, onTime: e.beat.take(s.at)}
	s.thread.visit = v
	s.thread.sent.message = nil
	if e.topic == nil {
		return
	}
	if !e.isSubscription {
		e.isSubscription = true
		e.node.subscriptions = append(e.node.subscriptions, e)
		e.topic.subscriptions = append(e.topic.subscriptions, e)
	}
	if s.InProcess {
		v.input = f.dequeue(e, s, later)
	} else {
		v.input = e.topic.find(s.Key)
	}
	if v.input != nil {
		e.tookUpTo = max(e.tookUpTo, v.input.sentAt)
	} else if e.topic.hasPublisher {
		e.topic.unlinked++
		e.topic.unlinkedAt = s.at
	}
	e.keep(v)
}

// find returns the message with a source time, or nil. If publishers overlap, that may fit several.
func (t *topic) find(key int64) (found *message) {
	const overlap = 8
	stop := 0
	for i := len(t.published) - 1; i >= stop; i-- {
		// A middleware may keep the time in fractions of a second, and round it.
		if m := t.published[i]; key < m.key-1 || key > m.lastKey+1 {
			continue
		}
		if found != nil {
			return nil
		}
		found = t.published[i]
		stop = max(i-overlap, 0)
	}
	return found
}

func (t *thread) leave(s *step) {
	if t.visit != nil {
		t.visit.end = s.moment
	}
	t.visit = nil
	t.sent.message = nil
	t.returned = s.moment
}

// publish takes a Publish or a Deliver.
func (f *Follower) publish(s *step) {
	e := f.endpointOf(s)
	if e == nil || e.topic == nil {
		return
	}
	sent := &s.thread.sent
	if !sent.goesOnWith(e, s) {
		*sent = sending{message: f.newMessage(e, s), topic: e.topic, served: sent.served[:0]}
	}
	sent.served = append(sent.served, e)
	e.topic.hasPublisher = true
	if s.kind == calls.Deliver {
		e.queue.put(sent.message, s, e.Depth)
		return
	}
	sent.key = s.Key
	sent.lastKey = s.LastKey
	e.topic.published = append(e.topic.published, sent.message)
}

// goesOnWith reports whether a step only takes the same message to another place. Copies are made in between.
func (g *sending) goesOnWith(e *endpoint, s *step) bool {
	if g.message == nil || g.topic != e.topic || slices.Contains(g.served, e) {
		return false
	}
	const longestCopy = 20 * time.Millisecond
	viaMiddlewareTwice := s.kind == calls.Publish && g.lastKey != 0
	return !viaMiddlewareTwice && s.at-g.sentAt < longestCopy
}

func (f *Follower) newMessage(e *endpoint, s *step) *message {
	m := &message{sentAt: s.SentAt}
	v := s.thread.visit
	to := e.topic
	if v != nil && v.input != nil {
		m.follow(v.input, to, leg{via: v.endpoint.way(s.thread, false), began: v.began.at, gpu: s.gpu - v.began.gpu})
	}
	f.followStored(m, e, s)
	if v != nil && !slices.Contains(v.published, to) {
		v.published = append(v.published, to)
	}
	// What follows from nothing that is watched is a source. It stays one, though a feedback loop may come round to it.
	isReaction := v != nil && v.endpoint.topic != nil && v.endpoint.topic.hasPublisher
	// Programs that were at work already come one by one, and in the middle of a callback.
	const joining = 3 * time.Second
	hasJustJoined := s.at < s.thread.id.Process.JoinedAt+joining && s.thread.id.Process.JoinedAt > 0
	to.isSource = to.isSource || len(m.trails) == 0 && !isReaction && !hasJustJoined
	if to.isSource || to.named {
		m.begin(to, s.told)
	}
	return m
}

// follow leads all the trails of an input on to this message.
func (m *message) follow(input *message, to *topic, by leg) {
	for _, before := range input.trails {
		if !before.hasVisited(to) {
			m.extend(before, to, by)
		}
	}
}

// way describes the endpoint's callback as a hop.
func (e *endpoint) way(t *thread, assumed bool) *way {
	i := 0
	if assumed {
		i = 1
	}
	if e.ways[i] == nil {
		e.ways[i] = &way{name: e.Node, thread: t.id, callback: e.Endpoint, assumed: assumed}
	}
	return e.ways[i]
}
