package cut

import (
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/record"
)

// This file finds the origin of an input that was handed over with no call, as through a queue that its taker polls.
// All that shows it is that the taker's turns begin just after another pipeline's results, time after time.

// A search is the wait in which a thread got an input.
type search struct {
	by *thread // nil if there was none
	// The input was left for it between from and to, if it was found. Otherwise something ended the wait, at to.
	from, to time.Duration
	wasFound bool
}

func (t *thread) searchIn(wait *event) search {
	// A sleep that was not seen is taken to have ended before all of the thread's CPU time, and so may end too early.
	const longestGuess = 2 * time.Millisecond
	switch {
	case !wait.blocked():
		return search{}
	case wait.On == record.BlockedSleep && !t.pattern.once, wait.Has(calls.TimedOut):
		return search{t, wait.Start, wait.End, true}
	case wait.On == record.BlockedUnknown:
		return search{t, wait.End, wait.End + longestGuess, true}
	}
	return search{t, wait.End, wait.End, wait.Has(calls.Anonymous)}
}

// firstBehind returns the first of the sequels that led to a thread's waking, or nil if none did.
func (q *sequels) firstBehind(s search) (first *sequel) {
	const slowestWaking = 10 * time.Millisecond
	for _, each := range q.givenDuring(s.to-slowestWaking, s.to+justThen) {
		if each.thread.TID == s.by.id.TID && each.giver != 0 && (each.start-s.to).Abs() <= justThen {
			first = each
		}
	}
	for first != nil && first.cause != nil {
		first = first.cause
	}
	return first
}

// findOrigin returns the thread of another pipeline that had a result during a search, and when that was. The result
// may have come through threads with no GPU work. A wait that a clock or a device has ended brings none, however the
// frames may lie.
func (p *Pipeline) findOrigin(s search) (a arrival, found bool) {
	q := &p.process.sequels
	if first := q.firstBehind(s); first != nil && first.poller != nil {
		s = search{s.by, first.givenAt, first.start, true}
	}
	for _, other := range p.process.threads {
		if its := other.worksFor(); !s.wasFound || its == nil || its == p {
			continue
		}
		if h := other.holdDuring(s); h.thread != nil && h.from > a.at {
			a = arrival{at: h.from, origin: other.id.TID}
		}
	}
	return a, a.origin != 0
}

// holdDuring returns the latest of the thread's holds whose result may have been left for a search.
func (t *thread) holdDuring(s search) hold {
	q := &t.process.sequels
	interval := overdue
	if t.pattern != nil && t.pattern.interval > 0 {
		interval = min(t.pattern.interval, overdue)
	}
	anyPoller := func(*sequel) bool { return true }
	latest := t.arrivalsBefore(s.to) - 1
	for i := latest; i >= max(latest-1, 0) && s.to-s.from <= longestPoll(interval); i-- {
		h := t.arrivals[i].hold
		if h.thread == nil || h.from > s.to+justThen {
			continue
		}
		until := h.to
		if last := q.foundAfter(h, longer(q.givenIn(h)), interval, anyPoller); last != nil {
			until = max(until, last.reach)
		}
		if s.from <= until+justThen {
			return h
		}
	}
	return hold{}
}

// noteSearch takes that of the pipeline's next turn.
func (p *Pipeline) noteSearch(s search) {
	if s.by == nil {
		return
	}
	if first := p.process.sequels.firstBehind(s); first != nil && p.process.sequels.restless[first.giver] != nil {
		p.results.fedByRestlessAt = s.to
	}
	finding := s.by.habit.newFinding()
	if _, found := p.findOrigin(s); found {
		s.by.habit.noteFollowing(finding)
	}
	p.pollsAnother = s.by.habit.isFollowing()
}

// withOrigin gives an arrival the origin that its timing shows, if its thread keeps following the results of others.
func (p *Pipeline) withOrigin(a arrival) arrival {
	if a.search.by == nil || !a.search.by.habit.isFollowing() {
		return a
	}
	if behind, found := p.findOrigin(a.search); found {
		return behind
	}
	return a
}
