package pipeline

import (
	"cmp"

	"jetlag/cudaops"
)

// Memory is the kind of host memory that events and results pass through.
type Memory string

// The kinds of memory.
const (
	Pinned   Memory = "pinned"   // staged in page-locked memory, then copied (the default)
	Pageable Memory = "pageable" // copied straight from and to ordinary memory
)

// Submit is how work reaches the GPU.
type Submit string

// The ways to submit.
const (
	SubmitStream Submit = "stream" // one call for each copy and kernel (the default)
)

// Wait is what the host waits for.
type Wait string

// The ways to wait.
const (
	WaitStream Wait = "stream" // cuStreamSynchronize (the default)
	WaitDevice Wait = "device" // cuCtxSynchronize
	WaitEvent  Wait = "event"  // cuEventSynchronize
)

// Sched is what the thread does while it waits for the GPU.
type Sched string

// The wait policies; see [cudaops.WaitPolicy].
const (
	Spin  Sched = "spin" // the default
	Yield Sched = "yield"
	Block Sched = "block"
)

var waitPolicies = map[Sched]cudaops.WaitPolicy{Spin: cudaops.Spin, Yield: cudaops.Yield, Block: cudaops.Block}

// Strategy is how the CUDA back end moves a frame through the GPU. It never changes the result.
type Strategy struct {
	Memory Memory
	Submit Submit
	Wait   Wait
	Sched  Sched
}

func (s *Strategy) setDefaults() error {
	return cmp.Or(
		choose("memory", &s.Memory, Pinned, Pageable),
		choose("submit", &s.Submit, SubmitStream),
		choose("wait", &s.Wait, WaitStream, WaitDevice, WaitEvent),
		choose("sched", &s.Sched, Spin, Yield, Block),
	)
}
