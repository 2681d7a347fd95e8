package cut

import (
	"slices"
	"strconv"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/record"
)

// A pattern says how the calls of some threads divide into turns.
type pattern struct {
	rule Rule
	// waitsOnly is for a thread that submits nothing. Its work is to wait: for another thread's work if it consumes,
	// and otherwise for work that the driver does not show, as a DLA's.
	waitsOnly, consumes bool

	input     input
	inputSite uint32
	queue     uint32 // from which the input comes, or zero
	// origin is the thread from which most of its inputs come, or zero.
	origin int
	// circles says that most of its inputs follow from its own threads' results.
	circles bool
	// clocked says that the input keeps its own time, which a sleep of a fixed length does not.
	clocked bool
	// borrowsRhythm says that its inputs come from a loop that runs flat out. A gap in them counts for that loop.
	borrowsRhythm bool
	// mayAwaitService says that the input is a reply, whose rhythm may only be that of a steady service.
	mayAwaitService bool
	period          time.Duration // of the input on one pipeline, or zero
	lead            time.Duration // from the input to the first work, as a rule
	// once says that a gap in the work usually holds one wait for input, and waitsFirst that the last wait for the GPU
	// usually comes before it.
	once, waitsFirst bool
	// pooled says that its threads take turns at one loop.
	pooled bool

	// A turn begins with one of the openers, which occur perTurn times in it. Zero says that this number varies.
	// The inner steps come within turns, whatever wait precedes them.
	openers, inner []uint64
	perTurn        int
	after          stepEnd
	// spins says that a thread with no input busy-waits between its frames.
	spins bool

	// interval is the usual time from one turn to the next.
	interval time.Duration
	shared   bool // by several threads
	// opener is the first work of a turn in words, kernel the name of its first kernel, and how all of this in words.
	opener, kernel, how string
}

// sharesQueue reports whether a thread waited as it does for its input, and got something from another source.
func (p *pattern) sharesQueue(e *event) bool {
	return p.queue != 0 && e.Queue == p.queue && e.Site == p.inputSite && e.blocked() && !p.input.matches(e)
}

// isBesideQueue reports whether a wait is for something else than another, which is on the input's queue.
func (p *pattern) isBesideQueue(e, onQueue *event) bool {
	return p.queue != 0 && onQueue.Queue == p.queue && e.On == record.BlockedSignal && e.Queue != p.queue
}

// stepEnd is what a thread does between two steps of its work.
type stepEnd int

const (
	anyCall stepEnd = iota
	handOver
	gpuWait
)

func (p *pattern) isWork(e *event) bool {
	switch {
	case p.rule.callbacks:
		return e.Kind == calls.Invoke
	case p.rule.isMarked():
		return (e.Kind == calls.RangeBegin || e.Kind == calls.Mark) && p.rule.matchesRange(e.Name)
	case p.waitsOnly:
		return e.isRealWait() || e.Kind == calls.RecordEvent && e.Ran()
	}
	return e.Submits()
}

// endOfStep returns the strongest end of a step from one piece of work, which is the first event, up to the next.
func endOfStep(events []event, from, to int) (end stepEnd) {
	for i := max(from, 0); i < to; i++ {
		e := &events[i]
		if e.isRealWait() || e.blocked() && waitsForGPU(events, i) {
			return gpuWait
		}
		if e.handsOver() || e.Submits() && e.Has(calls.ToHost) {
			end = handOver
		}
	}
	return end
}

// signature tells the step that begins with the work at i from other steps, by that work and the next launch.
// It is not complete if the events end before they show it.
func (p *pattern) signature(events []event, i int) (signature uint64, complete bool) {
	const furthest = 32
	key := events[i].key()
	if p.waitsOnly || p.rule.isMarked() {
		return key, true
	}
	for j := i; j < len(events); j++ {
		e := &events[j]
		if e.isLaunch() && e.Ran() {
			return mix(key, e.key()), true
		}
		if e.Kind != calls.Copy && e.Waits() || e.blocked() && e.On == record.BlockedSleep || j-i == furthest {
			return key, true
		}
	}
	return key, false
}

// A step is a piece of work that may begin a turn.
type step struct {
	*event
	signature uint64
	after     stepEnd
	input     *event // the last wait for input before it, if there is one
	inputs    int
	origin    int // of that input
	waitFirst bool
	gap       time.Duration // since the thread's previous call to the driver
}

// begins reports whether a step is an opener in the place of one, and not the same work within a turn.
func (p *pattern) begins(s step) bool { return p.isOpener(s) && (s.after >= p.after || s.input != nil) }

func (p *pattern) isOpener(s step) bool { return slices.Contains(p.openers, s.signature) }

// steps lists a thread's pieces of work.
func (p *pattern) steps(t *thread) (all []step) {
	events := t.linkedEvents()
	previous := -1
	for i := range events {
		if !p.isWork(&events[i]) {
			continue
		}
		s := step{event: &events[i], after: endOfStep(events, previous, i)}
		s.signature, _ = p.signature(events, i)
		if len(all) == 0 {
			s.after = gpuWait
		}
		for j := previous + 1; j < i; j++ {
			switch e := &events[j]; {
			case p.input.exists() && p.input.matches(e) && !surelyWaitsForGPU(events, j):
				s.input = e
				s.inputs++
				s.origin = originOf(events[j:i])
				s.waitFirst = true
			case e.isRealWait():
				s.waitFirst = false
				s.gap = s.Start - e.End
			}
		}
		all = append(all, s)
		previous = i
	}
	return all
}

func describeWork(e *event) string {
	switch {
	case e.Kind == calls.Launch && e.Name != "":
		return "launch of " + e.Name
	case e.API != "":
		return e.API
	}
	return "call"
}

// describe says in words for the user how its frames are cut.
func (p *pattern) describe() string {
	switch {
	case p.rule.isMarked():
		return "one frame for each NVTX range or mark " + p.rule.nvtx
	case p.rule.kernel != "":
		return "from each launch of " + p.rule.kernel + " until its work has ended"
	case p.rule.waits == 1:
		return "one frame for each wait for the GPU"
	case p.rule.waits > 1:
		return "one frame for every " + strconv.Itoa(p.rule.waits) + " waits for the GPU"
	case p.input.birth:
		return "one frame for each new thread"
	case p.input.exists():
		return "one frame for each input, which it waits for in " + p.input.api
	case p.spins:
		return "one frame for each " + p.opener + ", without the time for which it spins until the next is due"
	}
	return "one frame for each " + p.opener + ", each from the end of the one before"
}
