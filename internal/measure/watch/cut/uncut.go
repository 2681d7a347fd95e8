package cut

import (
	"cmp"
	"maps"
	"slices"
	"time"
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
