package causes

import (
	"fmt"
	"strings"
	"time"

	"jetlag/internal/record"
)

// These rules rest mostly on the frame itself.

var hiddenSync = rule{
	cause: "hidden-sync",
	sign: func(c *clues) (bool, bool) {
		unusual := !c.normal.implicitSync || c.grew == record.Alloc && !c.chronic
		return c.implicitSync && unusual, c.watched() && !c.Has(record.Unsplit)
	},
	fits: func(c *clues) bool { return c.grew == record.Copy || c.grew == record.Alloc || c.grew == record.Wait },
	describe: func(*clues) string {
		return "a call that waits for all the GPU's work held it up: " +
			"an allocation, a free, a blocking or pageable copy, or a device synchronize"
	},
	remedy: "Allocate before the loop, copy from pinned memory on a stream, and wait for that stream alone. " +
		"jetlag report lists the slowest frame's calls.",
}

var inputBurst = rule{
	cause: "input-burst",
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
	remedy:    "Cap the input of a frame, or budget for the largest. On an event camera, turn on its rate control.",
	whyUnseen: "the frames have no input of a known size",
}

var idleWake = rule{
	cause: "idle-wake",
	sign: func(c *clues) (bool, bool) {
		// These are how long a GPU idles before it stops its clock, and before it cuts its power.
		const (
			clockGating = 50 * time.Millisecond
			railGating  = 500 * time.Millisecond
		)
		gated := c.gap >= railGating && c.manifest.Clocks["gpu.railgate"] == "on"
		return c.gap < 0 && c.watched() || gated || c.gap >= max(clockGating, 4*c.normal.gap), true
	},
	fits: func(c *clues) bool { return c.inDriver() || c.gap < 0 && c.grew != record.Wake },
	describe: func(c *clues) string {
		if c.gap < 0 {
			return "it was the first frame, on a cold GPU"
		}
		return fmt.Sprintf("it came after %s of idling, against a normal %s", span(c.gap), span(max(c.normal.gap, 0)))
	},
	remedy: "Warm up before the first frame that counts, and keep the GPU awake: sudo jetlag clocks apply no-idle.",
}

var overBudget = rule{
	cause: "over-budget",
	sign: func(c *clues) (bool, bool) {
		return c.chronic && record.Microseconds(c.normal.own) >= 0.75*c.limitUS(), true
	},
	describe: func(c *clues) string {
		return fmt.Sprintf("a normal frame already takes %s of %s", span(c.normal.own), ms(c.limitUS()))
	},
	remedy: "Do less in a frame, or allow it more time. " +
		"jetlag probe names a faster strategy, and jetlag sweep shows what clocks can do.",
}

var gpuContention = rule{
	cause: "gpu-contention",
	sign: func(c *clues) (bool, bool) {
		onCPU := c.manifest.Backend == "cpu"
		return !onCPU && c.evidence != nil && len(c.evidence.GPUClients) > 0, onCPU || c.evidence != nil
	},
	// Another process's turn on the GPU is long, so it cannot explain a short delay.
	fits: func(c *clues) bool { return c.inDriver() && c.excess >= 200*time.Microsecond },
	describe: func(c *clues) string {
		return "the GPU was also in use by " + strings.Join(c.evidence.GPUClients, ", ")
	},
	remedy: "Processes take turns on the GPU, a millisecond or more each. " +
		"Run the work in one process with stream priorities, or move some to the DLA.",
	whyUnseen: noEvidence,
}

var hostCode = rule{
	cause: "host-code",
	sign: func(c *clues) (bool, bool) {
		return c.grew == record.HostCode && !c.chronic, c.watched() && c.evidence != nil
	},
	// A short wait for a disk leaves no other trace on a kernel that does not time pressure.
	fits: func(c *clues) bool { return c.has(record.CountIOPressure) || !c.usedDisk() },
	describe: func(*clues) string {
		return "the time went between driver calls, and not in waiting for a CPU, a page or a disk"
	},
	remedy: "Look for a collector, a lock, the GIL or a slow callback in the program. " +
		"jetlag report shows before which call the slowest frame paused.",
}

var lateWake = rule{
	cause: "late-wake",
	sign: func(c *clues) (bool, bool) {
		slept := c.manifest.Pace != "busy" && !c.Has(record.Starved)
		return c.grew == record.Wake && slept && !c.chronic, c.has(record.CountRunQueue)
	},
	describe: func(*clues) string { return "it began late, and not for want of a CPU" },
	remedy: "Keep the core out of deep idle (sudo jetlag clocks apply no-idle), " +
		"or spin for the last moment (--pace hybrid). In a program, check the input's timing.",
	whyUnseen: noEvidence,
}
