package chain

import (
	"slices"
	"strings"
	"time"

	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/record"
)

const (
	// discovery is how long messages must have ended at a topic before that is taken for the end of a chain.
	discovery      = 1500 * time.Millisecond
	fewestMessages = 3

	// These bound what one topic holds.
	mostPublished = 1024
	mostOrigins   = 8192
	mostReaches   = 128
)

// A topic is one of ROS 2, or an NVTX name.
type topic struct {
	name string
	// named says that a chain of the budgets file begins here, and isSource that any does.
	named, isSource bool

	way *way // of an NVTX name

	published     []*message // the latest, in order
	subscriptions []*endpoint
	// hasPublisher says that a watched process publishes it, and unlinked counts the takes that match none of that.
	hasPublisher bool
	unlinked     int64
	unlinkedAt   time.Duration // of the latest

	origins   []*origin // of which so many have been dropped
	dropped   int64
	lastStart time.Duration
	intervals []time.Duration
	period    time.Duration
	reaches   []*reach
	chains    []*Chain
}

// A reach tells of the messages of one source that have got to one topic.
type reach struct {
	topic *topic
	since time.Duration
	count int64
	// latest is the start of the newest origin that has.
	latest time.Duration
	// continued says that they go on from here, and decided that a chain ends here or never will.
	continued, decided bool
	// local says that NVTX marks have stayed within one process. Many are numbered for other reasons.
	local bool
}

func (r *reach) isUndecided() bool { return !r.continued && !r.decided && !r.local }

// topicOf returns nil once there are too many.
func (f *Follower) topicOf(name string) *topic {
	if f.topics[name] == nil && len(f.topics) < mostTopics {
		f.topics[name] = &topic{name: name}
		f.ordered = append(f.ordered, f.topics[name])
	}
	return f.topics[name]
}

func (t *topic) isNVTX() bool { return strings.HasPrefix(t.name, record.NVTXPrefix) }

func (t *topic) addOrigin(o *origin) {
	const kept = 64
	t.origins = append(t.origins, o)
	if t.lastStart > 0 {
		t.intervals = append(t.intervals, o.start-t.lastStart)
	}
	t.lastStart = o.start
	if len(t.intervals) == kept {
		t.learnRhythm()
		t.intervals = t.intervals[:0]
	}
}

// learnRhythm keeps a rhythm that slows down or falls apart, since that has been broken.
func (t *topic) learnRhythm() {
	if period := cut.SteadyPeriod(t.intervals); period > 0 && (t.period == 0 || period < t.period*21/20) {
		t.period = period
	}
}

func (t *topic) reachOf(other *topic) *reach {
	for _, r := range t.reaches {
		if r.topic == other {
			return r
		}
	}
	return nil
}

// noteArrival takes the first trail of one of its origins to reach a topic, unless there are too many such topics.
func (t *topic) noteArrival(arrival *trail) bool {
	r := t.reachOf(arrival.topic)
	if r == nil {
		isEnd := func(c *Chain) bool { return c.to == arrival.topic }
		if len(t.reaches) >= mostReaches && !slices.ContainsFunc(t.chains, isEnd) {
			return false
		}
		r = &reach{topic: arrival.topic, since: arrival.at, local: t.isNVTX()}
		t.reaches = append(t.reaches, r)
	}
	r.count++
	r.latest = max(r.latest, arrival.origin.start)
	for earlier := arrival.before; r.local && earlier != nil; earlier = earlier.before {
		r.local = earlier.via == nil || earlier.via.thread.Process == arrival.via.thread.Process
	}
	if before := t.reachOf(arrival.before.topic); before != nil && before != r {
		before.continued = true
	}
	return true
}

// tidy forgets the messages that every subscription has got past, and the origins that every chain has.
func (t *topic) tidy(now time.Duration) {
	const reordering = 250 * time.Millisecond
	needed := now
	for _, s := range t.subscriptions {
		needed = min(needed, s.tookUpTo)
	}
	needed = max(needed-reordering, now-longestJourney)
	n := max(len(t.published)-mostPublished, 0)
	for n < len(t.published) && t.published[n].sentAt < needed {
		n++
	}
	t.published = slices.Delete(t.published, 0, n)

	// A chain that is yet to be found begins with the origins that showed it.
	needed = now
	if len(t.reaches) == 0 || slices.ContainsFunc(t.reaches, (*reach).isUndecided) {
		needed = now - 2*discovery
	}
	n = max(len(t.origins)-mostOrigins, 0)
	for n < len(t.origins) && t.origins[n].start < needed {
		n++
	}
	for _, c := range t.chains {
		n = min(n, int(c.next-t.dropped))
	}
	t.origins = slices.Delete(t.origins, 0, n)
	t.dropped += int64(n)
}
