package cut

import (
	"cmp"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/record"
)

// stuckFor returns when a thread began a wait within a frame that has not ended, and how long that has lasted.
func (t *thread) stuckFor(now time.Duration) (since, length time.Duration) {
	// Within a range that is the frame, it does not matter what the thread is doing.
	if t.executor.current != nil {
		return 0, 0 // its callback tells
	}
	if r := &t.inRange; t.open != nil && t.pattern.rule.isMarked() && !r.mark {
		if r.span == nil || r.span.proofs[byCover] == nil {
			return t.open.Start, now - t.open.Start
		}
	}
	e := t.unfinished
	if e == nil || t.polling[0] > 0 && e.Kind == calls.Block {
		return t.polling[0], t.polling[1] - t.polling[0]
	}
	if e.Kind == calls.Block {
		// Without a pattern, any block may be the thread's wait for input.
		// And a thread that has finished its loop often waits for others to finish theirs.
		if p := cmp.Or(t.pattern, t.previous); p == nil || p.isIdle(e) || e.On == record.BlockedJoin {
			return 0, 0
		}
	}
	if t.exitedAt > 0 && t.process.exitedAt == 0 {
		now = t.exitedAt // it was cancelled
	}
	return e.Start, t.process.endsAt(now) - e.Start
}

// noteStuck marks the pipeline of a thread that has been waiting within a frame for too long.
// A thread that waits for the GPU is in a frame, even if that is its first.
func (c *Cutter) noteStuck(t *thread, now time.Duration) {
	since, length := t.stuckFor(now)
	if length <= stuckAfter || length <= c.limitsOfThread(t).Budget+stuckAfter {
		return
	}
	pipeline := t.worksFor()
	// A thread that was started to wait for one frame has covered nothing yet, and others of its pool have.
	if pipeline == nil && t.pool != nil {
		pipeline = t.pool.worksFor()
	}
	if pipeline == nil && (since == t.polling[0] || t.unfinished == nil || t.unfinished.Kind != calls.Block) {
		pipeline = c.enrol(t, since)
	}
	if pipeline != nil {
		pipeline.noteStuck(since)
	}
}

// FindStuck sets [Pipeline.StuckSince] for the frames that are stuck now, in a recording that goes on.
func (c *Cutter) FindStuck(now time.Duration) {
	for _, p := range c.pipelines {
		if p.process.exitedAt == 0 {
			p.StuckSince = 0
		}
	}
	for _, t := range c.threads {
		c.noteStuck(t, now)
	}
}

// worksFor returns the pipeline whose frames a thread has a part in, or nil.
func (t *thread) worksFor() *Pipeline {
	for _, each := range []*thread{t, t.waitsFor} {
		for each != nil && each.stage.next != nil {
			each = each.stage.next
		}
		if each != nil && each.pool != nil && each.pool.pipeline != nil {
			return each.pool.pipeline
		}
	}
	return nil
}
