package cut

import (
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
	flatOut := t.pattern.runsFlatOut() && !p.serves
	if p.emptyAt == 0 || t.waited && (isFed || !flatOut) {
		p.emptyAt = t.Start - t.underWay
		return
	}
	if !isFed && !flatOut {
		return
	}
	if p.Upstream.Pipeline == nil {
		p.Upstream.Pipeline = p.findFeeder(t)
	}
	if p.Upstream.Pipeline != nil {
		t.queued = t.Start - p.emptyAt
	}
}

// runsFlatOut reports whether the loop waits for nothing, or only for what follows from its own results or requests.
func (p *pattern) runsFlatOut() bool {
	return !p.input.exists() && !p.spins || p.circles && p.period == 0 || p.mayAwaitService
}

// findFeeder returns a pipeline that could be keeping this one from ever waiting, or nil. That has other work, and is
// about as fast or faster.
func (p *Pipeline) findFeeder(t *turn) *Pipeline {
	own := t.pattern
	isOwnOpener := func(signature uint64) bool { return slices.Contains(own.openers, signature) }
	for _, other := range p.process.threads {
		theirs := other.pattern
		if theirs == nil || theirs.waitsOnly || slices.ContainsFunc(theirs.openers, isOwnOpener) {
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

// waitsEachTurnFor reports whether nothing from another thread ever queues for this one. What both wait on is a lock, such
// as Python's, and no queue.
func (t *thread) waitsEachTurnFor(other *thread) bool {
	var turns, waits int
	for _, s := range t.pattern.steps(t) {
		if t.pattern.isOpener(s) {
			turns++
		}
	}
	for i := range t.linkedEvents() {
		e := &t.events[i]
		if e.blocked() && t.process.workerBehind(e.Origin) == other && !slices.Contains(other.waking.objects, e.Object) {
			waits++
		}
	}
	return turns > 0 && 5*waits*max(t.pattern.perTurn, 1) >= 4*turns
}
