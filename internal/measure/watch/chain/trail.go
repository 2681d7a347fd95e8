package chain

import (
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/record"
)

// An origin is a message with which chains begin.
type origin struct {
	source *topic
	start  time.Duration
	stamp  time.Duration // of its header, or zero
	// arrivals has the first trail that reached each topic, and supersessions those that were passed over on their way.
	arrivals      []*trail
	supersessions []supersession
}

// A supersession is a trail that was not continued to a topic, since a later message was used instead.
type supersession struct {
	towards *topic
	age     time.Duration // of the origin, when the node had the message
}

func (o *origin) arrivalAt(t *topic) *trail {
	for _, arrival := range o.arrivals {
		if arrival.topic == t {
			return arrival
		}
	}
	return nil
}

// A trail is the way by which an origin led to a message.
type trail struct {
	origin *origin
	before *trail // nil at the origin
	topic  *topic
	at     time.Duration // when the message was published
	hops   int
	// These are of the last hop.
	via        *way
	queue, gpu time.Duration
}

// A way is where a hop's output comes from.
type way struct {
	name     string
	thread   *calls.Thread
	callback *calls.Endpoint // or nil
	assumed  bool
}

func (t *trail) hasVisited(topic *topic) bool {
	for ; t != nil; t = t.before {
		if t.topic == topic {
			return true
		}
	}
	return false
}

// A message is one that has been published, or the latest NVTX mark of a number.
type message struct {
	sentAt       time.Duration
	key, lastKey int64
	trails       []*trail
}

// A leg is the work that led from one message to the next: it began then, and waited so long for the GPU.
// Of the time before, the part busy was work too.
type leg struct {
	via              *way
	began, gpu, busy time.Duration
}

// begin makes the message an origin.
func (m *message) begin(source *topic, stamp time.Duration) {
	o := &origin{source: source, start: m.sentAt, stamp: stamp}
	source.addOrigin(o)
	m.add(&trail{origin: o, topic: source, at: m.sentAt})
}

// add keeps a few trails. Those that the budgets file asks for come first.
func (m *message) add(t *trail) bool {
	const mostTrails = 8
	if len(m.trails) < mostTrails {
		m.trails = append(m.trails, t)
		return true
	}
	i := slices.IndexFunc(m.trails, func(other *trail) bool { return !other.origin.source.named })
	if i < 0 || !t.origin.source.named {
		return false
	}
	m.trails[i] = t
	return true
}

// extend leads a trail on to this message, which is on the given topic.
func (m *message) extend(before *trail, to *topic, by leg) {
	o := before.origin
	isOfOrigin := func(other *trail) bool { return other.origin == o }
	if before.hops == record.MaxHops || m.sentAt-o.start > longestJourney || slices.ContainsFunc(m.trails, isOfOrigin) {
		return
	}
	length := max(m.sentAt-before.at, 0)
	t := &trail{origin: o, before: before, topic: to, at: before.at + length, hops: before.hops + 1, via: by.via}
	t.queue = min(max(by.began-before.at-by.busy, 0), length)
	t.gpu = min(max(by.gpu, 0), length-t.queue)
	if m.add(t) && to != o.source && o.arrivalAt(to) == nil && o.source.noteArrival(t) {
		o.arrivals = append(o.arrivals, t)
	}
}
