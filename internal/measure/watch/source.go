package watch

import (
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/record"
	"jetlag/internal/sys/proctree"
)

// A Source is a program as a watcher sees it, however it was started and however its calls are come by.
type Source interface {
	Calls
	Process
	// Describe adds to a manifest what the program is.
	Describe(*record.Manifest)
}

// Calls yields what a program asks of the driver.
type Calls interface {
	// Drain delivers the calls made since the last time, each thread's in order. The value may be reused.
	// All calls that ended before the horizon have then been delivered.
	Drain(deliver func(*calls.Call)) (horizon time.Duration)
	// Dropped returns how many calls were lost, as of the last Drain.
	Dropped() int64
	// SampleDevice says whether to time the work of calls on the GPU from now on.
	SampleDevice(on bool)
	// Stop ends the recording for good. The program runs on, and one more Drain delivers the rest.
	Stop()
	// Notes says, in sentences, what may have kept calls from being seen.
	Notes() []string
	// Doubts names the processes that used the GPU, and whose calls were not seen.
	Doubts() []record.Doubt
}

// Process is a program's life.
type Process interface {
	// Start has the program run, unless it does already. All but Members may be called only once it has succeeded.
	Start() error
	PID() int
	// Members finds those of its processes that are no descendants of the first.
	Members() proctree.Members
	Ended() bool
	// Interrupted reports whether someone other than jetlag has asked the program to end.
	Interrupted() bool
	// Ending has no exit code and no signal while the program runs.
	Ending() record.Program
}
