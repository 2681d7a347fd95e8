// Package calls describes what a watched program asked of the CUDA driver.
// Package preload delivers these values, and knows nothing of frames.
package calls

import "time"

// Thread is a thread of the watched program, or of one of its descendants.
// All calls of one thread point to the same value.
type Thread struct {
	PID, TID int
	// Process is what a user would call it: a ROS 2 node's name, a script's, or else the program's.
	Process string
	Name    string
}

// Kind is what a call does.
type Kind uint8

// The kinds of call. The last four are not calls of the driver.
const (
	Launch Kind = iota
	GraphLaunch
	Copy
	Memset
	Alloc
	Free
	SyncDevice
	SyncStream
	SyncEvent
	Query // of a stream or an event; polls in a row are one call, from the first's start to the last's end

	RangeBegin // of NVTX
	RangeEnd
	Mark
	Exit // the thread has ended, and no call of it follows
)

// Flags say more about a call.
type Flags uint16

// The flags.
const (
	Async    Flags = 1 << iota // a copy, memset, allocation or free that is ordered on a stream
	ToDevice                   // a copy from the host
	ToHost                     // a copy to the host
	Pageable                   // the host's side of a copy is not page-locked
	Pinned                     // an allocation or free of page-locked host memory, or its registration
	Captured                   // it went into a graph, and did not run
	NotReady                   // a query whose work was not done
	Failed
)

// Call is one call. Its times are on the monotonic clock, and a span that was not measured is negative.
type Call struct {
	Thread     *Thread
	Kind       Kind
	Flags      Flags
	API        string // the driver's function, without its version or stream suffix
	Name       string // of the kernel, range or mark; empty if unknown
	Start, End time.Duration
	// Held is how long the stand-in held the call up just before Start, to read the CPU time or to
	// stamp the GPU. The program was awake for it.
	Held  time.Duration
	Bytes int64
	// Object tells things apart within a process: a launch's kernel or graph, or the id of a range
	// that may end on another thread. It is zero for a range that nests. A range that is pushed in a
	// named NVTX domain has an id too, because it need not nest with those of other domains.
	Object uint64

	// CPU is the thread's CPU time within the call, and CPUBefore that since its previous call.
	// They are read only around long waits and gaps.
	CPU, CPUBefore time.Duration
	// Preempted says that the thread is known not to have slept since its previous call, though it was off the CPU.
	Preempted bool
	// Device is the time that the GPU took over the call's work, while that is sampled. It is measured
	// between two events, so on an idle GPU it also includes up to End - Start of waiting for the call itself.
	Device time.Duration

	// Dropped counts this thread's calls that were lost just before this one.
	Dropped int64
}

// Has reports whether the call has a flag.
func (c *Call) Has(flag Flags) bool { return c.Flags&flag != 0 }

// Ran reports whether the call did its work.
func (c *Call) Ran() bool { return !c.Has(Captured | Failed) }

// Waits reports whether the call returned only once the GPU had done the work before it.
func (c *Call) Waits() bool {
	switch c.Kind {
	case SyncDevice, SyncStream, SyncEvent, Query:
		return c.Ran() && !c.Has(NotReady)
	case Copy:
		return c.Ran() && c.Has(ToHost) && (!c.Has(Async) || c.Has(Pageable))
	default:
		return false
	}
}
