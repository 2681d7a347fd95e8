package causes

import (
	"fmt"
	"time"

	"jetlag/internal/record"
)

// These rules rest mostly on the frame itself.

var hiddenSync = rule{
	cause: "hidden-sync",
	scope: watchedFrames,
	sign: func(c *clues) (bool, bool) {
		unusual := !c.normal.implicitSync || c.grew == record.Alloc && !c.chronic
		return c.implicitSync && unusual, !c.Has(record.Unsplit)
	},
	fits:   func(c *clues) bool { return c.grew == record.Copy || c.grew == record.Alloc || c.grew == record.Wait },
	hinted: func(c *clues) bool { return c.implicitSync || c.stands(record.Copy) || c.stands(record.Alloc) },
	describe: func(*clues) string {
		return "a call that waits for all the GPU's work held it up: " +
			"an allocation, a free, a blocking or pageable copy, or a device synchronize"
	},
	remedy: always("Allocate before the loop, copy from pinned memory on a stream, and wait for that stream alone. " +
		"jetlag report lists the slowest frame's calls."),
}

var inputBurst = rule{
	cause: "input-burst",
	scope: anyFrame,
	sign: func(c *clues) (bool, bool) {
		return c.size > 0 && 2*c.size >= 3*c.normal.size, c.normal.size > 0 || c.size > 0
	},
	// It must be about as slow as large frames usually are.
	// Beyond those, work may grow faster than its input, as caches overflow.
	fits: func(c *clues) bool {
		expected := 1.5 * float64(c.normal.large.own)
		if times := float64(c.size) / float64(max(c.normal.large.size, 1)); times > 1.5 {
			expected *= 2 * times
		}
		return c.grew != record.Wake && float64(c.own) <= expected
	},
	describe: func(c *clues) string {
		unit := "events"
		if c.watched() {
			unit = "bytes uploaded"
		}
		return fmt.Sprintf("it had %d %s, against a normal %d", c.size, unit, c.normal.size)
	},
	remedy: always("Cap the input of a frame, or budget for the largest. " +
		"On an event camera, turn on its rate control."),
	whyUnseen: "the frames have no input of a known size",
}

var idleWake = rule{
	cause: "idle-wake",
	scope: anyFrame,
	sign: func(c *clues) (bool, bool) {
		// These are how long a GPU idles before it stops its clock, and before it cuts its power.
		const (
			clockGating = 50 * time.Millisecond
			railGating  = 500 * time.Millisecond
		)
		gated := c.gap >= railGating && c.manifest.Clocks["gpu.railgate"] == "on"
		return c.gap < 0 && c.watched() || gated || c.gap >= max(clockGating, 4*c.normal.gap), true
	},
	fits: func(c *clues) bool {
		if c.gap < 0 {
			return !c.chronic && c.grew != record.Wake && c.rival() == nil
		}
		return c.inDriver() && c.rival() == nil
	},
	describe: func(c *clues) string {
		if c.gap < 0 {
			return "it was the first frame, on a cold GPU"
		}
		return fmt.Sprintf("it came after %s of idling, against a normal %s", span(c.gap), span(max(c.normal.gap, 0)))
	},
	remedy: always("Warm up before the first frame that counts, " +
		"and keep the GPU awake: sudo jetlag clocks apply no-idle."),
}

var overBudget = rule{
	cause: OverBudget,
	scope: anyFrame,
	sign: func(c *clues) (bool, bool) {
		return c.chronic && c.normal.isNearLimit(c.normal.own), c.normal.limit > 0
	},
	hinted: func(c *clues) bool {
		var sum time.Duration // The medians of the stages need not add up to that of the whole.
		for _, stage := range record.Stages {
			sum += c.usual(stage)
		}
		return c.normal.isNearLimit(max(c.normal.own, c.normal.median, sum))
	},
	describe: func(c *clues) string {
		limit := "budget"
		if c.normal.limit != c.normal.budget {
			limit = "period"
		}
		took := c.normal.own
		if !c.chronic || !c.normal.isNearLimit(took) {
			took = c.normal.median
		}
		text := fmt.Sprintf("a normal frame already takes %s of the %s %s", span(took), span(c.normal.limit), limit)
		if low, known := gpuClock.sign(c); low && known && c.inDriver() && c.isBeyond(c.board.gpu) {
			text += fmt.Sprintf("; the GPU was at only %.0f MHz, but even its %.0f would leave %s or more",
				c.board.gpu.rate, c.board.gpu.limit, span(c.atLimitOf(c.board.gpu)))
		}
		return text
	},
	remedy: func(c *clues) string {
		const less = "Do less in a frame, or allow it more time. "
		const where = "jetlag report shows where a normal frame's time goes, and jetlag sweep what clocks can do."
		switch {
		case !c.watched():
			return less + "jetlag probe names a faster strategy, and jetlag sweep shows what clocks can do."
		case c.normal.overlaps:
			return "Each frame is still under way when the next begins. If the program waits for a frame's last " +
				"GPU work only after a later input, have it wait at once. Otherwise, " + where
		}
		return less + where
	},
}

func (n *normal) isNearLimit(took time.Duration) bool { return took >= n.limit/4*3 }

// likeMostOverruns reports whether three in four of the series' frames are too long, and this is one like them, though
// there are enough good ones to set the normal. A bare majority may be a fault that comes and goes.
// Frames that overlap queue on the GPU, where their waits grow without bound.
func (c *clues) likeMostOverruns() bool {
	n := c.normal
	return n.limit > 0 && n.quartile > n.limit && (c.own <= n.median*3/2 || n.overlaps && c.onGPU())
}

var hostCode = rule{
	cause: "host-code",
	scope: watchedFrames,
	sign: func(c *clues) (bool, bool) {
		return c.grew == record.HostCode && !c.chronic, c.evidence != nil
	},
	// On a kernel that does not time pressure, a short wait for a disk may leave no trace but the CPU time that
	// the thread did not use, or the bytes that it moved.
	fits: func(c *clues) bool {
		if c.has(record.CountIOPressure) {
			return true
		}
		return !c.sleptUnseen() && (!c.usedDisk() || c.ranThrough())
	},
	hinted: func(c *clues) bool { return c.stands(record.HostCode) },
	describe: func(*clues) string {
		return "the time went between driver calls, and not in waiting for a CPU, a page or a disk"
	},
	remedy: always("Look for a garbage collector, a slow callback or a busy wait in the program. " +
		"jetlag report shows before which call the slowest frame paused."),
}
