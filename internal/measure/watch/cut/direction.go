package cut

import "slices"

// This file tells which of two stages comes first. Each may wake the other: with a frame, or with a free buffer.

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

// awaitedIn returns the other thread with GPU work that ended a wait of this one, or nil. What both of them wait on is
// a lock, such as Python's, and no queue.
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
		if t.pattern.begins(s) {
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
