package cut

import (
	"slices"
	"time"

	"jetlag/internal/record"
)

// This file tells the lock by which a pool's threads take turns from any other that they may wait for after a frame.

// A waking is the end of a thread's latest wait for a signal or a read.
type waking struct {
	at     time.Duration
	object uint64
	// objects are the latest few on which it has so waited.
	objects []uint64
}

// A waitUse says when a wait for an object last ended, and whether two threads have ever waited for it at once.
// Those that take turns by a lock never do.
type waitUse struct {
	endedAt    time.Duration
	sideBySide bool
}

// noteWaking takes the thread's next block. Those of other threads that ended before it have been taken.
func (t *thread) noteWaking(e *event) {
	const mostObjects, mostUses = 16, 1024
	switch w := &t.waking; e.On {
	case record.BlockedLock:
		e.afterFellow = t.hasFellowWokenIn(e)
	case record.BlockedSignal, record.BlockedRead:
		w.at = e.End
		w.object = e.Object
		use := t.process.waitUses[e.Object]
		put(t.process.waitUses, e.Object, waitUse{e.End, use.sideBySide || use.endedAt > e.Start}, mostUses)
		if !slices.Contains(w.objects, e.Object) {
			w.objects = keepLatest(w.objects, e.Object, mostObjects)
		}
	}
}

// hasFellowWokenIn reports whether a thread that waits for the same things woke during a wait, and had hardly begun to
// work when that ended.
func (t *thread) hasFellowWokenIn(wait *event) bool {
	const soon = 2 * time.Millisecond
	return slices.ContainsFunc(t.process.threads, func(other *thread) bool {
		w := &other.waking
		isFresh := wait.End-w.at < soon || other.submittedAt < w.at
		takesTurns := slices.Contains(t.waking.objects, w.object) && !t.process.waitUses[w.object].sideBySide
		return w.at > wait.Start && isFresh && takesTurns
	})
}

// waitsForTurn reports whether the block at i is a pool's thread waiting for the right to wait for input.
// A fellow holds that lock until its own input has come.
func (t *thread) waitsForTurn(i int) bool {
	const soon = 500 * time.Microsecond
	if !t.pattern.pooled || !t.events[i].afterFellow {
		return false
	}
	next := &t.events[i+1]
	return t.pattern.input.matches(next) && next.Start-t.events[i].End < soon
}
