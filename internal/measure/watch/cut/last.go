package cut

import (
	"slices"
	"time"
)

// idleTime is how long a thread must have waited for input before its last turn is closed without the next.
const idleTime = 200 * time.Millisecond

// closeIdle ends the open turn of a thread that has gone back to waiting, or has ended.
func (t *thread) closeIdle(now time.Duration, closing bool) {
	if t.open == nil || t.scanned < t.linked {
		return
	}
	index, end, idle := t.findIdle(t.lastWork+1, t.linked)
	waiting := t.unfinished != nil && t.linked == len(t.events) && t.pattern.isIdle(t.unfinished)
	if !idle && waiting && !t.hasOwnWorkPending() {
		index, end, idle = t.linked, t.unfinished.Start, true
	}
	// After a loop's last frame, any other sleep may lie deep in the program's shutdown.
	if idle && closing && index < t.linked && t.events[index].Site != t.pattern.inputSite {
		idle = false
	}
	if !idle && closing {
		index, end, idle = t.findEndOfStream()
	}
	switch {
	case idle && (closing || now-end > max(idleTime, 2*t.pattern.period) && t.pattern.input.exists()):
		t.closeTurn(index, end, false)
	case closing && t.exitedAt > 0 && t.pattern.input.birth:
		t.closeTurn(t.linked, t.exitedAt, false)
	case closing:
		// What follows the last frame's own wait is the program's shutdown.
		index = t.coverAfter(t.lastWorkOfFrame()) + 1
		t.closeTurn(index, t.endOfCalls(index), false)
	}
}

// findEndOfStream returns where the thread waited for one more input, before it took the results still in flight.
func (t *thread) findEndOfStream() (index int, at time.Duration, found bool) {
	for i := max(t.lastWork+1, t.folded); i < t.linked; i++ {
		e := &t.events[i]
		if t.pattern.input.matches(e) && e.Site == t.pattern.inputSite && !surelyWaitsForGPU(t.linkedEvents(), i) {
			return i, e.Start, true
		}
	}
	return 0, 0, false
}

// hasOwnWorkPending reports whether the thread usually waits for its work before it waits for input, and has not yet.
func (t *thread) hasOwnWorkPending() bool {
	return t.pattern.waitsFirst && t.pattern.after == gpuWait && endOfStep(t.events, t.lastWork, t.linked) != gpuWait
}

// lastWorkOfFrame returns where the open turn has done as much as the one before, if it then waited for the GPU.
// Otherwise it returns the place of its last work.
func (t *thread) lastWorkOfFrame() int {
	left := t.submitsBefore - t.open.submits
	for i := t.folded; i < t.lastWork && left > 0; i++ {
		if !t.events[i].Submits() {
			continue
		}
		left--
		next := i + 1 + slices.IndexFunc(t.events[i+1:], func(e event) bool { return e.Submits() })
		if left == 0 && endOfStep(t.linkedEvents(), i, next) == gpuWait {
			return i
		}
	}
	return t.lastWork
}

// coverAfter returns the place of the thread's own wait that covers a piece of work, or else of that work.
func (t *thread) coverAfter(work int) int {
	if work < 0 || t.events[work].work == nil {
		return work
	}
	for i := work; i < t.linked; i++ {
		if t.events[i].isWaitFor(t.events[work].work) {
			return i
		}
	}
	return work
}

func (t *thread) endOfCalls(index int) time.Duration {
	if index <= 0 {
		return t.open.Start
	}
	return t.events[index-1].End
}
