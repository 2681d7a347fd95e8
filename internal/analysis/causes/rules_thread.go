package causes

import (
	"fmt"
	"strings"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// These rules rest on the kernel's counters for the thread.

var stopped = rule{
	cause: "stopped",
	scope: anyFrame | idlePeriods,
	sign: func(c *clues) (bool, bool) {
		n, ok := c.count(record.CountStopped)
		return n > 0, ok
	},
	// A stop that the readings caught lasted a while, so it cannot have been within a frame of about normal length.
	fits: func(c *clues) bool { return !c.chronic },
	// Beneath a launcher, only a reading shows a stop, and a short one may fall between two.
	hinted: func(c *clues) bool {
		const betweenReadings = 20 * time.Millisecond
		return c.watched() && !c.chronic && c.own-c.normal.own < betweenReadings
	},
	describe: func(*clues) string { return "the process was stopped by a signal or a debugger" },
	remedy: always("Find what sends SIGSTOP or SIGTSTP, or attaches to it: " +
		"Ctrl-Z, a debugger, a profiler or cpulimit."),
	whyUnseen: noEvidence,
}

var cpuQuota = rule{
	cause: "cpu-quota",
	scope: anyFrame | idlePeriods,
	sign:  func(c *clues) (bool, bool) { return c.accounts(record.CountThrottled) },
	describe: func(c *clues) string {
		return "its cgroup was throttled for " + termtext.Span(c.counted(record.CountThrottled))
	},
	remedy: always("Raise or remove the CPU quota (a container's CPU limit, systemd's CPUQuota), " +
		"and limit cores with a cpuset instead."),
	whyUnseen: noEvidence,
}

var cpuContention = rule{
	cause: "cpu-contention",
	scope: anyFrame | idlePeriods,
	sign: func(c *clues) (bool, bool) {
		if enough, known := c.accounts(record.CountRunQueue); known {
			return enough, true
		}
		// Some kernels do not time the run queue. A preemption costs up to a time slice.
		n, known := c.extra(record.CountPreemptions)
		pressed, _ := c.accounts(record.CountCPUPressure)
		// The pressure is the whole machine's, so only its rise counts. Where it is always high, it cannot rise enough.
		room := (1 - c.normal.rate(record.CountCPUPressure)) * c.counted(record.CountSpan)
		hidden := n >= 1 && !pressed && room < record.Microseconds(c.excess)/2
		return n >= 1 && pressed, known && c.has(record.CountCPUPressure) && !hidden
	},
	describe: func(c *clues) string {
		text := fmt.Sprintf("the thread was preempted %.0f times", c.counted(record.CountPreemptions))
		if c.has(record.CountRunQueue) {
			text = "the thread waited " + termtext.Span(c.counted(record.CountRunQueue)) + " for a CPU"
		}
		if len(c.evidence.Busiest) > 0 {
			text += "; the busiest processes that still ran after that second were " +
				strings.Join(c.evidence.Busiest, ", ")
		}
		return text
	},
	remedy: func(c *clues) string {
		if c.watched() {
			return "Give the thread a core of its own (taskset, isolcpus) or real-time priority (chrt), " +
				"or move the other work."
		}
		return "Give the loop a core of its own (--cpu, isolcpus) or real-time priority (--priority), " +
			"or move the other work."
	},
	whyUnseen: "the kernel does not time the run queue (CONFIG_SCHED_INFO), and pressure is not timed " +
		"or always high; or " + noEvidence,
}

var pageFaults = rule{
	cause: "page-faults",
	scope: anyFrame,
	sign: func(c *clues) (bool, bool) {
		const mostPerFaultUS = 5 // for a minor fault, with its page cleared and later freed
		minor, known := c.extra(record.CountMinorFaults)
		enoughMinor := minor >= 16 && minor*mostPerFaultUS >= record.Microseconds(c.excess)
		return enoughMinor || c.counted(record.CountMajorFaults) > 0, known
	},
	// The driver faults pages in as it allocates, and that is not the thing to mend.
	fits: func(c *clues) bool {
		waited := c.watched() && (c.grew == record.Wait || c.onGPU() || c.inOtherWait())
		return !c.chronic && c.grew != record.Alloc && !waited
	},
	describe: func(c *clues) string {
		return fmt.Sprintf("the thread had %.0f minor and %.0f major page faults",
			c.counted(record.CountMinorFaults), c.counted(record.CountMajorFaults))
	},
	remedy: always("Allocate and touch buffers before the loop, reuse them, and call mlockall. " +
		"With major faults, free memory or turn swap off."),
	whyUnseen: noEvidence,
}

var ioWait = rule{
	cause: "io-wait",
	scope: anyFrame,
	sign: func(c *clues) (bool, bool) {
		if c.waitedForDisk() {
			return true, true
		}
		// The pressure is a mean over the busy cores, and the whole machine's,
		// so the thread itself must have had a part in it.
		pressure, timed := c.extra(record.CountIOPressure)
		stalled := pressure*float64(max(c.manifest.Host.Cores, 1)) >= record.Microseconds(c.excess)/2
		blocked := c.counted(record.CountBlocked) > 0
		moved := c.counted(record.CountDiskBytes) > 0
		present := blocked && (moved || stalled || !timed) || moved && (stalled || !timed && c.sleptUnseen())
		return present, c.has(record.CountBlocked)
	},
	fits: func(c *clues) bool {
		return !c.chronic && !c.inDriver() && c.grew != record.Wait && c.grew != record.Alloc && !c.inOtherWait()
	},
	// A wait for a disk may fall between two readings, and a Jetson's kernel does not time pressure.
	hinted: func(c *clues) bool {
		if c.BlockedOn == record.BlockedDisk && c.stands(record.Blocked) {
			return true
		}
		return !c.has(record.CountIOPressure) && (c.sleptUnseen() || c.grew == record.HostCode && !c.ranThrough())
	},
	describe: func(c *clues) string {
		text := "the thread was seen in an uninterruptible sleep, as it is while it waits for a disk"
		switch {
		case c.waitedForDisk():
			text = fmt.Sprintf("it was blocked for %s, longest on the disk, against a normal %s",
				span(c.Blocked), span(c.usual(record.Blocked)))
		case c.counted(record.CountBlocked) == 0:
			text = "the thread was blocked"
		}
		if bytes := c.counted(record.CountDiskBytes); bytes > 0 {
			text += fmt.Sprintf("; it moved %.0f kB to or from a disk", bytes/1000)
		}
		return text
	},
	remedy: always("Move logging and file access to another thread, and do not fsync in the loop. " +
		"An SD card is far slower than NVMe."),
	whyUnseen: noEvidence,
}

// waitedForDisk reports whether the time went in the thread's own calls on a file, which needs no counter.
func (c *clues) waitedForDisk() bool {
	return c.grew == record.Blocked && c.BlockedOn == record.BlockedDisk
}

// sleptUnseen reports whether the time went in a sleep whose kind is not known: one that the stand-in saw only the
// length of, or time between calls that the thread spent neither on a CPU nor waiting for one.
func (c *clues) sleptUnseen() bool {
	if c.grew == record.Blocked {
		return c.BlockedOn == record.BlockedUnknown
	}
	awake := c.counted(record.CountCPU) + c.counted(record.CountRunQueue)
	growth := record.Microseconds(c.took(record.HostCode) - c.usual(record.HostCode))
	slept := c.has(record.CountCPU) && awake < growth/2 && c.counted(record.CountSleeps) > 0
	return c.grew == record.HostCode && !c.chronic && slept
}

// ranThrough reports whether the thread is known to have been on a CPU for the time between its calls.
// Where the stand-in records waits, a sleep would have counted as blocked.
func (c *clues) ranThrough() bool {
	enough, _ := c.accounts(record.CountCPU)
	return enough || c.recordsWaits() && !c.Has(record.Unsplit)
}
