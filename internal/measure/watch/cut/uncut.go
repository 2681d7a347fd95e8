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
	Kernel   string // the first that has a name

	process *process
	// These are when the latest stretch of such work began, and the latest that outlasted the budget.
	latest, latestLong time.Duration
	// longest is the longest stretch that no rule excuses, and longestAt when that began.
	longest, longestAt time.Duration
}

// AfterStartUp reports whether some of the work came once its process had steady frames, or that never had any.
func (u *Uncut) AfterStartUp() bool { return u.latest > u.process.steadyFrom }

// MayHaveMissed reports whether such work also outlasted the budget, and so may have been a frame that missed it.
func (u *Uncut) MayHaveMissed() bool { return u.latestLong > u.process.steadyFrom }

// Longest returns the longest stretch of such work after start-up, which a shorter budget could not vouch for.
func (u *Uncut) Longest() time.Duration {
	if !u.AfterStartUp() {
		return 0
	}
	return u.longest
}

// noteUncut accounts for events that no pattern was found for.
func (c *Cutter) noteUncut(t *thread, events []event) {
	const shortestRest = 10 * time.Millisecond
	name := labelOf(t).base
	u := c.uncut[name]
	// Of namesakes in several processes, one that may have missed is the one to tell of.
	if u.process != nil && u.process != t.process && u.MayHaveMissed() {
		return
	}
	u.process = t.process
	budget := c.limitsOfThread(t).Budget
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
		if !launched || !e.Submits() && !e.isRealWait() {
			continue
		}
		end := e.End
		if e.work != nil && e.work.proofs[byCover] != nil && e.work.proofs[byCover].foreign {
			end = e.work.proofs[byCover].end
		}
		u.latest = max(u.latest, began)
		// With a rule, the user has said what a frame is.
		if !t.rule.IsAuto() {
			continue
		}
		if budget > 0 && end-began > budget {
			u.latestLong = max(u.latestLong, began)
		}
		if end-began > u.longest || u.longestAt <= u.process.steadyFrom {
			u.longest = end - began
			u.longestAt = began
		}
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
