package cut

import (
	"slices"

	"jetlag/internal/record"
)

// A role is what shows a thread to be a helper: one that does the copies of another's frames, as JAX's runtime has.
// Its turns are part of those frames, and waiting for it is waiting for the GPU.
type role struct {
	launches bool
	tied     bool     // events order its streams with another thread's
	sites    []uint32 // the first few at which it has waited for a signal
}

// An errand says that a launching thread has woken one that does its copies, and where that was waiting. All workers of
// a pool wait there, though some are only ever woken by their fellows.
type errand struct {
	from int
	site uint32
}

// note takes the thread's next event.
func (r *role) note(t *thread, e *event) {
	const mostSites, mostErrands = 8, 64
	r.launches = r.launches || e.isLaunch()
	if !e.blocked() || e.On != record.BlockedSignal || e.Waker == 0 {
		return
	}
	if len(r.sites) < mostSites && !slices.Contains(r.sites, e.Site) {
		r.sites = append(r.sites, e.Site)
	}
	p := t.process
	waker := p.threadOf(e.Waker)
	if waker == nil {
		return
	}
	wakerRunsForIt := func(job errand) bool { return job.from == t.id.TID && waker.role.runs(job) }
	// Its waiter will cover the latest work too, but the thread may be cut before that is known.
	isItsWaiter := waker.waitsFor == t && !waker.waitsInPassing
	isAheadOfWaker := isItsWaiter && t.lastQueued != nil && t.lastQueued.proofs[byCover] == nil
	e.helped = isAheadOfWaker || slices.ContainsFunc(p.errands, wakerRunsForIt)
	job := errand{e.Waker, e.Site}
	if waker.role.launches && r.runs(job) && len(p.errands) < mostErrands && !slices.Contains(p.errands, job) {
		p.errands = append(p.errands, job)
	}
}

func (r *role) runs(job errand) bool {
	return !r.launches && r.tied && slices.Contains(r.sites, job.site)
}

// isHelper reports whether the thread does the copies of another, and is no stage of its own.
func (t *thread) isHelper() bool {
	if t.stage.before != nil || t.stage.next != nil || !t.pattern.rule.IsAuto() {
		return false
	}
	return t.runsErrands()
}

func (t *thread) runsErrands() bool { return slices.ContainsFunc(t.process.errands, t.role.runs) }

func (p *process) threadOf(tid int) *thread {
	for _, t := range p.threads {
		if t.id.TID == tid {
			return t
		}
	}
	return nil
}
