package cut

import (
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/record"
)

// A boundary is where one turn ends and the next begins. The events between its two indices are in neither.
type boundary struct {
	endIndex, startIndex int
	end, start           time.Duration
	// hadInput says that the wait for input was seen, and waited that the thread had to wait in it.
	hadInput, waited bool
	startUp          bool
	// due is when the timer fell due for which the thread came too late, or zero.
	due        time.Duration
	overslept  time.Duration
	forReply   time.Duration
	origin     int // of the input
	search     search
	feeding    feeding
	encore     encore // of the turn before
	passedOver int64
	// misfit says that the thread rested where its pattern has no input.
	misfit bool
}

// findBoundary decides whether the work at i begins a turn.
func (t *thread) findBoundary(i int, signature uint64) (b boundary, found bool) {
	p := t.pattern
	from := t.lastWork + 1
	if t.open == nil {
		from = t.folded
	}
	input := t.findInput(from, i)
	switch {
	case p.rule.kernel != "":
		return t.boundaryAtKernel(from, i, input)
	case p.rule.waits > 0:
		found = t.open != nil && t.waitsInTurn(i) >= p.rule.waits
	case input >= 0:
		found = !slices.Contains(p.inner, signature)
	case t.open != nil:
		found = t.open.opens(t, i, signature) && t.hasNextInput(&t.events[i])
	}
	if !found && t.open != nil {
		return b, false
	}
	if input >= 0 {
		b = t.boundaryAtInput(from, input)
	} else {
		b = t.boundaryWithoutInput(from, i)
	}
	b.startUp = !t.hasOpened && p.rule.IsAuto() && !slices.Contains(p.openers, signature)
	return b, true
}

// hasNextInput reports whether an opener with no wait for input before it begins a frame, as when a loop catches up.
func (t *thread) hasNextInput(opener *event) bool {
	p := t.pattern
	period := t.inputPeriod()
	switch {
	case !p.input.exists():
		return t.open.openers >= p.perTurn || t.open.StartUp
	case t.open.StartUp && t.open.openers == 0: // the program has been loading
		return true
	case p.perTurn == 0 || t.open.openers < p.perTurn || p.input.birth:
		return false
	case !t.hasWaited, t.hasQueuedInput(opener.Start):
		return true
	case period > 0 && p.clocked:
		return opener.Start >= min(t.due[0], max(t.due[1], t.lastWake-8*period))-period/4
	}
	// A queue hands out what it holds without a wait. A read or a sleep would have been seen.
	return p.input.on == record.BlockedSignal
}

// inputPeriod is zero if it is unknown. A loop that polls takes its backlog with no call, so where its inputs show no
// period, only the given one tells those frames from work that is done twice.
func (t *thread) inputPeriod() time.Duration {
	p := t.pattern
	if p.period == 0 && p.input.on == record.BlockedSleep && !p.once && t.pipeline != nil {
		return t.pipeline.schedule.given()
	}
	return p.period
}

// findInput returns the place of the wait that brought the input, among the events between two pieces of work, or -1.
func (t *thread) findInput(from, to int) int {
	p := t.pattern
	if !p.input.exists() {
		return -1
	}
	best := -1
	for i := from; i < to; i++ {
		e := &t.events[i]
		switch {
		case e.isRealWait() && p.waitsFirst && !p.input.birth:
			best = -1
		case !p.input.matches(e) && !p.sharesQueue(e) || surelyWaitsForGPU(t.linkedEvents(), i):
		case best < 0 || !t.isLikelierInput(&t.events[best], e):
			best = i
		}
	}
	return best
}

// isLikelierInput reports whether the earlier of two like waits is the one for input, and the later a stall in the
// frame.
func (t *thread) isLikelierInput(earlier, later *event) bool {
	p := t.pattern
	if p.isBesideQueue(later, earlier) {
		return true
	}
	if !p.once || p.isBesideQueue(earlier, later) || p.sharesQueue(earlier) || p.sharesQueue(later) {
		return false
	}
	if (earlier.Site == p.inputSite) != (later.Site == p.inputSite) {
		return earlier.Site == p.inputSite
	}
	if p.period == 0 || !p.clocked || p.circles || t.lastWake == 0 {
		return false
	}
	// The input comes on the beat. A sleep that was over when it began was already behind that.
	offBeat := func(e *event) time.Duration {
		phase := (e.End - t.lastWake) % p.period
		return min(phase, p.period-phase)
	}
	return later.blocked() && offBeat(earlier)+p.period/20 < offBeat(later)
}

// isIdle reports whether a block that follows a frame's work is no part of the frame.
func (p *pattern) isIdle(e *event) bool {
	if e.Kind != calls.Block || e.Has(calls.Reply) && !p.input.reply {
		return false
	}
	gaveUp := e.Has(calls.TimedOut) && p.input.isSameCall(e) && e.Site == p.inputSite
	isInput := p.input.matches(e) && (!e.Has(calls.Unfinished) || p.input.source == 0 || e.Site == p.inputSite)
	return e.On == record.BlockedSleep || gaveUp || isInput || p.sharesQueue(e)
}

// findIdle returns where the thread stops working on a frame, among the events that follow its last work.
func (t *thread) findIdle(from, to int) (index int, at time.Duration, found bool) {
	for i := max(from, t.folded); i < to; i++ {
		e := &t.events[i]
		switch {
		case e.isRealWait() && t.pattern.waitsFirst:
			found = false
		case !found && t.pattern.isIdle(e) && !surelyWaitsForGPU(t.linkedEvents(), i):
			index, at, found = i, e.Start, true
		}
	}
	return index, at, found
}

func (t *thread) boundaryAtInput(from, input int) boundary {
	e := &t.events[input]
	b := boundary{endIndex: input, end: e.Start, startIndex: input + 1, start: wakeOf(e)}
	b.hadInput = true
	b.waited = !e.Has(calls.Immediate)
	b.forReply = t.awaitedReply(from, input)
	b.origin = originOf(t.events[input:t.linked])
	b.search = t.searchIn(e)
	b.feeding = feedingIn(e)
	if !b.waited && e.On == record.BlockedSleep {
		b.due = e.At
	}
	if b.waited && e.On == record.BlockedSleep && e.At > 0 && t.pattern.once {
		b.overslept = e.End - e.At
	}
	// Of like waits in a row, the earlier are idle time too, unless they are stalls of the frame before.
	for i := from; i < input; i++ {
		earlier := &t.events[i]
		if t.pattern.once && earlier.blocked() && t.pattern.input.matches(earlier) && earlier.Site == e.Site {
			b.passedOver++
		}
		switch {
		case earlier.isRealWait():
			b.endIndex, b.end = input, e.Start
		case b.endIndex < input || earlier.Kind != calls.Block || surelyWaitsForGPU(t.linkedEvents(), i):
		case earlier.Queue != 0 && !earlier.Has(calls.TimedOut) && t.pattern.isBesideQueue(earlier, e):
		case t.pattern.isIdle(earlier) || t.waitsForTurn(i):
			b.endIndex, b.end = i, earlier.Start
			b.waited = b.waited || earlier.blocked() && t.pattern.input.matches(earlier)
		}
	}
	b.encore = t.findEncore(b.endIndex, input)
	return b
}

// boundaryWithoutInput lets a turn begin where the one before had its result, but leaves out timed sleeps,
// and a wait for a later stage to finish an earlier frame.
func (t *thread) boundaryWithoutInput(from, work int) boundary {
	first := &t.events[work]
	b := boundary{endIndex: work, startIndex: work, end: first.Start - first.Held, start: first.Start - first.Held}
	if t.resumeAt > 0 {
		b.startIndex, b.start = from, t.resumeAt
	}
	if t.open == nil || t.pattern.consumes {
		return b
	}
	b.endIndex = from
	forBuffer := t.findWaitForBuffer(from, work)
	for i := from; i < work; i++ {
		e := &t.events[i]
		if e.isRealWait() || e.handsOver() || e.blocked() && i != forBuffer && waitsForGPU(t.linkedEvents(), i) {
			b.endIndex = i + 1
		}
	}
	b.end = t.endOfCalls(b.endIndex)
	if t.pattern.spins || t.open.StartUp {
		return b
	}
	b.startIndex, b.start = b.endIndex, b.end
	var rested time.Duration
	for i := b.endIndex; i < work; i++ {
		e := &t.events[i]
		if !e.blocked() {
			continue
		}
		if i != forBuffer {
			rested += e.Took()
		}
		if e.On == record.BlockedSleep || i == forBuffer {
			if b.startIndex == b.endIndex {
				b.endIndex, b.end = i, e.Start
			}
			b.startIndex, b.start = i+1, e.End
		}
	}
	b.encore = t.findEncoreBeforeWork(&b, work)
	b.misfit = 4*rested > first.Start-t.open.Start
	if b.startIndex == b.endIndex && t.wasHeldUpAfter(b.end) {
		t.cutBeforeLead(&b, work)
	}
	return b
}

// wasHeldUpAfter reports whether the thread had its result before its next input was there. If it still did not wait
// for that input, the frame before was held up.
func (t *thread) wasHeldUpAfter(result time.Duration) bool {
	p := t.pattern
	return t.stage.before != nil || p.period > 0 && p.clocked && t.hasWaited && result < t.due[0]
}

// cutBeforeLead moves a boundary up to the usual time before the first work.
func (t *thread) cutBeforeLead(b *boundary, work int) {
	at := max(b.end, t.events[work].Start-t.pattern.lead)
	for b.endIndex < work && t.events[b.endIndex].Start < at {
		at = max(at, t.events[b.endIndex].End)
		b.endIndex++
	}
	b.startIndex = b.endIndex
	b.end = at
	b.start = at
}

// boundaryAtKernel begins a turn at the rule's kernel. Work before the first such launch is in no frame.
func (t *thread) boundaryAtKernel(from, i, input int) (b boundary, found bool) {
	e := &t.events[i]
	if e.Kind != calls.Launch || !t.pattern.rule.matchesKernel(e.Name) {
		if t.open == nil {
			return boundary{startIndex: i, start: e.Start, startUp: true}, true
		}
		return b, false
	}
	b = boundary{endIndex: from, startIndex: i, start: e.Start - e.Held, hadInput: true}
	for j := i - 1; t.open != nil && j >= t.folded; j-- {
		b.waited = b.waited || t.events[j].blocked() && t.pattern.isIdle(&t.events[j])
		if t.events[j].isRealWait() {
			b.endIndex = j + 1
			break
		}
	}
	if t.open != nil {
		b.end = t.endOfCalls(b.endIndex)
	}
	b.waited = b.waited || input >= 0 && t.events[input].blocked()
	return b, true
}

func (t *thread) waitsInTurn(before int) int {
	waits := t.open.waits
	for i := t.folded; i < before; i++ {
		if t.events[i].isRealWait() {
			waits++
		}
	}
	return waits
}
