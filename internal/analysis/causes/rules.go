package causes

import (
	"fmt"
	"time"

	"jetlag/internal/record"
)

// A rule names one cause.
type rule struct {
	cause string
	// sign says whether the cause's evidence is there, and whether that could be seen at all.
	sign func(*clues) (present, known bool)
	// fits says whether the cause could have made that stage grow. Nil is any stage.
	fits func(*clues) bool
	// describe puts the evidence into words.
	describe func(*clues) string
	remedy   string
	// whyUnseen is the reason to give when sign could never tell.
	whyUnseen string
}

func (r *rule) evidence(c *clues) string {
	if c.indirect {
		return r.describe(c) + " (going by the counters of a similar stall beside it)"
	}
	return r.describe(c)
}

// rules are tried in order: first those whose evidence measures the delay itself,
// and last those that rest on the stage alone.
var rules = [...]rule{
	stopped, cpuQuota, cpuContention, pageFaults, ioWait, hiddenSync, inputBurst,
	underVoltage, overCurrent, thermal, idleWake, gpuClock, overBudget, gpuContention, hostCode, lateWake,
}

const noEvidence = "the file has no counters for these frames; --telemetry 0 turns them off"

func ms(us float64) string { return fmt.Sprintf("%.3g ms", us/1000) }

func span(d time.Duration) string { return ms(record.Microseconds(d)) }

var unexplained = rule{
	cause:    "unexplained",
	describe: describeUnexplained,
	remedy:   "Change one thing and compare. jetlag run --backend cpu tells a stalling machine from a stalling GPU.",
}

// describeUnexplained lists the hints that no rule could use.
func describeUnexplained(c *clues) string {
	switch {
	case c.Has(record.Starved):
		return "jetlag's own decoding of the input was late"
	case c.evidence == nil:
		return "no counters were kept for it"
	}
	text := "no counter rose enough to account for it"
	if c.usedDisk() {
		text += fmt.Sprintf("; the thread moved %.0f kB to or from a disk", c.counted(record.CountDiskBytes)/1000)
	}
	if lines := c.counted(record.CountKernelLog); lines > 0 {
		text += fmt.Sprintf("; the kernel logged %.0f lines, so see dmesg", lines)
	}
	if rate := c.counted(record.CountInterrupts); rate > 3*c.normal.interrupts && c.normal.interrupts > 0 {
		text += fmt.Sprintf("; interrupts came at %.0f a second, against a normal %.0f", rate, c.normal.interrupts)
	}
	return text
}
