package cut

import (
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/record"
)

// leeway is how long a program may take from its last frame to its exit.
const leeway = 2 * time.Second

// An aftermath is what a thread has done since its latest work. It tells one that has finished from one that has
// stopped working.
type aftermath struct {
	// unserved counts the inputs that it has waited for, and tookAt is when it took the latest.
	unserved int
	tookAt   time.Duration
	// heldUp is how long it has since slept or waited for a lock, and restedUntil the end of its latest idle time.
	heldUp, restedUntil time.Duration
	// leftAt is when the thread ended of its own accord, or zero.
	leftAt time.Duration
}

// note takes a block of a thread that has this pattern.
func (a *aftermath) note(p *pattern, e *event) {
	if !e.blocked() {
		return
	}
	if p.isIdle(e) {
		a.restedUntil = e.End
	}
	switch {
	case p.input.matches(e) && !e.Has(calls.TimedOut|calls.Unfinished):
		a.unserved++
		a.tookAt = e.End
		a.heldUp = 0
	case p.input.isSameCall(e):
		a.tookAt = 0
	case e.On == record.BlockedSleep || e.On == record.BlockedLock:
		a.heldUp += e.Took()
	}
}

// aftermathAt includes the wait that the thread is still in.
func (t *thread) aftermathAt(now time.Duration) aftermath {
	a := t.aftermath
	if t.unfinished != nil && t.pattern != nil {
		wait := *t.unfinished
		wait.End = t.process.endsAt(now)
		a.note(t.pattern, &wait)
	}
	// The other threads of a process end with it, whatever they were doing.
	p := t.process
	outlived := p.exitedAt == 0 || t.exitedAt < p.exitedAt
	if t.unfinished == nil && (outlived || t.id.TID == p.id.PID && p.id.Ending == calls.Finished) {
		a.leftAt = t.exitedAt
	}
	return a
}

// leave takes note of how a thread ended, or of where the end of the recording found it.
func (p *Pipeline) leave(t *thread, now time.Duration) {
	a := t.aftermathAt(now)
	p.aftermath.unserved = a.unserved
	p.aftermath.restedUntil = max(p.aftermath.restedUntil, a.restedUntil)
	p.aftermath.leftAt = a.leftAt
	// An input that is neither served nor given up for so long is a frame that hung before its first call.
	if a.tookAt > 0 && a.heldUp > p.Budget+stuckAfter+3*p.Period {
		p.noteStuck(a.tookAt)
	}
	p.threads = slices.DeleteFunc(p.threads, func(other *thread) bool { return other == t })
}

// HasEnded reports whether its process has, and no more frames are owed.
func (p *Pipeline) HasEnded() bool {
	return p.cutter.options.MayEnd && p.Entry == nil && p.process.exitedAt > 0
}

// Silence says what it means that a pipeline has begun no frame from its last one up to a time. It has ceased if it has
// broken off its rhythm, and missing counts the periods that went by. One that works on demand may fall silent.
func (p *Pipeline) Silence(until time.Duration) (ceased bool, missing int64) {
	if p.HasEnded() {
		until = p.process.endsAt(until)
	}
	active := p.Active
	for _, t := range p.threads {
		active = max(active, t.submittedAt) // its frames may be held back
	}
	silent := until - active - p.Budget
	interval := max(p.Period, p.schedule.backToBack)
	if interval == 0 || silent <= 3*interval {
		return false, 0
	}
	if p.Period > 0 {
		missing = int64(silent / p.Period)
	}
	// A program that is shutting down does not go on taking one input in each period.
	unserved := int64(p.aftermath.unserved)
	ignoresInput := missing >= enoughTurns && 2*unserved > missing && unserved < 2*missing
	return silent > 3*interval+leeway || ignoresInput, missing
}

// MissingBeforeShutdown counts the periods that a pipeline let go by while others of a program that has since ended
// still made frames. A thread that left its loop and ended has missed only those that it spent idle.
func (p *Pipeline) MissingBeforeShutdown() int64 {
	var until time.Duration
	for _, other := range p.cutter.pipelines {
		until = max(until, other.Active)
	}
	if p.aftermath.leftAt > 0 {
		until = min(until, p.aftermath.restedUntil)
	}
	// A program needs a moment to stop its loops one by one.
	if until-p.Active <= p.Budget+stuckAfter {
		return 0
	}
	_, missing := p.Silence(until)
	return missing
}
