package cut

import (
	"cmp"
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
)

const (
	// learningTime is how long a thread's calls are held back, at the least, before they are cut.
	learningTime = 2 * time.Second
	// slowLearning is how long a pattern may wait for more turns than the fewest.
	slowLearning = 10 * time.Second
	enoughTurns  = 8

	maxThreadEvents = 16 << 10
)

// A process is the threads that share streams and events.
type process struct {
	id       *calls.Process
	cutter   *Cutter
	threads  []*thread
	streams  streams
	sequels  sequels
	ranges   map[uint64]*work
	waitUses map[uint64]waitUse
	// patterns are those that a new thread may take over.
	patterns  []learnt
	callbacks map[calls.Endpoint]*thread // the first that stood for each
	errands   []errand
	learnedAt time.Duration
	exitedAt  time.Duration
	// submittedAt is the time of its latest work, and joinedAt that of the latest thread's first.
	submittedAt, joinedAt time.Duration
	kernels               map[uint64]bool
	newKernelAt           time.Duration
	// steadyFrom is when its first frame after start-up began, or zero.
	steadyFrom time.Duration
}

// learnt is a pattern with the first thread that had it, and so with that thread's pipeline.
type learnt struct {
	*pattern
	first *thread
}

// advance takes the calls that ended before the horizon, in order, and cuts what it can.
func (p *process) advance(horizon time.Duration, closing bool) {
	p.link(horizon)
	for _, t := range p.threads {
		// One that shares a loop shows that in its first turn.
		if t.pattern == nil && t.previous == nil && t.linked < maxThreadEvents/4 && t.hasWork() {
			p.takeOver(t)
		}
	}
	p.cutAll(horizon, closing)
	for _, t := range p.threads {
		if t.pattern != nil && t.hasChanged(horizon, closing) {
			t.unlearn()
			p.learnedAt = 0
		}
	}
	if closing || horizon-p.learnedAt > learningTime/8 || slices.ContainsFunc(p.threads, (*thread).mustLearn) {
		p.learnedAt = horizon
		p.learnAll(horizon, closing)
		p.cutAll(horizon, closing)
	}
	// Only now has a first stage handed on all that it ever will.
	if closing {
		for _, t := range p.threads {
			t.releaseDoubtful()
		}
		p.joinStages(horizon, true)
	}
	p.traceInputs()
	p.threads = slices.DeleteFunc(p.threads, func(t *thread) bool { return p.tidy(t, horizon, closing) })
}

// establishedTurns is how many turns make a pattern more trustworthy than a few seconds that contradict it.
const establishedTurns = 100

func (t *thread) isFull() bool {
	return len(t.events) > maxThreadEvents || len(t.events) > maxThreadEvents/32 && t.process.cutter.isFull()
}

// mustLearn reports whether the thread can hold its calls back no longer. NVTX ranges need little learning, and a fast
// loop's calls would take too long to cut all at once.
func (t *thread) mustLearn() bool {
	return t.isFull() || t.pattern == nil && t.rule.isMarked() && t.linked > maxThreadEvents/8
}

func (p *process) cutAll(now time.Duration, closing bool) {
	// A later stage is cut by what the one before it has taken.
	for _, t := range p.threads {
		if before := t.stage.before; before != nil && !before.gone {
			continue
		}
		for each := t; each != nil && !each.gone; each = each.stage.next {
			if each.pattern != nil {
				each.cut(now, closing)
			}
		}
	}
	p.joinStages(now, false)
}

func (p *process) joinStages(now time.Duration, closing bool) {
	for _, t := range p.threads {
		if t.stage.before == nil {
			for next := t.stage.next; next != nil; next = next.stage.next {
				next.takeUp(now, closing)
			}
		} else if t.stage.before.gone {
			t.takeUp(now, true)
		}
	}
}

// link merges the threads' events by their ends.
func (p *process) link(horizon time.Duration) {
	isDone := func(t *thread) bool { return t.linked == len(t.events) || t.nextEnd() > horizon }
	latestFirst := func(a, b *thread) int { return cmp.Compare(b.nextEnd(), a.nextEnd()) }
	waiting := slices.DeleteFunc(slices.Clone(p.threads), isDone)
	slices.SortStableFunc(waiting, latestFirst)
	for len(waiting) > 0 {
		last := len(waiting) - 1
		first, until := waiting[last], horizon
		waiting = waiting[:last]
		if last > 0 {
			until = waiting[last-1].nextEnd()
		}
		for first.linked < len(first.events) && first.nextEnd() <= until {
			first.link()
		}
		if !isDone(first) {
			place, _ := slices.BinarySearchFunc(waiting, first, latestFirst)
			waiting = slices.Insert(waiting, place, first)
		}
	}
}

func (t *thread) nextEnd() time.Duration { return t.events[t.linked].End }

// tidy bounds what a thread holds, and reports whether it is gone.
func (p *process) tidy(t *thread, now time.Duration, closing bool) (gone bool) {
	gone = closing || t.exitedAt > 0 && (t.pattern != nil || now-t.exitedAt > slowLearning || t.isFull())
	switch {
	case t.pattern == nil && (gone || t.isFull()):
		n := t.linked
		if !gone {
			n /= 2
		}
		p.cutter.noteUncut(t, t.events[:n])
		t.drop(n)
	case t.pattern == nil && !t.hasWork():
		t.keepFirstInput(now)
	case t.isFull():
		t.shed()
	}
	if gone {
		t.gone = true
		t.releaseDoubtful()
		p.cutter.discard(t.startUp...)
		p.cutter.noteStuck(t, now)
		t.drop(t.linked)
		delete(p.cutter.threads, t.id)
		if t.pipeline != nil {
			t.pipeline.leave(t, now)
		}
	}
	return gone
}

// keepFirstInput forgets the events of a thread that has done no work yet, but for those that may be its first input:
// its latest waits, and its birth if it may have been started for one frame.
func (t *thread) keepFirstInput(now time.Duration) {
	const latest = 64
	n := max(t.linked-latest, 0)
	if n > 0 && t.events[0].Kind == calls.Birth && now-t.events[0].At < learningTime {
		t.events[0], t.events[n] = t.events[n], t.events[0]
	}
	t.drop(n)
}

// noteSubmission takes a thread's work, before the thread does.
func (p *process) noteSubmission(t *thread, e *event) {
	const mostKernels = 1 << 15
	p.submittedAt = e.Start
	if t.submittedAt == 0 {
		p.joinedAt = e.Start
	}
	if e.Kind == calls.Launch && t.pattern == nil && !p.kernels[e.Object] {
		put(p.kernels, e.Object, true, mostKernels)
		p.newKernelAt = e.Start
	}
}

// takeTurn takes a thread's finished turn.
func (p *process) takeTurn(turn *turn) {
	t := turn.thread
	// What a thread only copied while the program was still coming up with new kernels is loading, as of weights.
	onlyCopies := !t.role.launches && !t.pattern.waitsOnly && t.pattern.rule.IsAuto()
	turn.StartUp = turn.StartUp || onlyCopies && t.stage.next == nil && turn.Start < p.newKernelAt
	switch {
	case turn.skipped, t.pattern.consumes, t.isHelper(), t.pattern.rule.kernel != "" && !turn.hadInput:
		p.cutter.discard(turn)
	case t.stage.before != nil:
		t.stage.taking = append(t.stage.taking, turn)
	default:
		p.passOn(t, turn)
	}
}

// passOn gives a turn to the thread's next stage, or else to its pipeline.
func (p *process) passOn(t *thread, turn *turn) {
	if t.stage.next != nil {
		t.stage.handed = p.cutter.hold(t.stage.handed, turn)
		return
	}
	t.startUp = p.cutter.hold(t.startUp, turn)
	// A thread that only helped the program to start is no pipeline.
	if t.pool.pipeline == nil && turn.StartUp && !p.cutter.options.CountStartUp {
		return
	}
	if !t.enrolled {
		t.enrolled = true
		p.cutter.enrol(t, turn.Start)
	}
	for _, waiting := range t.startUp {
		if t.pipeline == nil {
			p.cutter.discard(waiting)
		} else {
			t.pipeline.add(waiting)
		}
	}
	t.startUp = t.startUp[:0]
}

// hold adds a turn to a list, and gives up the oldest if that is full.
func (c *Cutter) hold(list []*turn, t *turn) []*turn {
	if len(list) == maxPending {
		c.discard(list[0])
		list = list[1:]
	}
	return append(list, t)
}
