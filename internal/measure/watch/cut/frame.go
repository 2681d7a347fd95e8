// Package cut turns the calls of a watched program into frames.
//
// With no marks to go by, each thread's calls are split into steps, at its waits and its pauses.
// The first two seconds of steps are held back, to find an anchor: a kernel or copy that occurs
// once a frame. Pauses tell which that is, where the thread sleeps between frames, and otherwise it
// is the most frequent kernel that comes with a good part of the work. Between two anchors, the cut
// falls where the thread usually pauses or uploads. When the pattern stops, it is learnt anew.
package cut

import (
	"time"

	"jetlag/internal/measure/watch/calls"
)

// Pipeline is a series of frames: those of one thread, and of later threads of the same name.
// Its fields change as the run goes on.
type Pipeline struct {
	ID       int    // counts from 0
	Name     string // unique
	PID, TID int    // of its latest thread
	How      string // how its latest frames were cut, in words for the user
	Frames   int64

	// Launched is its thread's latest launch, which may be of a frame that is still held back.
	Launched time.Duration
	// Unfinished counts the frames that began and were not seen to end. If its thread or the run
	// ended in one, OpenSince is when that began; otherwise it is negative.
	Unfinished int64
	OpenSince  time.Duration

	// OffPeriod counts the frames that did not come at the rate of Options.Period, and so are neither
	// late nor missing. Interval is the usual time between the latest of them.
	OffPeriod int64
	Interval  time.Duration
	// Shared says that other threads took turns at its work, as in a pool. Their turns are not missing.
	Shared bool

	label string
	taken bool // by a live thread
	end   time.Duration
}

// Frame is one turn of a pipeline.
type Frame struct {
	Pipeline   *Pipeline
	Index      int64
	Start, End time.Duration
	// These add up to End-Start. Copy includes memsets, Alloc frees, and Wait polls.
	Host, Launch, Copy, Alloc, Wait time.Duration
	// Device is the sum of the GPU's times over its calls. It is negative unless all were timed.
	Device time.Duration

	// Late is how long after its slot it began, if by over a quarter of the period, or else zero.
	// It is negative if the frame was not held against a period.
	Late time.Duration
	// Missing counts the periods with no frame just before this one.
	Missing int64

	// Damaged says that calls were lost in or next to it: none of its times can be trusted.
	Damaged bool
	// Unsplit marks a range that crossed threads or overlapped another. It has no calls, and its
	// length stands under Host only for want of better.
	Unsplit bool

	// Calls are its first driver calls, valid during emit. Omitted counts the rest, whose time is included.
	Calls   []calls.Call
	Omitted int64
}

// Length is the frame's latency.
func (f *Frame) Length() time.Duration { return f.End - f.Start }

// Leftover tells of the calls that fell in no frame, for the threads of one name.
type Leftover struct {
	Name  string
	Calls int64
	// Why is empty if these threads had frames too, as after a start-up. Otherwise it says why not.
	Why string
}
