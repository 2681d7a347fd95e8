package cut

import (
	"cmp"
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
)

// A thread holds calls until they have been divided into turns.
type thread struct {
	id       *calls.Thread
	process  *process
	rule     Rule
	executor executor
	callback *callback // if it stands for one

	events []event
	// The first linked events are known to the process's streams. The search for the next piece of work goes on at
	// scanned, the open turn has taken in those before folded, and lastWork is the place of the latest, or -1.
	linked, scanned, folded, lastWork int

	// lastQueued holds its latest submission, and openWork its next too, if that is on the same stream.
	// lastPlaced is the latest of anything that it has put on a stream.
	lastQueued, openWork, lastPlaced *work

	lastEnd      time.Duration // of its latest call
	wokeAt       time.Duration // from its latest block
	waking       waking
	stint        stint
	wokenBy      int
	submittedAt  time.Duration
	calledBackAt time.Duration
	aftermath    aftermath
	exitedAt     time.Duration
	gone         bool             // it has been cut to its end
	unfinished   *event           // a wait that it is still in
	polling      [2]time.Duration // the first and the last of its latest polls, if none has found the work done

	pattern      *pattern
	pipeline     *Pipeline
	enrolled     bool
	hadUnstamped bool // a first turn that no stamp could time
	// pool is the first of the threads that share its pipeline, and waitsFor the last whose work it has covered.
	pool, waitsFor *thread
	waitsInPassing bool    // it did so only as it waited for work of its own
	startUp        []*turn // its turns, until one shows that it has a loop
	depth          int     // of its open NVTX ranges
	// previous is the pattern that the thread was cut by until it stopped fitting.
	previous    *pattern
	established bool          // that pattern had fitted for long
	resumeAt    time.Duration // the start of the first turn that did not fit it, until that is cut anew
	cutting
	arrivals []arrival // of its latest turns
	habit    habit
	stage    stage
	role     role
}

// cutting is the state of a thread that has a pattern.
type cutting struct {
	open *turn
	// doubtful are the latest turns, which do not fit the pattern. Their events are kept, to be cut anew if it has
	// changed.
	doubtful        []*turn
	trustUntil      time.Duration
	fitting, streak int  // turns in all, and in a row
	hasWaited       bool // for its input
	hasOpened       bool // a turn as its pattern does
	// due is when the next input is, as counted from the last two for which it waited.
	due           [2]time.Duration
	lastWake      time.Duration
	submitsBefore int // in the last turn that ended
	mostWaits     int // for the GPU, in any turn that has

	// These are for a rule of NVTX ranges.
	inRange openRange
	idled   bool // since its last frame
}

func (t *thread) linkedEvents() []event { return t.events[:t.linked] }

func (t *thread) submits() bool {
	for i := range t.linkedEvents() {
		if t.events[i].Submits() {
			return true
		}
	}
	return false
}

// append takes the thread's next call.
func (t *thread) append(c *calls.Call) {
	if c.Has(calls.Unfinished) {
		t.unfinished = &event{Call: *c}
		return
	}
	// A thread that ends with its process was still in its wait.
	if c.Kind != calls.Exit {
		t.unfinished = nil
	}
	switch {
	case c.Has(calls.NotReady):
		t.polling = [2]time.Duration{cmp.Or(t.polling[0], c.Start), c.End}
	case c.Submits() || c.Waits():
		t.polling = [2]time.Duration{}
	}
	if block, slept := unseenSleep(c, t.lastEnd); slept {
		t.events = append(t.events, block)
	}
	t.events = append(t.events, event{Call: *c})
	if c.Kind != calls.Birth {
		t.lastEnd = c.End
	}
}

// link tells the process's streams of the thread's next event.
func (t *thread) link() {
	e := &t.events[t.linked]
	t.linked++
	t.process.streams.add(t, e)
	t.role.note(t, e)
	t.stint.note(e)
	if e.Submits() || e.Waits() || e.Kind == calls.Invoke {
		t.process.sequels.noteCall(t.id.TID, e.End)
	}
	switch {
	case e.Submits():
		t.openWork = e.work
		t.lastQueued = e.work
		t.process.noteSubmission(t, e)
		t.submittedAt = e.Start
		t.aftermath = aftermath{}
		return
	case e.Kind == calls.Block:
		e.work = t.lastQueued
		if e.blocked() {
			t.noteWaking(e)
			t.wokeAt = e.End
			t.wokenBy = cmp.Or(e.Origin, e.Waker)
		}
		if t.pattern != nil {
			t.aftermath.note(t.pattern, e)
		}
	case e.Kind == calls.Exit:
		t.exitedAt = max(e.End, 1)
	case e.Kind >= calls.RangeBegin && e.Kind <= calls.Mark:
		t.process.linkRange(t, e)
	}
	t.openWork = nil
}

// hasOtherInputSince reports whether the thread has work of its own, and was last woken after another's work was
// queued, by something else than that other thread.
func (t *thread) hasOtherInputSince(w *work) bool {
	return t.role.launches && t.wokeAt > w.queuedAt && t.wokenBy != w.thread.id.TID
}

// drop forgets the first events. Waits among them that no turn has taken are left with no use of their result.
func (t *thread) drop(n int) {
	for i := range t.events[:n] {
		if p := t.events[i].proof; p != nil && p.usedAt == 0 && !t.open.uses(p) {
			p.usedAt = p.end
		}
	}
	if n > 0 {
		t.resumeAt = 0
	}
	// While its pattern was learnt, it took far more room than it needs now.
	const spareRoom = 256
	if needed := len(t.events) + spareRoom; cap(t.events) > 4*needed {
		t.events = append(make([]event, 0, 2*needed), t.events...)
	}
	t.events = slices.Delete(t.events, 0, n)
	t.linked -= n
	t.scanned = max(t.scanned-n, 0)
	t.folded = max(t.folded-n, 0)
	t.lastWork = max(t.lastWork-n, -1)
}

// adopt has the thread cut by a pattern, from the first event that it holds.
func (t *thread) adopt(p *pattern) {
	t.pattern = p
	t.previous = nil
	t.cutting = cutting{}
	t.scanned = 0
	t.folded = 0
	t.lastWork = -1
}

// unlearn gives up the thread's pattern, and the turns that did not fit it.
func (t *thread) unlearn() {
	t.previous, t.pattern = t.pattern, nil
	t.established = t.fitting >= establishedTurns
	if len(t.doubtful) > 0 {
		t.resumeAt = t.doubtful[0].Start
	}
	t.process.cutter.discard(t.doubtful...)
	t.process.cutter.discard(t.open)
	t.cutting = cutting{}
}

// cut divides as many events into turns as can be.
func (t *thread) cut(now time.Duration, closing bool) {
	closing = closing || t.exitedAt > 0
	if t.pattern.rule.isMarked() {
		t.cutRanges(closing)
		return
	}
	keep := 0
	for ; t.scanned < t.linked; t.scanned++ {
		i := t.scanned
		if !t.pattern.isWork(&t.events[i]) {
			continue
		}
		signature, complete := t.pattern.signature(t.linkedEvents(), i)
		if !complete && !closing {
			break
		}
		if b, found := t.findBoundary(i, signature); found {
			if t.open != nil {
				t.open.encore = b.encore
			}
			t.closeTurn(b.endIndex, b.end, b.misfit)
			t.openTurn(b)
		}
		if len(t.doubtful) == 0 {
			keep = t.open.firstEvent
		}
		if t.open.opens(t, i, signature) {
			t.open.openers++
			t.hasOpened = true
		}
		t.lastWork = i
	}
	t.closeIdle(now, closing)
	t.compact(keep)
}

func (t *thread) openTurn(b boundary) {
	t.folded = b.startIndex
	t.resumeAt = 0
	t.open = t.process.cutter.newTurn(t, b.start)
	t.open.firstEvent = b.startIndex
	t.open.waited = b.waited
	t.open.hadInput = b.hadInput
	t.open.due = b.due
	t.open.overslept = b.overslept
	t.open.forReply = b.forReply
	t.open.origin = b.origin
	t.open.search = b.search
	t.open.feeding = b.feeding
	t.open.passedOver = b.passedOver
	isForStage := func(e event) bool { return t.awaitedIn(&e) != nil }
	atOnce := !b.waited && !slices.ContainsFunc(t.events[t.lastWork+1:t.scanned], isForStage)
	t.noteArrival(arrival{at: b.start, origin: b.origin, search: b.search, atOnce: atOnce})
	t.hasWaited = t.hasWaited || b.hadInput
	t.open.StartUp = b.startUp || t.pattern.input.exists() && !t.hasWaited
	period := t.inputPeriod()
	for i := range t.due {
		t.due[i] += period
	}
	if b.waited {
		t.due = [2]time.Duration{b.start + period, t.due[0]}
		t.lastWake = b.start
	}
}

// closeTurn ends the open turn, which has the events before index.
func (t *thread) closeTurn(index int, end time.Duration, misfit bool) {
	turn := t.open
	if turn == nil {
		return
	}
	t.fold(index)
	t.open = nil
	t.submitsBefore = turn.submits
	t.mostWaits = max(t.mostWaits, turn.waits)
	turn.finish(end, t.goesOnAt(index, end))
	t.noteHold(turn)
	t.streak++
	if (misfit || turn.misfits(t.pattern)) && end > t.trustUntil {
		t.streak = 0
	}
	if t.streak == 0 || len(t.doubtful) > 0 && t.streak < fewestTurns {
		t.doubtful = append(t.doubtful, turn)
		return
	}
	t.fitting++
	t.releaseDoubtful()
	t.process.takeTurn(turn)
}

func (t *thread) releaseDoubtful() {
	for _, turn := range t.doubtful {
		t.process.takeTurn(turn)
	}
	t.doubtful = nil
}

// fold gives the open turn the events before index.
func (t *thread) fold(index int) {
	for ; t.folded < index; t.folded++ {
		t.open.add(t, t.folded)
	}
}

// compact forgets the events that no turn can need again.
func (t *thread) compact(keep int) {
	const keptOfGap = 64
	switch {
	case len(t.doubtful) > 0:
	case t.open == nil:
		t.drop(max(min(t.folded, t.scanned), t.scanned-keptOfGap, 0))
	case keep > 0:
		t.drop(keep)
		t.open.firstEvent -= keep
	}
}

// shed makes room in a thread whose turn has more events than can be held.
func (t *thread) shed() {
	t.releaseDoubtful()
	n := t.scanned / 2
	if t.open != nil {
		t.fold(n)
		t.open.firstEvent = 0
	}
	t.drop(n)
}

// hasChanged reports whether the thread's calls have not fitted its pattern for so long that it must be learnt anew.
func (t *thread) hasChanged(now time.Duration, closing bool) bool {
	const fewestMisfits, fewestSteps, farMore = 4, 16, 32
	if len(t.doubtful) >= fewestMisfits {
		return closing || now-t.doubtful[0].Start > learningTime || len(t.events) > maxThreadEvents
	}
	if t.open == nil || !t.pattern.rule.IsAuto() {
		return false
	}
	if !closing && now-t.open.Start < learningTime && len(t.events) <= maxThreadEvents {
		return false
	}
	// A pattern that rests on a few turns may be of the start-up, and the loop may need no input at all.
	isYoung := t.fitting > 0 && t.fitting < establishedTurns
	if isYoung && t.waitsInTurn(t.lastWork) > farMore*max(t.mostWaits, 1) {
		return true
	}
	if t.open.Start < t.trustUntil {
		return false
	}
	// One turn with many pauses in it is most likely many frames that have another input, or other work.
	pauses := 0
	for i := t.open.firstEvent; i < t.lastWork; i++ {
		e := &t.events[i]
		if e.blocked() && e.Took() > shortestWait || !t.pattern.input.exists() && e.isRealWait() {
			pauses++
		}
	}
	return pauses >= fewestSteps
}
