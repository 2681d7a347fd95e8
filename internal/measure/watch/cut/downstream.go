package cut

import (
	"slices"
	"time"
)

// Downstream tells of a pipeline that hands its results to threads with no GPU work. One that decodes them belongs to
// the frame, and one that shows or logs them may not. Their calls look the same, so frames do not include them.
type Downstream struct {
	// Overruns counts the frames that held the budget, but not until those threads had done.
	Overruns int64
	// Slowest is the longest that a frame took until then.
	Slowest time.Duration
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
}

// results are those of one pipeline.
type results struct {
	waiting []result
	longest *sequel // the one that has lasted the latest
	births  int     // frames for which a thread was started
}

// keepResult leaves out a pipeline whose user has said what its frames are.
func (p *Pipeline) keepResult(t *turn) {
	isLoading := t.StartUp && t.pattern.input.exists() && !t.hadInput && !t.downloads
	if isLoading || t.Damaged || t.pattern.rule != (Rule{}) && !t.pattern.rule.callbacks {
		return
	}
	p.results.waiting = append(p.results.waiting,
		result{process: t.thread.process, due: t.Start - t.Late, end: t.End, holds: t.holds, counts: !t.StartUp})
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
		p.judgeResult(&waiting[0])
		waiting = waiting[1:]
	}
	p.results.waiting = slices.Delete(p.results.waiting, 0, len(p.results.waiting)-len(waiting))
}

func (p *Pipeline) judgeResult(r *result) {
	end := p.results.endOf(r)
	if !r.counts || r.due < p.cutter.latenessFrom {
		return
	}
	d := &p.Downstream
	own := r.end - r.due
	d.Own += own
	// So little is within what the frames themselves are known to.
	if end-r.end < own/50 {
		return
	}
	d.Added += end - r.end
	d.Slowest = max(d.Slowest, end-r.due)
	if own <= p.Budget && end-r.due > p.Budget {
		d.Overruns++
	}
}

// endOf returns until when a result may have been in use. Taking from a queue makes no call unless that is empty, so a
// thread that was still busy with an earlier result may have had this one until it next waited.
func (all *results) endOf(r *result) time.Duration {
	// A library starts its pool of threads in the first frames that need one.
	const birthsOfPools = 3
	end := r.end
	if all.longest != nil {
		end = max(end, all.longest.reach)
	}
	hadBirth := false
	for _, h := range r.holds {
		for _, s := range r.process.sequels.givenDuring(h.from, h.to) {
			switch {
			case h.thread == nil || s.giver != h.thread.id.TID:
			case s.site == 0:
				hadBirth = true
				if all.births >= birthsOfPools {
					end = max(end, s.reach)
				}
			default:
				end = max(end, s.reach)
				if all.longest == nil || s.reach > all.longest.reach {
					all.longest = s
				}
			}
		}
	}
	if hadBirth {
		all.births++
	}
	return end
}
