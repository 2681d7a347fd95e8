package cut

import (
	"slices"
	"time"

	"jetlag/internal/record"
)

// This file tells the lock by which a pool's threads take turns from any other that they may wait for after a frame.

// A waking is the end of a thread's latest wait that was not for a lock.
type waking struct {
	at   time.Duration
	site uint32
	// sites are the first few of all such waits.
	sites []uint32
}

// noteWaking takes the thread's next block. Those of other threads that ended before it have been taken.
func (t *thread) noteWaking(e *event) {
	const mostSites = 16
	if e.On == record.BlockedLock {
		e.afterFellow = t.hasFellowWokenIn(e)
		return
	}
	w := &t.waking
	w.at = e.End
	w.site = e.Site
	if len(w.sites) < mostSites && !slices.Contains(w.sites, e.Site) {
		w.sites = append(w.sites, e.Site)
	}
}

// hasFellowWokenIn reports whether a thread that runs the same code woke during a wait, and had hardly begun to work
// when that ended.
func (t *thread) hasFellowWokenIn(wait *event) bool {
	const soon = 2 * time.Millisecond
	return slices.ContainsFunc(t.process.threads, func(other *thread) bool {
		w := &other.waking
		isFresh := wait.End-w.at < soon || other.submittedAt < w.at
		return w.at > wait.Start && isFresh && slices.Contains(t.waking.sites, w.site)
	})
}

// waitsForTurn reports whether the block at i is a pool's thread waiting for the right to wait for input.
// A fellow holds that lock until its own input has come.
func (t *thread) waitsForTurn(i int) bool {
	const soon = 500 * time.Microsecond
	if !t.pattern.pooled || !t.events[i].afterFellow {
		return false
	}
	next := &t.events[i+1]
	return t.pattern.input.matches(next) && next.Start-t.events[i].End < soon
}
