package cut

import (
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
)

// A turn is what one thread does for one input. It becomes a frame once the results of its work have been used.
type turn struct {
	Frame
	thread                  *thread
	pattern                 *pattern
	hadInput, waited        bool
	firstEvent              int // among its thread's, while it is open
	openers, submits, waits int
	skipped                 bool // it is no frame

	due       time.Duration // of a timer for which it came too late, or zero
	overslept time.Duration // past the time of one for which it waited
	// forReply is how long it waited for its input, if it had asked for that.
	forReply time.Duration
	// origin is the thread from which its input came. Once it is traced, underWay is how long that input is known to
	// have been in other pipelines, and queued how long it may have been.
	origin           int
	search           search
	feeding          feeding
	traced           bool
	underWay, queued time.Duration
	awaited          *thread // the last other one with GPU work for which it had to wait
	awaitedAt        time.Duration
	passedOver       int64 // inputs just before its own that led to no work
	slipped          int64 // periods before it that slow frames excuse

	// works holds its last work on each stream, of what has a result. A turn with no such work has its others.
	works     []*work
	hasResult bool
	traffic
	// using lists the waits in it whose results its thread is still using, and taken the latest that it has used.
	using, taken []*proof
	encore       encore
	holds        [2]hold // see [result]
	// setAside lists those from which it went on to queue more work, until queuedAt, with no wait since.
	setAside []*proof
	queuedAt time.Duration
	// unended says that its NVTX range was never closed.
	unended bool
	// stuckSince is when its thread began a wait within it that never returned, or zero.
	stuckSince time.Duration
}

// opens reports whether the work at i is one of the pattern's openers, in the place of one.
func (turn *turn) opens(t *thread, i int, signature uint64) bool {
	p := t.pattern
	if !slices.Contains(p.openers, signature) {
		return false
	}
	return turn.openers == 0 && t.lastWork < turn.firstEvent || endOfStep(t.linkedEvents(), t.lastWork, i) >= p.after
}

// add takes the thread's event at i.
func (turn *turn) add(t *thread, i int) {
	const shortestShown = 100 * time.Microsecond
	e := &t.events[i]
	turn.Damaged = turn.Damaged || e.Dropped > 0
	if other := t.awaitedIn(e); other != nil {
		turn.awaited = other
		turn.awaitedAt = e.End
	}
	switch {
	case e.blocked() && waitsForGPU(t.linkedEvents(), i):
		turn.Wait += e.Took()
	case e.blocked():
		turn.addBlock(e.On, e.Took())
		for _, p := range turn.using {
			p.use.addBlock(e.On, e.Took())
		}
	case e.IsDrivers():
		turn.addCall(&e.Call)
	}
	if e.IsDrivers() || e.blocked() && e.Took() >= shortestShown {
		t.process.cutter.keepCall(turn, &e.Call)
	}
	if e.Submits() {
		turn.submits++
	}
	turn.traffic.add(e)
	if e.Submits() || t.pattern.waitsOnly && e.handsOver() {
		turn.addWork(e)
		turn.setAsideAt(e.Start)
	}
	if e.Submits() || e.handsOver() {
		turn.queuedAt = e.End
	}
	if e.Has(calls.NotReady) && t.pattern.consumes {
		turn.stopUsing(e.Start, func(*proof) bool { return true })
	}
	if e.isRealWait() {
		turn.waits++
		turn.setAside = turn.setAside[:0]
		turn.claimWork(e)
		// A wait for an earlier frame fetches nothing of this one.
		if slices.ContainsFunc(turn.works, e.isWaitFor) {
			turn.downloads = false
			turn.expectsResult = false
		}
		turn.stopUsing(e.Start, func(*proof) bool { return t.pattern.consumes || len(e.proof.works) > 0 })
	}
	if e.isRealWait() || e.claims {
		e.proof.usedAt = 0
		e.proof.use = Parts{}
		turn.using = append(turn.using, e.proof)
		turn.take(e.proof)
	}
}

func (turn *turn) addWork(e *event) {
	// A blocking upload has ended, as far as the program can tell, when it returns.
	if e.Has(calls.ToDevice) && !e.Has(calls.Async) {
		return
	}
	switch hasResult := e.hasResult(); {
	case hasResult && !turn.hasResult:
		turn.hasResult = true
		turn.works = turn.works[:0]
	case !hasResult && turn.hasResult:
		return
	}
	i := slices.IndexFunc(turn.works, func(w *work) bool { return w.stream == e.work.stream })
	if i < 0 {
		turn.works = append(turn.works, e.work)
	} else {
		turn.works[i] = e.work
	}
}

// claimWork lets the turn's own wait end its work, where another loop on the same stream was quicker to cover that.
func (turn *turn) claimWork(wait *event) {
	for i, w := range turn.works {
		cover := w.proofs[byCover]
		if cover != nil && cover.thread != turn.thread && cover.thread.role.launches && wait.isWaitFor(w) {
			own := *w
			own.proofs[byCover] = wait.proof
			own.inPassing = false
			turn.works[i] = &own
		}
	}
}

func (turn *turn) finish(end, heldUntil time.Duration) {
	turn.End = max(end, turn.Start)
	turn.finishUsing()
	// The time before the next frame's work is part of that frame, and so is shorter than a frame.
	turn.noteHolds(min(max(heldUntil, turn.End), turn.End+turn.Length()))
}

// misfits reports whether the turn came without the pattern's input, and spent most of its time in another wait.
func (turn *turn) misfits(p *pattern) bool {
	return p.rule.IsAuto() && p.input.exists() && !turn.hadInput && !turn.StartUp && 2*turn.Blocked > turn.Length()
}
