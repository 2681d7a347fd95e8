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
	// Stream says that the input comes in pieces, and Results that each frame's list is wanted.
	Stream, Results bool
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
	Start  int64 // as in its input
	// Of a stream, it took the pieces from the first up to the end, counting those with events from 0.
	FirstPiece, EndPiece int64
}

// Ending says how a worker's run ended.
type Ending struct {
	Served      int64 // frames finished, without warm-up
	Starved     bool  // it was waiting for input
	InputEnded  bool  // it reached the end of its stream
	CatchUp     CatchUp
	Failure     *Failure
	CPU, Wall   time.Duration // of the whole process, while it ran frames
	Allocations uint64
}

// job is the JSON on a worker's standard input.
type job struct {
	Plan                     Plan
	Headers, Events, Samples ring.ID
	Results, Vectors         ring.ID
}

// message is the JSON that a worker writes to messageFD: its setup, then its ending.
// Standard output is no place for it, because drivers print there.
type message struct {
	Setup  *Setup  `json:",omitempty"`
	Ending *Ending `json:",omitempty"`
}

const messageFD = 3

// header announces a frame or a piece, whose events are already in their ring.
type header struct {
	start         int64
	count, excess int
	Timing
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
	resultRings
}

func createRings(plan Plan) (r rings, err error) {
	if r.headers, err = ring.Create[header](headerCapacity); err != nil {
		return r, err
	}
	if r.events, err = ring.Create[pipeline.Event](eventCapacity); err != nil {
		return r, errors.Join(err, r.headers.Detach())
	}
	if r.samples, err = ring.Create[Sample](sampleCapacity); err != nil {
		return r, errors.Join(err, r.headers.Detach(), r.events.Detach())
	}
	if !plan.Results {
		return r, nil
	}
	if r.resultRings, err = createResultRings(); err != nil {
		return r, errors.Join(err, r.detach())
	}
	return r, nil
}

func attachRings(j job) (r rings, err error) {
	var errs [5]error
	r.headers, errs[0] = ring.Attach[header](j.Headers)
	r.events, errs[1] = ring.Attach[pipeline.Event](j.Events)
	r.samples, errs[2] = ring.Attach[Sample](j.Samples)
	if j.Plan.Results {
		r.results, errs[3] = ring.Attach[resultHeader](j.Results)
		r.vectors, errs[4] = ring.Attach[pipeline.Vector](j.Vectors)
	}
	return r, errors.Join(errs[:]...)
}

func (r rings) job(plan Plan) job {
	j := job{Plan: plan, Headers: r.headers.ID(), Events: r.events.ID(), Samples: r.samples.ID()}
	if plan.Results {
		j.Results = r.results.ID()
		j.Vectors = r.vectors.ID()
	}
	return j
}

func (r rings) detach() error {
	return errors.Join(r.headers.Detach(), r.events.Detach(), r.samples.Detach(), r.resultRings.detach())
}
