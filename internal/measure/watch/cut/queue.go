package cut

import (
	"cmp"
	"slices"
	"time"
)

// This file bounds the time that an input has spent in a queue between two pipelines. Taking from a queue makes no call
// unless it is empty, so all that is known is that the input came after the pipeline last had to wait.

// noteQueue takes the pipeline's next turn, once its input has been traced.
func (p *Pipeline) noteQueue(t *turn) {
	if t.StartUp || t.pattern.rule != (Rule{}) {
		return
	}
	isFed := t.pattern.origin != 0 && p.Upstream.Pipeline != nil
	mayHaveQueued := isFed && !t.waited
	if !isFed && t.pattern.runsFlatOut() && !p.serves {
		feeder := p.findFeeder(t)
		p.Upstream.Pipeline = cmp.Or(feeder, p.Upstream.Pipeline)
		// What a feeder has queued outlasts it.
		mayHaveQueued = feeder != nil || p.Upstream.Pipeline != nil && t.awaited == nil
	}
	switch {
	case mayHaveQueued && p.emptyAt > 0:
		t.queued = t.Start - p.emptyAt
	case t.waited:
		p.emptyAt = t.Start - t.underWay
	default:
		p.emptyAt = max(t.Start, t.awaitedAt) - t.underWay
	}
}

// runsFlatOut reports whether the loop waits for nothing, or only for what follows from its own results or requests.
func (p *pattern) runsFlatOut() bool {
	return !p.input.exists() && !p.spins || p.circles && p.period == 0 || p.mayAwaitService
}

// findFeeder returns a pipeline that could be keeping this one from ever waiting, or nil. That has other work, is
// about as fast or faster, and was not awaited in the turn.
func (p *Pipeline) findFeeder(t *turn) *Pipeline {
	own := t.pattern
	isOwnOpener := func(signature uint64) bool { return slices.Contains(own.openers, signature) }
	for _, other := range p.process.threads {
		theirs := other.pattern
		if theirs == nil || theirs.waitsOnly || other == t.awaited || slices.ContainsFunc(theirs.openers, isOwnOpener) {
			continue
		}
		keepsUp := theirs.interval > 0 && theirs.interval <= own.interval*3/2
		isAtWork := t.Start-other.submittedAt < time.Second
		if feeder := other.worksFor(); keepsUp && isAtWork && feeder != nil && feeder != p {
			return feeder
		}
	}
	return nil
}

// mayGiveBuffersBack reports whether a thread that wakes another may be the later stage of the two, and only make room
// in a full queue. As one pipeline in that order, they would leave out the time in that queue.
func (t *thread) mayGiveBuffersBack(to *thread) bool {
	hasOtherInput := !t.pattern.runsFlatOut() && t.process.workerBehind(t.pattern.origin) != to
	return !hasOtherInput && !to.beganAfter(t) && !t.waitsEachTurnFor(to)
}

// beganAfter reports whether the thread was seen to wait for another before its very first turn.
func (t *thread) beganAfter(other *thread) bool {
	steps := t.pattern.steps(t)
	first := slices.IndexFunc(steps, t.pattern.isOpener)
	sawItBegin := first >= 0 && len(t.arrivals) == 0 && t.process.id.JoinedAt == 0
	return sawItBegin && t.process.workerBehind(steps[first].origin) == other
}

// awaitedIn returns the other thread with GPU work that ended a wait of this one, or nil. What both of them wait on is a
// lock, such as Python's, and no queue.
func (t *thread) awaitedIn(e *event) *thread {
	if !e.blocked() || e.Origin == 0 {
		return nil
	}
	other := t.process.workerBehind(e.Origin)
	if other == nil || other == t || slices.Contains(other.waking.objects, e.Object) {
		return nil
	}
	return other
}

// waitsEachTurnFor reports whether nothing from another thread ever queues for this one.
func (t *thread) waitsEachTurnFor(other *thread) bool {
	var turns, waits int
	for _, s := range t.pattern.steps(t) {
		if t.pattern.isOpener(s) {
			turns++
		}
	}
	for i := range t.linkedEvents() {
		if t.awaitedIn(&t.events[i]) == other {
			waits++
		}
	}
	return turns > 0 && 5*waits*max(t.pattern.perTurn, 1) >= 4*turns
}
