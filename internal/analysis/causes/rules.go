package causes

import (
	"fmt"
	"slices"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// A rule names one cause.
type rule struct {
	cause string
	scope scope
	// sign says whether the cause's evidence is there, and whether that could be seen at all.
	sign func(*clues) (present, known bool)
	// fits says whether the cause could have made that stage grow. Nil is any stage.
	fits func(*clues) bool
	// hinted says whether the frame points to the cause though it lacks the sign. The cause is then not ruled out.
	hinted func(*clues) bool
	// describe puts the evidence into words.
	describe func(*clues) string
	// remedy names only flags of the command that made the frame.
	remedy func(*clues) string
	// whyUnseen is the reason to give when sign could never tell.
	whyUnseen string
}

// A scope is the kinds of suspect that a rule applies to.
type scope uint8

const (
	plainFrames scope = 1 << iota
	watchedFrames
	idlePeriods
	streamFrames // those plain frames whose events came through a pipe

	anyFrame = plainFrames | watchedFrames
)

func (r *rule) appliesTo(c *clues) bool {
	switch {
	case c.Idle:
		return r.scope&idlePeriods != 0
	case c.watched():
		return r.scope&watchedFrames != 0
	}
	return r.scope&plainFrames != 0 || r.scope&streamFrames != 0 && c.manifest.Input.Stream
}

// rules are tried in order: first those whose evidence measures the delay itself,
// and last those that rest on the stage alone.
var rules = [...]*rule{
	&restarted, &stopped, &cpuQuota, &cpuContention, &pageFaults, &ioWait,
	&ownSleep, &lateInput, &blocked, &hiddenSync, &inputBurst,
	&underVoltage, &overCurrent, &thermal, &idleWake, &gpuClock, &memoryClock, &memoryBandwidth,
	&overBudget, &gpuContention, &hostCode, &lateWake,
}

// causeOf returns the first rule whose evidence is there and fits.
func causeOf(c *clues) *rule {
	for _, r := range rules {
		if !r.appliesTo(c) {
			continue
		}
		if present, known := r.sign(c); known && present && (r.fits == nil || r.fits(c)) {
			return r
		}
	}
	if c.likeMostOverruns() {
		return &overBudget
	}
	return &unexplained
}

// An account is an incident's evidence and remedy in words.
type account struct {
	evidence, remedy string
	blockedOn        string
	// rival is the ID of the series that was in its way, or zero.
	// The evidence follows its name, which may still change.
	rival int
}

func (r *rule) account(c *clues) account {
	a := account{evidence: r.describe(c), remedy: r.remedy(c)}
	switch {
	case r == &blocked:
		a.blockedOn = waitOf(c.BlockedOn).id
	case r == &gpuContention && c.rival() != nil:
		a.rival = c.rival().id
	case c.indirect && !slices.Contains([]*rule{&restarted, &ownSleep, &lateInput, &overBudget}, r):
		a.evidence += " (going by the counters of a similar stall close in time)"
	}
	return a
}

func (a account) tell(nameOf func(id int) string) (evidence string, detail Detail) {
	if a.rival == 0 {
		return a.evidence, Detail{BlockedOn: a.blockedOn}
	}
	name := nameOf(a.rival)
	return "the pipeline " + name + " " + a.evidence, Detail{OtherSeries: name}
}

// always makes a remedy that suits any incident.
func always(remedy string) func(*clues) string { return func(*clues) string { return remedy } }

const noEvidence = "the file has no counters for these frames; --telemetry 0 turns them off"

func span(d time.Duration) string { return termtext.Span(record.Microseconds(d)) }

var unexplained = rule{
	cause:    Unexplained,
	describe: describeUnexplained,
	remedy:   func(c *clues) string { return "Change one thing and compare. " + nextTrial(c) },
}

func nextTrial(c *clues) string {
	switch {
	case c.watched():
		return "jetlag report lists the slowest frame's calls, " +
			"and jetlag watch --device-time all adds the GPU's time for each."
	case c.manifest.Backend == "cpu":
		return "This run used no GPU, so begin with what else the machine was running."
	}
	return "jetlag run --backend cpu tells a stalling machine from a stalling GPU."
}

// describeUnexplained lists the hints that no rule could use.
func describeUnexplained(c *clues) string {
	switch {
	case c.Has(record.Starved) && c.Has(record.Live):
		return "it had events that jetlag itself had held up"
	case c.Has(record.Starved):
		return "jetlag's own decoding of the input was late"
	case c.evidence == nil:
		return "no counters were kept for it"
	}
	text := "no counter rose enough to account for it"
	if c.sleptUnseen() {
		text += "; the thread was asleep for most of it, perhaps for a disk"
	}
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
