package cut

import (
	"slices"

	"jetlag/internal/record"
)

// A role is what shows a thread to be a helper: one that does the copies of another's frames, as JAX's runtime has.
// Its turns are part of those frames, and waiting for it is waiting for the GPU.
type role struct {
	launches bool
	tied     bool  // events order its streams with another thread's
	wakers   []int // the first few threads that have woken it
}

// note takes the thread's next event.
func (r *role) note(t *thread, e *event) {
	const mostWakers = 8
	r.launches = r.launches || e.isLaunch()
	if !e.blocked() || e.On != record.BlockedSignal || e.Waker == 0 {
		return
	}
	if len(r.wakers) < mostWakers && !slices.Contains(r.wakers, e.Waker) {
		r.wakers = append(r.wakers, e.Waker)
	}
	if waker := t.process.threadOf(e.Waker); waker != nil {
		e.helped = waker.role.helps(t)
	}
}

func (r *role) helps(t *thread) bool {
	return t.role.launches && !r.launches && r.tied && slices.Contains(r.wakers, t.id.TID)
}

// isHelper reports whether the thread does the copies of another, and is no stage of its own.
func (t *thread) isHelper() bool {
	if t.stage.before != nil || t.stage.next != nil || t.pattern.rule != (Rule{}) {
		return false
	}
	return slices.ContainsFunc(t.process.threads, t.role.helps)
}

func (p *process) threadOf(tid int) *thread {
	for _, t := range p.threads {
		if t.id.TID == tid {
			return t
		}
	}
	return nil
}
