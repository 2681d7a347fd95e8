package causes

import (
	"fmt"
	"strings"
	"time"

	"jetlag/internal/record"
)

// These rules name what a frame waited for.

var restarted = rule{
	cause:  "restarted",
	scope:  watchedFrames | idlePeriods,
	sign:   func(c *clues) (bool, bool) { return c.Has(record.Restarted) && c.awaitedStart(), c.recordsWaits() },
	hinted: func(c *clues) bool { return c.Has(record.Restarted) },
	describe: func(c *clues) string {
		late := span(c.took(record.Wake))
		return "its process ended, and the first frame of the next came " + late + " after one was due"
	},
	remedy: always("Find out from the process's log, its launcher's or dmesg why it ended."),
}

var ownSleep = rule{
	cause: "own-sleep",
	scope: watchedFrames | idlePeriods,
	sign: func(c *clues) (bool, bool) {
		return c.normal.sleeps && (c.awaitedStart() || c.awaitedNextInput()), c.recordsWaits()
	},
	hinted: func(c *clues) bool { return c.normal.sleeps && c.stands(record.Wake) },
	describe: func(c *clues) string {
		late := c.nextInputLate
		if c.awaitedStart() {
			late = c.took(record.Wake)
		}
		return "the loop waits for no input, and its own timed sleep ended " + span(late) + " after a frame was due"
	},
	remedy: always("Sleep until the next frame is due, and not for a fixed time after the work. " +
		"If the loop is meant to be this slow, give its own period, as --period or in the budgets file."),
}

// awaitedStart reports whether the time went before a frame began.
func (c *clues) awaitedStart() bool { return c.grew == record.Wake }

// recordsWaits reports whether the file tells what a program waited for. One of the first definition does not.
func (c *clues) recordsWaits() bool {
	return c.manifest.Watch != nil && c.manifest.Watch.Definition > 0
}

var lateInput = rule{
	cause: "late-input",
	scope: watchedFrames | idlePeriods | streamFrames,
	sign: func(c *clues) (bool, bool) {
		if c.Kind() == record.PlainRun {
			return c.awaitedStream() || c.cameInALump(), true
		}
		return c.awaitedStart() || c.awaitedNextInput(), true
	},
	hinted: func(c *clues) bool {
		return c.stands(record.Wake) && c.Kind() != record.PlainRun || c.Has(record.LateInput)
	},
	describe: func(c *clues) string {
		switch {
		case c.Has(record.Live):
			return fmt.Sprintf("its %d events came in one chunk of %s", c.Events, span(c.InputLump))
		case c.Idle:
			return "the pipeline was idle, and its next input came " + span(c.own) + " after one was due"
		case c.awaitedStart():
			return "the pipeline was idle, and its input came " + span(c.took(record.Wake)) + " late"
		}
		return "its result is taken once a later input has come, and that was " + span(c.nextInputLate) + " late"
	},
	remedy: func(c *clues) string {
		if c != nil && c.Kind() == record.PlainRun {
			return sourceRemedy
		}
		return "Look upstream: the sensor's rate and exposure, its link, " +
			"the depth and reliability of the queue, and whatever publishes to this pipeline."
	},
}

// awaitedNextInput reports whether a frame's wait grew because a later input was late, as with double buffering.
func (c *clues) awaitedNextInput() bool {
	return c.grew == record.Wait && c.normal.overlaps && c.nextInputLate >= c.excess/2
}

var lateWake = rule{
	cause: "late-wake",
	scope: plainFrames,
	sign: func(c *clues) (bool, bool) {
		slept := c.manifest.Pace != "busy" && (!c.Has(record.Starved) || c.Has(record.Live))
		return c.grew == record.Wake && slept && !c.chronic, c.has(record.CountRunQueue)
	},
	hinted:   func(c *clues) bool { return c.stands(record.Wake) },
	describe: func(*clues) string { return "it began late, though it did not wait for a CPU" },
	remedy: always("Keep the core out of deep idle (sudo jetlag clocks apply no-idle), " +
		"or spin for the last moment (--pace hybrid)."),
	whyUnseen: noEvidence,
}

var blocked = rule{
	cause: "blocked",
	scope: watchedFrames,
	sign: func(c *clues) (bool, bool) {
		seesWaits := c.recordsWaits() && !c.Has(record.Unsplit)
		return c.grew == record.Blocked && !c.chronic, seesWaits || c.Blocked > 0
	},
	hinted: func(c *clues) bool { return c.stands(record.Blocked) },
	describe: func(c *clues) string {
		return fmt.Sprintf("it was blocked for %s, longest on %s, against a normal %s",
			span(c.Blocked), c.BlockedOn, span(c.usual(record.Blocked)))
	},
	remedy: func(c *clues) string {
		return waitOf(c.BlockedOn).remedy + " jetlag report shows where in the slowest frame it waited."
	},
}

// A wait is one kind of blocking.
type wait struct {
	id     string // for JSON
	remedy string
}

var waits = map[record.BlockKind]wait{
	record.BlockedUnknown: {"unknown",
		"The thread slept outside the C library's waits, perhaps in an ioctl. Find the system call with strace."},
	record.BlockedSleep: {"sleep",
		"Take the sleep out of the frame, or wait for the thing that it stands for."},
	record.BlockedLock: {"lock",
		"Find who holds the lock, and have them hold it only to copy or swap the data."},
	record.BlockedSignal: {"condition",
		"Find the thread that holds the lock or fills the queue, and keep the frame from waiting for it: " +
			"take its latest result and go on. In Python, this may be the GIL."},
	record.BlockedRead: {"read",
		"Do not wait for an answer within the frame: make the request asynchronous, or give it a short timeout."},
	record.BlockedWrite: {"write",
		"The reader is not keeping up. Send from another thread, through a bounded queue that drops the oldest."},
	record.BlockedJoin: {"join",
		"Do not start and join a thread or process within the frame. Keep a worker running, and hand it the job."},
}

func waitOf(kind record.BlockKind) wait {
	if w, known := waits[kind]; known {
		return w
	}
	return waits[record.BlockedUnknown]
}

var gpuContention = rule{
	cause: "gpu-contention",
	scope: anyFrame,
	sign: func(c *clues) (bool, bool) {
		if c.rival() != nil {
			return true, true
		}
		onCPU := c.manifest.Backend == "cpu"
		return !onCPU && c.evidence != nil && len(c.evidence.GPUClients) > 0, onCPU || c.evidence != nil
	},
	fits: func(c *clues) bool { return c.rival() != nil || c.lostATurn() },
	// A process that is another user's, outside the container or short-lived is not seen.
	hinted: func(c *clues) bool {
		return len(c.rivals.list) > 0 || c.rivals.forgotten || c.lostATurn() && c.manifest.Backend != "cpu"
	},
	describe: func(c *clues) string {
		if r := c.rival(); r != nil {
			return "was on the GPU for up to " + span(r.used) + " of it, and mostly not during good frames"
		}
		return "the GPU was also in use by " + strings.Join(c.evidence.GPUClients, ", ")
	},
	remedy: func(c *clues) string {
		if r := c.rival(); r != nil && r.sameProcess {
			return "Start the other pipeline's work just after this one's frame, or cut it into shorter kernels " +
				"and give this one a stream of higher priority. Or move a model to a DLA, if the board has one."
		}
		return "Processes take turns on the GPU, a millisecond or more each. " +
			"Run the work in one process with stream priorities, or move some to a DLA, if the board has one."
	},
	whyUnseen: noEvidence,
}

// lostATurn reports whether the delay suits another process's turn on the GPU, which is long.
func (c *clues) lostATurn() bool { return c.inDriver() && c.excess >= 200*time.Microsecond }
