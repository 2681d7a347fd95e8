package cut

import (
	"cmp"
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
)

// Downstream tells of a pipeline that hands its results to threads with no GPU work. One that decodes them belongs to
// the frame, and one that shows or logs them may not. Their calls look the same, so frames do not include them.
type Downstream struct {
	// Overruns counts the frames that held the budget, but not until those threads had done.
	Overruns int64
	// Slowest is the longest that a frame may have taken until then, and Thread the one that was last in it.
	// That is nil if it was the frame's own, after a sleep.
	Slowest time.Duration
	Thread  *calls.Thread
	// Deserted counts the frames that came long after the Deserter, which had taken their like, had ended.
	Deserted int64
	Deserter *calls.Thread
	// Untimed is a thread that may take the results, and is busy with no sign of what for. It is nil if there is none.
	Untimed *calls.Thread
	// Added sums what those threads add to the frames, and Own the frames' own latencies.
	Added, Own time.Duration
}

// A hold is a time in which a thread had a frame's result.
type hold struct {
	thread   *thread
	from, to time.Duration
}

// A result is what is kept of a frame until its sequels are known.
type result struct {
	process  *process
	due, end time.Duration
	holds    [2]hold // by the thread that queued its work, and by the one that learnt of its end
	counts   bool
	feeding  feeding
	encore   encore
}

// results are those of one pipeline.
type results struct {
	waiting []result
	// longest is the sequel that has lasted the latest, and longestFrom when the first frame since was due.
	longest     *sequel
	longestFrom time.Duration
	deserter    *sequel
	lastDue     time.Duration
	encores     encores
	births      int // frames for which a thread was started
	// Of the frames that were judged, besideRestless counts those in which a thread was restless, by its id.
	judged          int64
	besideRestless  map[int]int64
	mostRestless    *calls.Thread
	fedByRestlessAt time.Duration // when such a thread last brought its input
}

// keepResult leaves out a pipeline whose user has said what its frames are.
func (p *Pipeline) keepResult(t *turn) {
	isLoading := t.StartUp && t.pattern.input.exists() && !t.hadInput && !t.downloads
	if rule := t.pattern.rule; isLoading || t.Damaged || rule != (Rule{callbacks: rule.callbacks}) {
		return
	}
	due := t.Start - t.Late
	if p.Entry == nil {
		due -= t.underWay
	}
	p.results.waiting = append(p.results.waiting, result{
		process: t.thread.process, due: due, end: t.End, holds: t.holds, counts: !t.StartUp,
		feeding: t.feeding, encore: t.encore,
	})
}

// FinishRound takes what is known by now of the latest frames' sequels, in a recording that goes on.
func (c *Cutter) FinishRound() {
	for _, p := range c.pipelines {
		p.judgeResults(never)
	}
}

// judgeResults takes the frames that ended before a time. What follows the last one may be the program's shutdown.
func (p *Pipeline) judgeResults(before time.Duration) {
	waiting := p.results.waiting
	for len(waiting) > 1 && waiting[0].end < before {
		p.judgeResult(&waiting[0], &waiting[1])
		waiting = waiting[1:]
	}
	p.results.waiting = slices.Delete(p.results.waiting, 0, len(p.results.waiting)-len(waiting))
}

func (p *Pipeline) judgeResult(r, next *result) {
	all := &p.results
	last := longer(all.lastSequelOf(r), r.process.sequels.vigils.over(r, next))
	last = longer(last, all.encores.take(r.encore))
	if !r.counts || r.due < p.cutter.latenessFrom {
		all.longestFrom = 0
		return
	}
	all.longestFrom = cmp.Or(all.longestFrom, r.due)
	p.countRestless(r)
	d := &p.Downstream
	own := r.end - r.due
	d.Own += own
	// A program that shuts down ends its threads one after another.
	if gone := all.deserter; gone != nil && r.end-gone.end > overdue {
		d.Deserted++
		d.Deserter = gone.thread
		return
	}
	// So little is within what the frames themselves are known to.
	if last == nil || last.reach-r.end < own/50 {
		return
	}
	d.Added += last.reach - r.end
	if own <= p.Budget && last.reach-r.due > p.Budget {
		d.Overruns++
	}
	since := r.due
	if last == all.longest {
		since = min(since, all.longestFrom)
	}
	if last.reach-since > d.Slowest {
		d.Slowest = last.reach - since
		d.Thread = last.reachedBy
	}
}

// lastSequelOf returns the one in which a result may have been in use the latest, or nil. Taking from a queue makes no
// call unless that is empty, so a thread that was still busy with an earlier result may have had this one too.
func (all *results) lastSequelOf(r *result) *sequel {
	// A library starts its pool of threads in the first frames that need one.
	const birthsOfPools = 3
	taken, newborn := all.sequelsOf(r)
	// A thread that has warmed the GPU up may go on to hand out the inputs, long after later frames have ended.
	var earlier *sequel
	if all.longest != nil && all.longest.givenAt <= r.end {
		earlier = all.longest
	}
	last := longer(earlier, taken)
	if last != earlier {
		all.longest = last
		all.longestFrom = 0
	}
	if newborn != nil {
		all.births++
	}
	if all.births <= birthsOfPools {
		return last
	}
	return longer(last, newborn)
}

// sequelsOf returns the longest that a result had on a thread which was waiting, and on one that was started for it.
func (all *results) sequelsOf(r *result) (taken, newborn *sequel) {
	interval := min(r.due-all.lastDue, overdue)
	all.lastDue = r.due
	q := &r.process.sequels
	for _, h := range r.holds {
		if h.thread == nil {
			continue
		}
		woken, started := q.givenIn(h)
		taken = longer(taken, q.foundAfter(h, woken, interval, (*sequel).followsResult))
		newborn = longer(newborn, started)
		for _, s := range q.givenDuring(h.from, h.to) {
			if s.giver == h.thread.id.TID && s.site != 0 {
				all.deserter = cmp.Or(all.deserter, s.deserter)
			}
		}
	}
	return taken, newborn
}

// givenIn returns the longest sequels of the threads that were woken in a hold, and of those that were started.
func (q *sequels) givenIn(h hold) (woken, started *sequel) {
	for _, s := range q.givenDuring(h.from, h.to) {
		switch {
		case s.giver != h.thread.id.TID:
		case s.site == 0:
			started = longer(started, s)
		default:
			woken = longer(woken, s)
		}
	}
	return woken, started
}

// longer allows for nil.
func longer(first, second *sequel) *sequel {
	if first == nil || second != nil && second.reach > first.reach {
		return second
	}
	return first
}
