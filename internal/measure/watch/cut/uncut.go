package cut

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
)

// Uncut tells of the kernels that fell in no frame, for the threads of one name.
type Uncut struct {
	Name     string
	Launches int64
	// Longest is the longest stretch of such work after the start-up of its process, which may have been a frame.
	Longest time.Duration
	// Kernel is the first that has a name.
	Kernel string
}

// noteUncut accounts for events that no pattern was found for.
func (c *Cutter) noteUncut(t *thread, events []event) {
	const shortestRest = 10 * time.Millisecond
	name := labelOf(t).base
	u := c.uncut[name]
	var began time.Duration
	launched := false
	for i := range events {
		e := &events[i]
		if e.blocked() && e.Took() > shortestRest && !waitsForGPU(events, i) {
			began = 0
			launched = false
		}
		if e.Submits() && began == 0 {
			began = e.Start
		}
		if e.Submits() && e.isLaunch() {
			launched = true
			u.Launches++
			u.Kernel = cmp.Or(u.Kernel, e.Name)
		}
		if !launched || !e.Submits() && !e.isRealWait() || began < t.process.steadyFrom {
			continue
		}
		end := e.End
		if e.work != nil && e.work.proofs[byCover] != nil && e.work.proofs[byCover].foreign {
			end = e.work.proofs[byCover].end
		}
		u.Longest = max(u.Longest, end-began)
	}
	if _, known := c.uncut[name]; u.Launches > 0 && (known || len(c.uncut) < maxNames) {
		u.Name = name
		c.uncut[name] = u
	}
}

// Uncut lists the work that fell in no frame, most first. Before Close, it leaves out what is still held back.
func (c *Cutter) Uncut() []Uncut {
	return slices.SortedFunc(maps.Values(c.uncut), func(a, b Uncut) int {
		return cmp.Or(cmp.Compare(b.Launches, a.Launches), cmp.Compare(a.Name, b.Name))
	})
}

// noteStuck marks the pipeline of a thread that has been waiting within a frame for too long.
// A thread that waits for the GPU is in a frame, even if that is its first.
func (c *Cutter) noteStuck(t *thread, now time.Duration) {
	since := t.stuckSince()
	if since == 0 || t.process.endsAt(now)-since <= c.options.Budget+stuckAfter {
		return
	}
	pipeline := t.worksFor()
	if pipeline == nil && t.unfinished.Kind != calls.Block {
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
	for t.stage.next != nil {
		t = t.stage.next
	}
	if t.pipeline == nil && t.waitsFor != nil {
		return t.waitsFor.pipeline
	}
	return t.pipeline
}
