package pipeline

import (
	"cmp"
	"errors"
	"fmt"

	"jetlag/cudaops"
	"jetlag/internal/sys/kernels"
)

// gpu is what both CUDA engines have: a context, and the memory that the strategy calls for.
type gpu struct {
	context  *cudaops.Context
	stream   *cudaops.Stream
	strategy Strategy
	poller   kernels.Poller
	timer    kernels.Timer
	job      job // the kernels' parameter

	lead    int    // bytes before the events in staging and input: room for a graph's header
	staging []byte // nil with pageable memory

	input, surface, scratch, result cudaops.Buffer // input, as the others, is the GPU's own memory

	received []byte // the host's side of the result, cut to the longest list
	out      *result
	list     [maxTiles]Vector
}

func openGPU(s *Setup) (engine, error) {
	g := &gpu{strategy: s.Strategy, poller: kernels.Poller{Yield: s.Strategy.Sched == Yield}}
	var err error
	switch policy := s.Strategy.Sched.Policy(); {
	case s.Context == nil:
		g.context, err = s.Driver.NewContext(0, policy)
	case s.Context.Policy() == policy:
		g.context, err = s.Context.Scope()
	default:
		err = fmt.Errorf("the context does not wait as sched %s says", s.Strategy.Sched)
	}
	if err != nil {
		return nil, err
	}
	e, err := g.open(s)
	if err != nil {
		return nil, cmp.Or(err, g.close())
	}
	return e, nil
}

func (g *gpu) open(s *Setup) (_ engine, err error) {
	if g.stream, err = g.context.NewStream(); err != nil {
		return nil, err
	}
	resident := s.Strategy.Submit == SubmitResident
	g.timer = kernels.Timer(s.Timer)
	if g.timer.Tick == 0 && (resident || s.DeviceTime != StampOff) {
		if g.timer, err = kernels.Calibrate(g.context, g.stream); err != nil {
			return nil, err
		}
	}
	s.GPU = &GPU{Device: g.context.Device(), CUDA: s.Driver.Version(), Timer: Timer(g.timer)}
	if err := cmp.Or(g.allocateState(s), g.allocateInput(), g.allocateResult()); err != nil {
		return nil, err
	}
	if resident {
		return newResidentEngine(g)
	}
	return newLaunchEngine(g, s.Work)
}

func (g *gpu) allocateState(s *Setup) error {
	var errs [2]error
	g.surface, errs[0] = g.context.Alloc(2 * s.Sensor.Width * s.Sensor.Height * 8)
	g.scratch, errs[1] = g.context.Alloc(scratchSize)
	tiles := newTiling(s.Sensor)
	g.job = job{
		width: uint32(s.Sensor.Width), height: uint32(s.Sensor.Height),
		tileShift: uint32(tiles.shift), tileColumns: uint32(tiles.columns), tileCount: uint32(tiles.count),
		withFlow: word(s.Work == Flow), polled: word(s.Strategy.Wait == WaitFlag),
		surface: g.surface.Pointer(), scratch: g.scratch.Pointer(),
	}
	return errors.Join(errs[:]...)
}

func (g *gpu) allocateInput() (err error) {
	if g.strategy.Submit == SubmitGraph {
		g.lead = 128
	}
	size := g.lead + MaxEvents*eventSize
	if g.input, err = g.context.Alloc(size); err != nil {
		return err
	}
	source := g.input
	switch g.strategy.Memory {
	case Pinned:
		g.staging, err = g.context.AllocPinned(size)
	case Mapped:
		g.staging, source, err = g.context.AllocMapped(size)
	}
	if err != nil {
		return err
	}
	clear(g.staging)
	g.job.events, g.job.kept = source.From(g.lead).Pointer(), g.input.From(g.lead).Pointer()
	if g.lead > 0 {
		g.job.storedHeader = source.Pointer()
	}
	return nil
}

func (g *gpu) allocateResult() (err error) {
	size := resultSize(maxTiles)
	if !g.strategy.copiesOut() {
		g.received, g.result, err = g.context.AllocMapped(size)
	} else if g.result, err = g.context.Alloc(size); err == nil && g.strategy.Memory == Pinned {
		g.received, err = g.context.AllocPinned(size)
	} else {
		g.received = make([]byte, size)
	}
	if err != nil {
		return err
	}
	g.job.result, g.out = g.result.Pointer(), kernels.View[result](g.received)
	g.received = g.received[:resultSize(int(g.job.withFlow*g.job.tileCount))]
	return nil
}

// describe sets the header for the next frame.
func (g *gpu) describe(in Input, stamped bool) {
	h := &g.job.header
	h.origin, h.count, h.timed = surfaceTime(in.Start), uint32(len(in.Events)), word(stamped)
}

// reclaimStaging writes to the lines that the GPU's reads took from this core, so that staging the
// next frame stays in its cache. Before Xavier, a Jetson does not cache them at all.
func (g *gpu) reclaimStaging() {
	if d := g.context.Device(); g.staging != nil && (!d.Integrated || d.Capability.Major >= 7) {
		clear(g.staging[g.lead:][:int(g.job.header.count)*eventSize])
	}
	g.job.header.count = 0
}

// takeList reads the list once, because some boards do not cache the memory that it is in.
func (g *gpu) takeList(vectors uint32) []Vector {
	return g.list[:copy(g.list[:], g.out.list[:min(vectors, g.job.tileCount)])]
}

func (g *gpu) reset() error {
	err := cmp.Or(g.stream.Zero(g.surface), g.stream.Zero(g.scratch), g.stream.Zero(g.input))
	if g.strategy.copiesOut() {
		err = cmp.Or(err, g.stream.Zero(g.result))
	}
	err = cmp.Or(err, g.stream.Synchronize())
	*g.out, g.job.header = result{}, header{}
	return err
}

func (g *gpu) close() error { return g.context.Close() }
