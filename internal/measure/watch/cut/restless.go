package cut

import (
	"maps"
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
)

// This file follows threads that are busy, and are hardly ever seen to wait. One that spins on a queue takes a result
// with no call, and nothing shows when it has done with that.

// A restless thread is known by the stretches for which it was so.
type restless struct {
	thread    *calls.Thread
	stretches []stretch
	// calledAt is when it last had a part in a frame, and fedAt when it last led to work for the GPU.
	calledAt, fedAt time.Duration
}

type stretch struct{ from, to time.Duration }

// noteRestless takes a spell that has the flag.
func (q *sequels) noteRestless(spell *calls.Call) {
	const kept = 3 * slowLearning
	isOld := func(s stretch) bool { return spell.End-s.to > kept }
	maps.DeleteFunc(q.restless, func(_ int, r *restless) bool {
		r.stretches = slices.DeleteFunc(r.stretches, isOld)
		return len(r.stretches) == 0
	})
	r := q.restless[spell.Thread.TID]
	if r == nil {
		r = &restless{thread: spell.Thread}
		q.restless[spell.Thread.TID] = r
	}
	if n := len(r.stretches); n > 0 && spell.Start <= r.stretches[n-1].to {
		r.stretches[n-1].to = spell.End
		return
	}
	r.stretches = append(r.stretches, stretch{spell.Start, spell.End})
}

// noteCall takes a thread's work for the GPU, its wait for that, or its callback.
func (q *sequels) noteCall(tid int, at time.Duration) {
	if r := q.restless[tid]; r != nil {
		r.calledAt = at
	}
}

// mayTake leaves out a thread that brings the inputs. If it brings another pipeline's, it may make them of the results
// of this one, unless that is fed likewise.
func (r *restless) mayTake(all *results, at time.Duration) bool {
	holds := func(s stretch) bool { return s.from <= at && at <= s.to }
	bringsInputs := at-min(r.fedAt, all.fedByRestlessAt) < overdue
	return at-r.calledAt > overdue && !bringsInputs && slices.ContainsFunc(r.stretches, holds)
}

// countRestless takes a frame's result. A thread that only computes for long at a time is seen to wait in between, so
// it takes most of the frames to make one Untimed.
func (p *Pipeline) countRestless(r *result) {
	const mostThreads = 1024
	all := &p.results
	all.judged++
	for tid, each := range r.process.sequels.restless {
		if !each.mayTake(all, r.end) {
			continue
		}
		if all.besideRestless == nil {
			all.besideRestless = map[int]int64{}
		}
		put(all.besideRestless, tid, all.besideRestless[tid]+1, mostThreads)
		if all.mostRestless == nil || all.besideRestless[tid] > all.besideRestless[all.mostRestless.TID] {
			all.mostRestless = each.thread
		}
	}
	p.Downstream.Untimed = nil
	if all.mostRestless != nil && 3*all.besideRestless[all.mostRestless.TID] > 2*all.judged {
		p.Downstream.Untimed = all.mostRestless
	}
}
