package pipeline

import (
	"time"

	"jetlag/pipeline/events"
)

// MaxEvents is the most events that one frame holds.
const MaxEvents = 131072

// Event is one pixel's change of brightness, packed as the GPU reads it.
type Event struct {
	X, Y  uint16
	stamp int32 // the offset, then the polarity in the lowest bit
}

// NewEvent makes an event that happened offset µs after the start of its frame.
// The offset may be negative, and is clamped to ±2^30 (17 minutes).
func NewEvent(x, y uint16, on bool, offset int64) Event {
	stamp := int32(min(max(offset, -1<<30), 1<<30-1)) << 1
	if on {
		stamp |= 1
	}
	return Event{x, y, stamp}
}

// Offset returns the event's time in µs after the start of its frame.
func (e Event) Offset() int64 { return int64(e.stamp >> 1) }

// On reports whether the pixel grew brighter.
func (e Event) On() bool { return e.stamp&1 != 0 }

// Input is the events of one frame, in any order.
type Input struct {
	Start  int64 // when the frame begins, in µs on the camera's clock
	Events []Event
	Excess int // events that the source left out, because the frame was full
}

// capped returns the input cut to MaxEvents, with the rest counted.
func (in Input) capped() Input {
	if over := len(in.Events) - MaxEvents; over > 0 {
		in.Events = in.Events[:MaxEvents]
		in.Excess += over
	}
	return in
}

// Source yields frames. Next is called as soon as the previous frame is done, which is before
// the frame is due unless the loop runs late. It returns io.EOF after the last frame.
// The events need to stay valid only until the next call.
type Source interface {
	Next() (Input, error)
}

// Vector is the mean optical flow in one tile. The sensor is cut into at most 16 by 16 square
// tiles, whose side is a power of two.
type Vector struct {
	X, Y   uint16 // the tile's top left pixel
	VX, VY int32  // pixels per second, at right angles to the moving edge
	Fits   uint32 // how many planes the mean is of
}

// TileSide returns the side of a sensor's tiles, in pixels.
func TileSide(sensor events.Size) int { return 1 << newTiling(sensor).shift }

// Frame is a finished frame. It is valid only during the call that receives it.
type Frame struct {
	Index  int64 // from 0; warm-up frames have a count of their own
	Warmup bool
	Start  int64 // as in its [Input]

	Events  int // how many were processed
	Excess  int // how many were left out, beyond MaxEvents
	Outside int // how many of Events were ignored, because they lie outside the sensor

	Flow   []Vector // in no particular order
	Digest uint32   // of the events, the surface and Flow; see [Reference]

	Host    HostTimes
	Stamped bool // whether Device was measured
	Device  DeviceTimes
}

// HostTimes are readings of CLOCK_MONOTONIC. The CPU back end leaves Staged and Submitted zero.
type HostTimes struct {
	Due       time.Duration
	Start     time.Duration // the host starts on the frame
	Staged    time.Duration // the events are where the GPU will fetch them
	Submitted time.Duration // all work is enqueued
	Done      time.Duration // the host can read the result
}

// DeviceTimes are taken by the GPU. One that the strategy or the GPU does not have is negative.
type DeviceTimes struct {
	// Span is from the first operation's start to the last one's end, with any wait for the host's next call.
	Span time.Duration
	// These are the parts of Span. Only work that is submitted to a single stream is split.
	CopyIn, Kernels, CopyOut time.Duration
	// Running is how long the kernels ran by their own clock.
	Running time.Duration
}
