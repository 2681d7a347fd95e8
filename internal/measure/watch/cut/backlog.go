package cut

import (
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
)

const (
	// minIdle is the shortest sleep: the kernel's timer slack.
	minIdle = 50 * time.Microsecond
	// longGap is a gap that passes for a sleep if the CPU time in it was not measured.
	longGap = 500 * time.Microsecond
)

// seam is the two calls on either side of the start of a step.
type seam struct{ before, after token }

// step is a run of calls in which no frame can begin. It ends with a wait, before a pause, or where
// setting up turns into work.
type step struct {
	tally
	// tokens are those of all calls since the wait before. Only a step that ends in a wait has any,
	// so that a stall, which splits a step, does not change the pattern.
	tokens    tokenSet
	seam      seam
	afterWait bool
	guessed   bool          // idle was not measured
	gap, idle time.Duration // the time since the call before, and the part of it spent off the CPU
	asleep    time.Duration // the part of idle that was not surely preemption
	wait0     int64         // the number of the thread's waits before it
	uploaded  int64         // bytes
	kept      int           // of its calls
}

func (s *step) waits() bool { return s.tokens.has(anyWait) }

// backlog holds the steps of a thread that are not yet in a frame.
type backlog struct {
	thread *thread
	words  vocabulary
	steps  []step       // finished ones
	calls  []calls.Call // of steps, and then of open
	open   step

	// What frames have taken from the front. It is cleared away in one go.
	doneSteps, doneCalls int

	tokens    tokenSet // since the last wait
	waitCount int64
	previous  token
	afterWait bool
	ended     time.Duration // the previous driver call
	seen      time.Duration // the previous call of any kind
	idle      time.Duration // since ended
	preempted time.Duration // the part of idle without a sleep
	guessed   bool
	dropped   bool
}

// push adds a call, and returns the number of steps that it finished.
func (b *backlog) push(c *calls.Call) (finished int) {
	b.noteGap(c)
	if c.Kind >= calls.RangeBegin {
		return 0
	}
	t := b.words.token(c, &b.thread.cutter.options.Rule)
	if b.previous == inert && c.Kind == calls.Query { // a sleep between polls is part of the wait
		c.Start, b.idle, b.preempted = b.ended, 0, 0
	}
	setUp := b.previous == alloc || b.previous == captured
	if b.idle >= minIdle || c.Start-b.ended >= longGap || setUp && t != b.previous || b.words.chosen(t) {
		finished += b.seal()
	}
	s := &b.open
	if s.calls == 0 {
		s.seam, s.afterWait, s.wait0 = seam{b.previous, t}, b.afterWait, b.waitCount
		if b.previous != noToken {
			s.gap, s.idle, s.asleep, s.guessed = c.Start-b.ended, b.idle, b.idle-b.preempted, b.guessed
		}
	}
	if len(b.calls) < b.thread.cutter.callQuota() && int64(s.kept) == s.calls {
		b.calls = append(b.calls, *c)
		s.kept++
	}
	s.add(c)
	s.dropped = s.dropped || b.dropped
	if t == upload {
		s.uploaded += c.Bytes
	}
	b.tokens.add(t)
	if c.Kind == calls.GraphLaunch && t >= firstKernel {
		b.tokens.add(anyGraph)
	}
	b.previous, b.afterWait, b.ended = t, c.Waits(), c.End
	b.idle, b.preempted, b.guessed, b.dropped = 0, 0, false, false
	if b.afterWait {
		b.tokens.add(anyWait)
		s.tokens, b.tokens = b.tokens, tokenSet{}
		b.waitCount++
		finished += b.seal()
	}
	return finished
}

func (b *backlog) noteGap(c *calls.Call) {
	switch gap := max(c.Start-max(c.Held, 0)-b.seen, 0); {
	case c.Dropped != 0: // the gap may have been full of calls
		b.dropped = true
	case c.Preempted:
		off := max(gap-max(c.CPUBefore, 0), 0)
		b.idle, b.preempted = b.idle+off, b.preempted+off
	case c.CPUBefore >= 0 && gap-c.CPUBefore >= minIdle:
		b.idle += gap - max(c.CPUBefore-b.thread.cutter.SleepCost, 0)
	case c.CPUBefore >= 0:
		b.idle += max(gap-c.CPUBefore, 0)
	case gap >= longGap:
		b.idle, b.guessed = b.idle+gap, true
	}
	b.seen = c.End
}

func (b *backlog) seal() (finished int) {
	if b.open.calls == 0 {
		return 0
	}
	b.steps = append(b.steps, b.open)
	b.open = step{}
	return 1
}

func (b *backlog) pending() []step { return b.steps[b.doneSteps:] }

// full says that no more can be held back. Calls alone give way at first, as steps can do without them.
func (b *backlog) full() bool {
	n, c := len(b.pending()), b.thread.cutter
	return n >= c.stepQuota() || n >= 256 && len(b.calls)-b.doneCalls >= c.callQuota()
}

// take removes the first n steps, and returns their calls up to the first that was not kept.
func (b *backlog) take(n int) []calls.Call {
	from, unbroken, whole := b.doneCalls, 0, true
	for i := range b.pending()[:n] {
		s := &b.steps[b.doneSteps+i]
		if whole {
			unbroken += s.kept
		}
		whole = whole && int64(s.kept) == s.calls
		b.doneCalls += s.kept
	}
	b.doneSteps += n
	return b.calls[from : from+unbroken]
}

// discard counts the first n steps as being in no frame.
func (b *backlog) discard(n int) {
	if n == 0 {
		return
	}
	total := sum(b.pending()[:n])
	b.thread.uncut += total.calls
	if total.dropped {
		b.thread.schedule.interrupt()
	}
	b.take(n)
}

func (b *backlog) compact() {
	if b.doneSteps > 0 {
		b.steps, b.calls = slices.Delete(b.steps, 0, b.doneSteps), slices.Delete(b.calls, 0, b.doneCalls)
		b.doneSteps, b.doneCalls = 0, 0
	}
}

func (b *backlog) forget() {
	b.seal()
	b.discard(len(b.pending()))
	b.compact()
	b.previous, b.tokens = noToken, tokenSet{}
}
