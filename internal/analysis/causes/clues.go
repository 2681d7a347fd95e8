package causes

import (
	"cmp"
	"slices"
	"time"

	"jetlag/internal/record"
)

// clues is all that is known of one frame.
type clues struct {
	*record.Suspect
	shape
	normal   *normal
	manifest *record.Manifest
	surroundings
	indirect bool // whether the evidence is that of a similar stall nearby

	grew record.Figure // the stage that grew most
	// excess is the time that has to be explained: how much longer it took than a normal frame, or than the
	// budget if that is shorter. For a good frame, it is the least that would have made it miss.
	excess time.Duration
	// chronic says that it is much like a normal frame, so that the fault is in all of them.
	chronic bool
	// nextInputLate is how late the input of a later frame came, while this one was still under way.
	nextInputLate time.Duration
}

func (p *pending) clues(n *normal, m *record.Manifest, around surroundings) clues {
	n.board.discount(&around.board)
	if p.Idle {
		return idleClues(p, n, m, around)
	}
	c := newClues(&p.Suspect, n, m, around)
	c.nextInputLate = p.nextInputLate
	return c
}

// idleClues returns those of periods in which nothing ran. All of their time has to be explained.
func idleClues(p *pending, n *normal, m *record.Manifest, around surroundings) clues {
	c := clues{Suspect: &p.Suspect, normal: n, manifest: m, surroundings: around, grew: record.Wake}
	// Where no frame is known before them, only their number tells how long they lasted.
	c.own = max(cmp.Or(p.Own(), time.Duration(p.missing)*n.period), time.Microsecond)
	c.excess = c.own
	for i, stage := range record.Stages {
		c.stages[i] = record.NotMeasured
		if stage == record.Wake {
			c.stages[i] = c.own
		}
	}
	return c
}

func newClues(s *record.Suspect, n *normal, m *record.Manifest, around surroundings) clues {
	c := clues{Suspect: s, shape: shapeOf(s), normal: n, manifest: m, surroundings: around}
	limit := n.limit
	c.excess = max(max(c.own, limit)-min(n.own, limit), time.Microsecond)
	c.chronic = c.own <= n.own*5/4 || n.own > limit && c.own <= n.own*3/2
	// A watched frame that missed only for its late start is unlike the others, however little room they leave.
	if wake := c.took(record.Wake); c.Kind() == record.WatchRun && n.own <= limit && c.own-wake <= limit {
		c.chronic = c.chronic && wake-c.usual(record.Wake) < n.own/10
	}
	most := time.Duration(-1 << 62)
	for i, took := range c.stages {
		growth := took - max(n.stages[i], 0)
		if c.chronic {
			growth = took // Nothing grew, so the largest stage stands in.
		}
		if took >= 0 && growth > most {
			c.grew = record.Stages[i]
			most = growth
		}
	}
	return c
}

// took returns the frame's time in a stage, or zero.
func (c *clues) took(stage record.Figure) time.Duration {
	return max(c.stages[slices.Index(record.Stages[:], stage)], 0)
}

// usual is like took, of a normal frame.
func (c *clues) usual(stage record.Figure) time.Duration {
	return max(c.normal.stages[slices.Index(record.Stages[:], stage)], 0)
}

// stands reports whether a stage stands out in the frame's table: it is the one that is marked, or it grew notably.
func (c *clues) stands(stage record.Figure) bool {
	growth := c.took(stage) - c.usual(stage)
	return c.grew == stage || growth > 0 && growth >= min(c.excess, c.own)/10
}

// inOtherWait reports whether the time went in a wait that is known to be for something other than the disk.
func (c *clues) inOtherWait() bool {
	return c.grew == record.Blocked && c.BlockedOn != record.BlockedDisk && c.BlockedOn != record.BlockedUnknown
}

// count returns how far a counter rose, if it was read.
func (c *clues) count(key string) (int64, bool) {
	if c.evidence == nil {
		return 0, false
	}
	n, ok := c.evidence.Counts[key]
	return n, ok
}

// counted is like count, with zero for a counter that was not read.
func (c *clues) counted(key string) float64 {
	n, _ := c.count(key)
	return float64(n)
}

// has reports whether a counter was read.
func (c *clues) has(key string) bool {
	_, ok := c.count(key)
	return ok
}

// extra is count, less what the counter rises by in as long a time around good frames.
func (c *clues) extra(key string) (float64, bool) {
	n, ok := c.count(key)
	span, _ := c.count(record.CountSpan)
	extra := float64(n) - c.normal.rate(key)*float64(span)
	if c.chronic {
		// The frames beside it are like it, and have their share.
		extra *= min(record.Microseconds(c.own+max(c.gap, 0))/float64(max(span, 1)), 1)
	}
	return extra, ok
}

// accounts reports whether a counter of µs rose by at least half of the excess.
func (c *clues) accounts(key string) (enough, known bool) {
	us, ok := c.extra(key)
	return us >= record.Microseconds(c.excess)/2, ok
}

// usedDisk reports whether the thread moved over twice its usual bytes to or from a disk.
func (c *clues) usedDisk() bool {
	extra, _ := c.extra(record.CountDiskBytes)
	return 2*extra > c.counted(record.CountDiskBytes)
}

func (c *clues) watched() bool { return c.Kind() == record.WatchRun }

// onGPU reports whether the time went in waiting for the GPU. A program's usual blocking copy is such a wait.
func (c *clues) onGPU() bool {
	return c.grew == record.Wait && !c.awaitedNextInput() || c.grew == record.Copy && c.normal.implicitSync
}

// inDriver reports whether the time went in waiting for the GPU, or in the calls that start its work.
func (c *clues) inDriver() bool {
	return c.onGPU() || c.grew == record.Submit || c.grew == record.Launch || c.grew == record.Copy
}

// byClocks reports whether slower clocks could have done this. They do not stretch host code without limit.
func (c *clues) byClocks() bool {
	return c.inDriver() || c.grew != record.Wake && c.grew != record.Blocked && c.own <= 4*c.normal.own
}
