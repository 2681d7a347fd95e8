package cut

import (
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/record"
)

// This file finds the origin of an input that was handed over with no call, as through a queue that its taker polls.
// All that shows it is that the taker's turns begin just after another pipeline's results, time after time.

// A search is the time within which an input was left for a thread.
type search struct {
	from, to time.Duration
	by       *poller // nil if the input has no such time
}

// searchIn takes the wait that brought an input of no known origin. One that ends by a clock, or by a device or a
// socket, brings nothing from another pipeline, however their frames may lie.
func (t *thread) searchIn(wait *event) search {
	// A sleep that was not seen is taken to have ended before all of the thread's CPU time, and so may end too early.
	const longestGuess = 2 * time.Millisecond
	polls := wait.On == record.BlockedSleep && !t.pattern.once || wait.Has(calls.TimedOut)
	switch {
	case !wait.blocked():
	case polls:
		return search{wait.Start, wait.End, &t.poller}
	case wait.On == record.BlockedUnknown:
		return search{wait.End, wait.End + longestGuess, &t.poller}
	case wait.Has(calls.Anonymous):
		return search{wait.End, wait.End, &t.poller}
	}
	return search{}
}

// findOrigin returns the thread of another pipeline that had a result during a search, and when that was. The result
// may have come through threads with no GPU work, which poll too.
func (p *Pipeline) findOrigin(s search) (a arrival, found bool) {
	anyPoller := func(*sequel) bool { return true }
	for _, other := range p.process.threads {
		if its := other.worksFor(); its == nil || its == p {
			continue
		}
		interval := other.usualInterval()
		latest := other.arrivalsBefore(s.to) - 1
		for i := latest; i >= max(latest-1, 0) && s.to-s.from <= longestPoll(interval); i-- {
			h := other.arrivals[i].hold
			if h.thread == nil || h.from > s.to+justThen {
				continue
			}
			until := h.to
			if relay := p.process.sequels.foundIn(h, interval, anyPoller); relay != nil {
				until = max(until, relay.reach)
			}
			if s.from <= until+justThen && h.from > a.at {
				a = arrival{at: h.from, origin: other.id.TID}
			}
		}
	}
	return a, a.origin != 0
}

func (t *thread) usualInterval() time.Duration {
	if t.pattern == nil || t.pattern.interval == 0 {
		return overdue
	}
	return min(t.pattern.interval, overdue)
}

// noteSearch takes that of the pipeline's next turn.
func (p *Pipeline) noteSearch(s search) {
	if s.by == nil {
		return
	}
	s.by.findings++
	if _, found := p.findOrigin(s); found {
		s.by.noteFollowing(s.by.findings)
	}
	p.pollsAnother = s.by.isFollower()
}

// withOrigin returns an arrival that has an origin, if its thread is known to take the results of others.
func (p *Pipeline) withOrigin(a arrival) arrival {
	if a.search.by == nil || !a.search.by.isFollower() {
		return a
	}
	if behind, found := p.findOrigin(a.search); found {
		return behind
	}
	return a
}
