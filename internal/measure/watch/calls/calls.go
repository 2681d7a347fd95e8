// Package calls describes what a watched program asked of the CUDA driver, and what else its threads waited for.
// Package preload delivers these values, and knows nothing of frames.
package calls

import (
	"time"

	"jetlag/internal/record"
)

// Process is the watched program, or one of its descendants, from one exec to the next.
// All of its threads point to the same value.
type Process struct {
	PID int
	// Name is what a user would call it: a ROS 2 node's name, a script's, or else the program's.
	Name string
	// Folder holds its script or program. It tells namesakes apart.
	Folder string
	// Arguments is its command line, by which namesakes are put in order. It may hold a secret, so neither it nor a
	// hash of it may be stored or shown.
	Arguments string
	// CUDA is the version of its driver, such as 11040, or zero.
	CUDA int
	// JoinedAt is zero unless it was at work before its recording began. It had then been Unrecorded for so long.
	JoinedAt, Unrecorded time.Duration

	// These are set by the time that its [ProcessExit] is delivered, and may be made more exact afterwards.
	Ending Ending
	Status string // of a failed or stopped one, such as "SIGSEGV" or "exit code 3"
}

// Ending says how a process ended.
type Ending uint8

// The endings.
const (
	Running  Ending = iota
	Finished        // it exited with code 0, or went on as another program or for another recorder
	Failed          // it exited with another code, or its parent saw it end by a signal other than those below
	Stopped         // its parent saw it end by SIGINT, SIGTERM, SIGHUP or SIGKILL
	Vanished        // it never reached exit, and nobody was seen to wait for it
)

// Thread is a thread of a process. All calls of one thread point to the same value.
type Thread struct {
	Process *Process
	TID     int
	Name    string
}

// An Endpoint is a ROS 2 publisher, subscription or timer. All calls of one point to the same value.
type Endpoint struct {
	Node   string        // with its namespace, as in /left/camera
	Topic  string        // empty for a timer
	Period time.Duration // of a timer
	Depth  int           // of a subscription's queue, or zero if that keeps all
}

// A Message tells which one a call is about.
type Message struct {
	// From the middleware, a message is known by its topic and its source time, in nanoseconds of the wall clock.
	// That is the Key of an Invoke, and lies from Key to LastKey for a Publish.
	// Within a process, Key is one more than its place in the subscription's queue, or zero if that is not known.
	// Of an NVTX range or mark, Key is its integer payload.
	Key, LastKey int64
	// SentAt is when the program began the publishing that a Publish or a Deliver tells of. It is the same for all
	// that tell of one message. They are told afterwards, so its Invoke may come first, but not before SentAt.
	SentAt time.Duration
	// InProcess says that an Invoke has its message from a Deliver, and HasPayload that a range or mark has a Key.
	InProcess, HasPayload bool
}

// Kind is what a call does.
type Kind uint8

// The kinds of call to the driver.
const (
	Launch Kind = iota
	GraphLaunch
	Copy
	Memset
	External // other work on a stream, as by a DLA or through graphics interop
	Alloc    // also the registration of memory, or of an EGL image or a GL buffer
	Free
	SyncDevice
	SyncStream
	SyncEvent
	Query       // of a stream or an event; polls of one in a row are one call, from the first's start to the last's end
	RecordEvent // puts the event Object on Stream
	WaitEvent   // makes Stream wait for the event Object
	HostFunc    // puts a function on Stream; Object is a ticket, which its Callback repeats
	NewStream   // creates Stream, in Context
)

// The kinds that are no call to the driver. Only a Block takes time.
const (
	RangeBegin Kind = iota + NewStream + 1 // of NVTX
	RangeEnd
	Mark
	Block       // a wait in the C library
	Callback    // the function with the ticket Object has just returned, on this thread
	Stamp       // the stand-in has put an event of its own on Stream, behind the call before; Object is a ticket
	Stamped     // the GPU passed the stamp with the ticket Object at the time At; any thread of the process may tell
	Invoke      // a ROS 2 callback of the Endpoint begins on this thread, which is in no other
	Return      // that callback has ended
	Publish     // the Endpoint has just published a message through the middleware
	Deliver     // a message is put into the queue of the Endpoint, which is a subscription in the same process
	Birth       // the first call of each thread: it began to run at about the time At
	Exit        // the thread has ended, and no call of it follows
	ProcessExit // follows the Exit of all of a process's threads; its Thread has only the Process

	// A Spell is the time from when a thread was woken or started by one that may have had a result, until it next
	// waits for what may be an input. The Waker did so At a time. Site is where it had waited, or zero if it is new.
	// Object is the site of the wait that ended it, unless that is surely for no more of the same input. Another spell
	// then follows, even with no Waker. A spell is Unfinished until it has an end, and is told whenever it changes.
	// The CPUBefore of one that is Polling is how long its thread works between any two sleeps.
	// It is in no order with other calls, and its Thread is not the value that they have.
	Spell
)

// Flags say more about a call.
type Flags uint16

// The flags.
const (
	Async       Flags = 1 << iota // a copy, memset, allocation or free that is ordered on a stream
	ToDevice                      // a copy from the host
	ToHost                        // a copy to the host
	Pageable                      // the host's side of a copy is not page-locked
	Pinned                        // an allocation or free of page-locked host memory, or its registration
	Captured                      // it went into a graph, and did not run
	NotReady                      // a query whose work was not done
	Refused                       // the driver returned an error
	OfEvent                       // a query of the event Object, and not of Stream
	NonBlocking                   // a new stream that does not synchronize with the legacy default stream
	Immediate                     // a block that did not have to wait: its input was there, or its time had come
	Reply                         // a block that reads from the descriptor to which this thread has just written
	TimedOut                      // a block that ended without what it waited for
	// Unfinished is a block, or a wait for the GPU, that is still going on at End. It is told once it has lasted for
	// 20 ms, at most once, and again without this flag if it ever returns.
	Unfinished
)

// Anonymous is a block that has read from a pipe or a signalfd, where no wrapper saw a result being written.
const Anonymous = NonBlocking

// The flags of a spell, beside Reply and Unfinished.
const (
	AfterSleep Flags = 1 << iota // it began with the end of a sleep, and lasts through others as long as work follows
	Sleeping                     // the wait that ended it is a sleep
	Last                         // its thread has ended
	Polling                      // its thread, which is its own Waker, had nothing to do At a time, and looked again
	Framed                       // its thread went on to work on the GPU, to wait for that, or to run a callback
	Unseen                       // it is unfinished, and its thread sleeps in a way that no wrapper sees
	Restless                     // it has no Waker, and is a time in which its thread was busy and hardly seen to wait
	Vigil                        // it has no Waker, and its thread stayed awake for so long after a signal or a write
)

// The default streams, as the driver numbers them. Stream 0 is always told as one of these.
const (
	LegacyStream    = 1
	PerThreadStream = 2
)

// Call is one call. Its times are on the monotonic clock, and a span that was not measured is negative.
type Call struct {
	Thread     *Thread
	Kind       Kind
	Flags      Flags
	API        string // the function of the driver or the C library, without its version or stream suffix
	Name       string // of the kernel, range or mark; empty if unknown
	Start, End time.Duration
	// Held is how long the stand-in held the call up just before Start, to read the CPU time or to
	// stamp the GPU. The program was awake for it.
	Held  time.Duration
	Bytes int64
	// Object tells things apart within a process: a launch's kernel or graph, an event, a ticket, the descriptor or
	// address that a block waits on, or the id of a range that may end on another thread. It is zero for a range that
	// nests. A range that is pushed in a named NVTX domain has an id too, because it need not nest with those of
	// others.
	Object uint64
	// Stream is where the call's work goes, or what it waits for. A call that takes none has a default stream.
	Stream uint64
	// Context is the thread's, for a call on a default stream, a SyncDevice and a NewStream. It is zero if unknown.
	Context uint64
	// At is the time that a Stamped or a Birth tells of, or the time until which a timed sleep was asked to last.
	// For a Publish or a Deliver it is the stamp in the message's header, or zero. For an Invoke it is when the
	// message left its queue, as nearly as that is known.
	At time.Duration

	Endpoint *Endpoint
	Message

	// These are of a block.
	On record.BlockKind
	// Site tells the places in the program apart: a hash of the caller's address and of how deep its stack is.
	// It is the same on all threads that run the same code.
	Site uint32
	// Queue is the same for all waits for a signal on one condition or semaphore. It is zero where that is not known.
	Queue uint32
	// Waker is the thread that last signalled the Object of a block of the kind [record.BlockedSignal], or zero.
	Waker int
	// Origin is the thread with GPU work whose signal or write ended the block, directly or through threads
	// that have none. It is zero if the input came from elsewhere. After a poll, the read that follows has it.
	Origin int

	// CPU is the thread's CPU time within the call, and CPUBefore that since its previous call.
	// They are read only around long waits and gaps.
	CPU, CPUBefore time.Duration
	// Preempted says that the thread is known not to have slept since its previous call, though it was off the CPU.
	Preempted bool
	// Faulted says that it has had to read a page of its memory from the disk since then.
	Faulted bool
	// Device is the time that the GPU took over the call's work, while that is sampled. It is measured
	// between two events, so on an idle GPU it also includes up to End - Start of waiting for the call itself.
	Device time.Duration

	// Dropped counts this thread's calls that were lost just before this one.
	Dropped int64
}

// Has reports whether the call has a flag.
func (c *Call) Has(flag Flags) bool { return c.Flags&flag != 0 }

// Took returns how long the call took.
func (c *Call) Took() time.Duration { return c.End - c.Start }

// Ran reports whether the call did its work.
func (c *Call) Ran() bool { return !c.Has(Captured | Refused) }

// IsDrivers reports whether it is a call to the driver.
func (c *Call) IsDrivers() bool { return c.Kind <= NewStream }

// IsROS reports whether it tells of a ROS 2 callback or message.
func (c *Call) IsROS() bool { return c.Kind >= Invoke && c.Kind <= Deliver }

// Submits reports whether the call gave the GPU work to do.
func (c *Call) Submits() bool { return c.Kind <= External && c.Ran() }

// Waits reports whether the call returned only once the GPU had done the work before it.
func (c *Call) Waits() bool {
	switch c.Kind {
	case SyncDevice, SyncStream, SyncEvent, Query:
		return c.Ran() && !c.Has(NotReady|Unfinished)
	case Copy:
		return c.Ran() && !c.Has(Unfinished) && c.Has(ToHost) && (!c.Has(Async) || c.Has(Pageable))
	default:
		return false
	}
}
