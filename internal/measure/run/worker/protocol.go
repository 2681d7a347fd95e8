// Package worker gives the timed loop a process of its own: the same binary, started again.
// Events reach it, and samples leave it, through shared memory, so it does no I/O while it runs.
package worker

import (
	"errors"
	"time"

	"jetlag/internal/measure/probe"
	"jetlag/internal/record"
	"jetlag/internal/sys/shm/ring"
	"jetlag/pipeline"
)

// argument makes the binary a worker. It also names the process in ps.
const argument = "__worker"

// Plan is what a worker runs.
type Plan struct {
	Pipeline pipeline.Config
	Budget   time.Duration
	Frames   int64
	// CutOff ends the run this long after its first frame was due, with frames unserved. Zero is never.
	CutOff time.Duration
	// Probe, if set, is run in place of the event pipeline.
	Probe *probe.Plan
}

// Setup is how a worker runs.
type Setup struct {
	pipeline.Setup
	Probe *record.Probe
	TID   int // of the loop
}

// Sample is a finished frame. Its due time is on the monotonic clock.
type Sample struct {
	Frame  record.Frame
	Digest uint32
}

// Ending says how a worker's run ended.
type Ending struct {
	Served      int64 // frames finished, without warm-up
	Starved     bool  // it was waiting for input
	Failure     *Failure
	CPU, Wall   time.Duration // of the whole process, while it ran frames
	Allocations uint64
}

// job is the JSON on a worker's standard input.
type job struct {
	Plan                     Plan
	Headers, Events, Samples ring.ID
}

// message is the JSON that a worker writes to messageFD: its setup, then its ending.
// Standard output is no place for it, because drivers print there.
type message struct {
	Setup  *Setup  `json:",omitempty"`
	Ending *Ending `json:",omitempty"`
}

const messageFD = 3

// header announces a frame, whose events are already in their ring.
type header struct {
	start         int64
	count, excess int
}

// The input rings let decoding run 200 busy frames ahead. The samples' ring outlasts a disk
// that stalls for half a minute at 1 kHz.
const (
	headerCapacity = 1 << 12
	eventCapacity  = 16 * pipeline.MaxEvents
	sampleCapacity = 1 << 15
)

type rings struct {
	headers *ring.Ring[header]
	events  *ring.Ring[pipeline.Event]
	samples *ring.Ring[Sample]
}

func createRings() (r rings, err error) {
	if r.headers, err = ring.Create[header](headerCapacity); err != nil {
		return r, err
	}
	if r.events, err = ring.Create[pipeline.Event](eventCapacity); err != nil {
		return r, errors.Join(err, r.headers.Detach())
	}
	if r.samples, err = ring.Create[Sample](sampleCapacity); err != nil {
		return r, errors.Join(err, r.headers.Detach(), r.events.Detach())
	}
	return r, nil
}

func attachRings(j job) (r rings, err error) {
	var errs [3]error
	r.headers, errs[0] = ring.Attach[header](j.Headers)
	r.events, errs[1] = ring.Attach[pipeline.Event](j.Events)
	r.samples, errs[2] = ring.Attach[Sample](j.Samples)
	return r, errors.Join(errs[:]...)
}

func (r rings) detach() error {
	return errors.Join(r.headers.Detach(), r.events.Detach(), r.samples.Detach())
}
