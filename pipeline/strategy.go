package pipeline

import (
	"cmp"
	"errors"
	"fmt"

	"jetlag/cudaops"
)

// Memory is the kind of host memory that events and results pass through.
type Memory string

// The kinds of memory.
const (
	Pinned   Memory = "pinned"   // staged in page-locked memory, then copied (the default)
	Pageable Memory = "pageable" // copied straight from and to ordinary memory
	Mapped   Memory = "mapped"   // staged in page-locked memory, which the kernels use in place
)

// Submit is how work reaches the GPU.
type Submit string

// The ways to submit.
const (
	SubmitStream Submit = "stream" // one call for each copy and kernel (the default)
	SubmitGraph  Submit = "graph"  // one call for the frame
	// SubmitResident makes no call: a kernel stays on the GPU and watches a doorbell. It takes
	// time from everything else on that GPU. It implies Mapped and WaitFlag.
	SubmitResident Submit = "resident"
)

// Wait is what the host waits for.
type Wait string

// The ways to wait.
const (
	WaitStream Wait = "stream" // cuStreamSynchronize (the default)
	WaitDevice Wait = "device" // cuCtxSynchronize
	WaitEvent  Wait = "event"  // cuEventSynchronize
	WaitFlag   Wait = "flag"   // the kernel writes its result and a flag to mapped memory, and the host polls
)

// Sched is what the thread does while it waits for the GPU.
type Sched string

// The wait policies; see [cudaops.WaitPolicy].
const (
	Spin  Sched = "spin" // the default
	Yield Sched = "yield"
	Block Sched = "block"
)

// Policy returns the wait policy of a context for this choice.
func (s Sched) Policy() cudaops.WaitPolicy {
	switch s {
	case Spin:
		return cudaops.Spin
	case Yield:
		return cudaops.Yield
	case Block:
		return cudaops.Block
	}
	return 0
}

const maxStreams = 8

// Strategy is how the CUDA back end moves a frame through the GPU. It never changes the result.
type Strategy struct {
	Memory Memory
	Submit Submit
	Wait   Wait
	Sched  Sched
	// Streams cuts a frame into so many slices, so that one's copy can overlap another's kernel.
	// The default is 1, and the most 8.
	Streams int
}

// The choices on each axis, with the default first.
var (
	memories = []Memory{Pinned, Pageable, Mapped}
	submits  = []Submit{SubmitStream, SubmitGraph, SubmitResident}
	waits    = []Wait{WaitStream, WaitDevice, WaitEvent, WaitFlag}
	scheds   = []Sched{Spin, Yield, Block}
)

// Strategies lists every combination on one stream that is possible in principle, the default first.
// Opening one that the driver or the board cannot do gives an error that matches [errors.ErrUnsupported].
func Strategies() (all []Strategy) {
	for _, sched := range scheds {
		for _, submit := range submits {
			for _, memory := range memories {
				for _, wait := range waits {
					s := Strategy{Memory: memory, Submit: submit, Wait: wait, Sched: sched, Streams: 1}
					if s.check() == nil {
						all = append(all, s)
					}
				}
			}
		}
	}
	return all
}

func (s *Strategy) setDefaults() error {
	if s.Submit == SubmitResident {
		s.Memory = cmp.Or(s.Memory, Mapped)
		s.Wait = cmp.Or(s.Wait, WaitFlag)
	}
	s.Streams = cmp.Or(s.Streams, 1)
	if err := choose("memory", &s.Memory, memories...); err != nil {
		return err
	}
	if err := choose("submit", &s.Submit, submits...); err != nil {
		return err
	}
	if err := choose("wait", &s.Wait, waits...); err != nil {
		return err
	}
	if err := choose("sched", &s.Sched, scheds...); err != nil {
		return err
	}
	return s.check()
}

func (s *Strategy) check() error {
	switch {
	case s.Streams < 1 || s.Streams > maxStreams:
		return fmt.Errorf("streams %d: give 1 to %d", s.Streams, maxStreams)
	case s.Submit == SubmitGraph && s.Memory == Pageable:
		return errors.New("a graph replays fixed addresses, so it needs memory pinned or mapped")
	case s.Submit == SubmitResident && (s.Memory != Mapped || s.Wait != WaitFlag || s.Streams > 1):
		return errors.New("a resident kernel takes no calls, so it needs memory mapped, wait flag and one stream")
	case s.Wait == WaitFlag && s.Sched == Block:
		return errors.New("no interrupt tells of a flag, so wait flag needs sched spin or yield")
	}
	return nil
}

// copiesIn and copiesOut say which copies a frame has. The kernels use mapped memory for the rest.
func (s *Strategy) copiesIn() bool  { return s.Memory != Mapped }
func (s *Strategy) copiesOut() bool { return s.Memory != Mapped && s.Wait != WaitFlag }
