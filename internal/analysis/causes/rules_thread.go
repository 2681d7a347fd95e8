package causes

import (
	"fmt"
	"strings"

	"jetlag/internal/record"
)

// These rules rest on the kernel's counters for the thread.

var stopped = rule{
	cause: "stopped",
	sign: func(c *clues) (bool, bool) {
		n, ok := c.count(record.CountStopped)
		return n > 0, ok
	},
	// A stop that the readings caught lasted a while, so it cannot have been within a frame of about normal length.
	fits:      func(c *clues) bool { return !c.chronic },
	describe:  func(*clues) string { return "the process was stopped by a signal or a debugger" },
	remedy:    "Find what sends SIGSTOP or SIGTSTP, or attaches to it: Ctrl-Z, a debugger, a profiler or cpulimit.",
	whyUnseen: noEvidence,
}

var cpuQuota = rule{
	cause: "cpu-quota",
	sign:  func(c *clues) (bool, bool) { return c.accounts(record.CountThrottled) },
	describe: func(c *clues) string {
		return "its cgroup was throttled for " + ms(c.counted(record.CountThrottled))
	},
	remedy: "Raise or remove the CPU quota (docker --cpus, systemd's CPUQuota), " +
		"and limit cores with a cpuset instead.",
	whyUnseen: noEvidence,
}

var cpuContention = rule{
	cause: "cpu-contention",
	sign: func(c *clues) (bool, bool) {
		if enough, known := c.accounts(record.CountRunQueue); known {
			return enough, true
		}
		// Some kernels do not time the run queue. A preemption costs up to a time slice.
		n, known := c.extra(record.CountPreemptions)
		pressed, _ := c.accounts(record.CountCPUPressure)
		return n >= 1 && pressed, known && c.has(record.CountCPUPressure)
	},
	describe: func(c *clues) string {
		text := fmt.Sprintf("the thread was preempted %.0f times", c.counted(record.CountPreemptions))
		if c.has(record.CountRunQueue) {
			text = "the thread waited " + ms(c.counted(record.CountRunQueue)) + " for a CPU"
		}
		if len(c.evidence.Busiest) > 0 {
			text += "; of the processes that outlasted that second, the busiest were " +
				strings.Join(c.evidence.Busiest, ", ")
		}
		return text
	},
	remedy: "Give the thread a core of its own (taskset, isolcpus) or real-time priority (chrt -f), " +
		"or move the other work.",
	whyUnseen: "the kernel times neither the run queue (CONFIG_SCHED_INFO) nor pressure, or " + noEvidence,
}

var pageFaults = rule{
	cause: "page-faults",
	sign: func(c *clues) (bool, bool) {
		const mostPerFaultUS = 5 // for a minor fault, with its page cleared and later freed
		minor, known := c.extra(record.CountMinorFaults)
		enoughMinor := minor >= 16 && minor*mostPerFaultUS >= record.Microseconds(c.excess)
		return enoughMinor || c.counted(record.CountMajorFaults) > 0, known
	},
	// The driver faults pages in as it allocates, and that is not the thing to mend.
	fits: func(c *clues) bool { return !c.chronic && c.grew != record.Alloc && (!c.onGPU() || !c.watched()) },
	describe: func(c *clues) string {
		return fmt.Sprintf("the thread had %.0f minor and %.0f major page faults",
			c.counted(record.CountMinorFaults), c.counted(record.CountMajorFaults))
	},
	remedy: "Allocate and touch buffers before the loop, reuse them, and call mlockall. " +
		"With major faults, free memory or turn swap off.",
	whyUnseen: noEvidence,
}

var ioWait = rule{
	cause: "io-wait",
	sign: func(c *clues) (bool, bool) {
		// The pressure is a mean over the busy cores, and the whole machine's,
		// so the thread itself must have had a part in it.
		pressure, timed := c.extra(record.CountIOPressure)
		stalled := pressure*float64(max(c.manifest.Host.Cores, 1)) >= record.Microseconds(c.excess)/2
		blocked := c.counted(record.CountBlocked) > 0
		moved := c.counted(record.CountDiskBytes) > 0
		return blocked && (moved || stalled || !timed) || moved && stalled, c.has(record.CountBlocked)
	},
	fits: func(c *clues) bool { return !c.chronic && !c.inDriver() && c.grew != record.Alloc },
	describe: func(c *clues) string {
		kB := c.counted(record.CountDiskBytes) / 1000
		return fmt.Sprintf("the thread was blocked, and moved %.0f kB to or from a disk", kB)
	},
	remedy: "Move logging and file access to another thread, and do not fsync in the loop. " +
		"An SD card is far slower than NVMe.",
	whyUnseen: noEvidence,
}
