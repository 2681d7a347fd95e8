package causes

import (
	"time"

	"jetlag/internal/record"
)

// A queue is the frames that waited behind a stall. If most of them were too long themselves, they would have missed
// without it, or they kept the backlog from draining.
type queue struct {
	frames, overruns int64
	// first is an early one of the overruns, which stands for them and for all that follows.
	first *record.Suspect
	// before and peakBefore are the stall's cost and peak until then.
	before     cost
	peakBefore time.Duration
}

// add takes a frame before its miss, if any, is charged to the stall.
func (q *queue) add(f *record.Frame, limit time.Duration, stall *pending) {
	q.frames++
	if limit <= 0 || f.Work <= limit {
		return
	}
	q.overruns++
	// The very first may have had a share in the stall, so a much shorter one soon after takes its place.
	const candidates = 4
	if q.first == nil || q.overruns <= candidates && f.Work < q.first.Work/10*9 {
		q.first = queuedBehind(&stall.Suspect, f)
		q.before = stall.cost
		q.peakBefore = stall.peak
	}
}

func (q *queue) sustainsItself() bool { return 2*q.overruns > q.frames }

// queuedBehind returns a frame that waited for a stall. Its own time begins when it woke.
func queuedBehind(stall *record.Suspect, f *record.Frame) *record.Suspect {
	return &record.Suspect{Frame: *f, From: f.Due + f.Wake, Overlaps: stall.Overlaps}
}

// queueClues returns the clues of the frames behind a stall, if they have a cause of their own.
func queueClues(stall *clues, q *queue) (c clues, apart bool) {
	if !q.sustainsItself() {
		return c, false
	}
	c = newClues(q.first, stall.normal, stall.manifest, surroundings{board: stall.board})
	// They have no evidence of their own. That of a stall which is like them serves.
	switch {
	case stall.chronic && c.chronic:
		// Enough must be left of a counter once it has explained why the stall was longer than they are.
		c.excess += 2 * max(stall.own-c.own, 0)
	case c.chronic || !isSimilar(stall.grew, stall.own, &c):
		return c, causeOf(&c) != causeOf(stall)
	}
	c.surroundings = stall.surroundings
	c.indirect = c.evidence != nil
	return c, causeOf(&c) != causeOf(stall)
}
