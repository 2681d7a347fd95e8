// Package cut turns the calls of a watched program into frames.
//
// The calls of a process's threads are put in order of time, and followed on their streams, so that each piece of GPU
// work is tied to the first wait, poll or callback that covers it (streams.go). A thread's first seconds show which of
// its waits is the one for input (input.go), and how its work begins (pattern.go). That divides its calls into turns,
// each from an input to the next wait for one (thread.go). A turn becomes a frame once its work has been covered and
// the result used (pipeline.go), and the frames of a pipeline are held to its rhythm (schedule.go).
package cut

import (
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/record"
)

// Frame is the way of one input through a pipeline.
type Frame struct {
	Pipeline *Pipeline
	Index    int64 // for the user of the package to set
	TID      int   // of the thread that took the input
	// Start is when the thread took the input, and End when the result had been used.
	Start, End time.Duration
	// StartUp says that it came before the pipeline's steady frames.
	StartUp bool
	Parts
	// Device is the sum of the GPU's times over its calls. It is negative unless all were timed.
	Device time.Duration

	// SyncCost is from the later of the GPU's end and the start of the last wait for it, to that wait's return.
	// It is negative if no stamp shows it. WaitCPU is the CPU time within that wait, or negative, and WaitTook its
	// length.
	SyncCost, WaitCPU, WaitTook time.Duration

	// Late is how long after its slot in the given period it began, if it was queued or that was over a quarter of the
	// period.
	Late time.Duration
	// Missing counts the periods with no frame just before this one.
	Missing int64

	// Damaged says that calls were lost in or next to it: none of its times can be trusted.
	Damaged bool
	// Unsplit marks an NVTX range that crossed threads or overlapped another. Its parts are not known.
	Unsplit bool

	// Calls are its first driver calls and long blocks, valid during emit. Omitted counts the rest.
	Calls   []calls.Call
	Omitted int64
}

// Length is the frame's latency from when it took its input.
func (f *Frame) Length() time.Duration { return f.End - f.Start }

// Parts says where a frame's time went. What they leave of its length is host code.
type Parts struct {
	// Copy includes memsets, and Alloc frees. Wait is all time in which the frame waited for the GPU, or for the
	// thread that was to take its result.
	Launch, Copy, Alloc, Wait time.Duration
	// Blocked is the time in other waits, of which the longest was of the kind BlockedOn.
	Blocked   time.Duration
	BlockedOn record.BlockKind
	// ImplicitSync is the time in calls that wait for the whole GPU.
	ImplicitSync time.Duration
	Uploaded     int64 // bytes

	longestBlock   time.Duration
	device         time.Duration
	timed, untimed bool
}

func (p *Parts) deviceTime() time.Duration {
	if !p.timed || p.untimed {
		return record.NotMeasured
	}
	return p.device
}

func (p *Parts) addCall(c *calls.Call) {
	switch c.Kind {
	case calls.Copy, calls.Memset:
		p.Copy += c.Took()
	case calls.Alloc, calls.Free, calls.NewStream:
		p.Alloc += c.Took()
	case calls.SyncDevice, calls.SyncStream, calls.SyncEvent, calls.Query:
		p.Wait += c.Took()
	default:
		p.Launch += c.Took()
	}
	if c.Kind == calls.Copy && c.Has(calls.ToDevice) {
		p.Uploaded += c.Bytes
	}
	if waitsForWholeGPU(c) {
		p.ImplicitSync += c.Took()
	}
	switch {
	case !c.Submits() || c.Kind == calls.External:
	case c.Device < 0:
		p.untimed = true
	default:
		p.timed = true
		p.device += c.Device
	}
}

func waitsForWholeGPU(c *calls.Call) bool {
	switch c.Kind {
	case calls.SyncDevice:
		return true
	case calls.Alloc, calls.Free:
		return !c.Has(calls.Async)
	case calls.Copy:
		return c.Has(calls.ToDevice|calls.ToHost) && (!c.Has(calls.Async) || c.Has(calls.Pageable))
	}
	return false
}

func (p *Parts) addBlock(on record.BlockKind, length time.Duration) {
	p.Blocked += length
	if length > p.longestBlock {
		p.longestBlock = length
		p.BlockedOn = on
	}
}

// addBlocks takes in the blocked time of other parts.
func (p *Parts) addBlocks(other *Parts) {
	p.addBlock(other.BlockedOn, other.longestBlock)
	p.Blocked += other.Blocked - other.longestBlock
}

func (p *Parts) add(other *Parts) {
	p.Launch += other.Launch
	p.Copy += other.Copy
	p.Alloc += other.Alloc
	p.Wait += other.Wait
	p.addBlocks(other)
	p.ImplicitSync += other.ImplicitSync
	p.Uploaded += other.Uploaded
	p.device += other.device
	p.timed = p.timed || other.timed
	p.untimed = p.untimed || other.untimed
}

// fit takes from the waits what the parts exceed a length by, as they may where two threads worked at once.
func (p *Parts) fit(length time.Duration) {
	excess := p.Launch + p.Copy + p.Alloc + p.Wait + p.Blocked - length
	for _, part := range [...]*time.Duration{&p.Blocked, &p.Wait, &p.Alloc, &p.Copy, &p.Launch} {
		taken := min(max(excess, 0), *part)
		*part -= taken
		excess -= taken
	}
}
