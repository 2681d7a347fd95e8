package pipeline

import (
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

	lead    int    // the bytes before the events in staging and input: room for a graph's header
	staging []byte // nil with pageable memory

	input, surface, scratch cudaops.Buffer // in the GPU's own memory
	result                  cudaops.Buffer // there too if it is copied out, and else in mapped memory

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
		_ = g.close() // The error that stopped the opening is the one that explains the failure.
		return nil, err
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
	if err := g.allocateState(s); err != nil {
		return nil, err
	}
	if err := g.allocateInput(); err != nil {
		return nil, err
	}
	if err := g.allocateResult(); err != nil {
		return nil, err
	}
	if resident {
		return newResidentEngine(g)
	}
	return newLaunchEngine(g, s.Work)
}

func (g *gpu) allocateState(s *Setup) error {
	const polarities, timeSize = 2, 8
	// Each polarity has a border as wide as a fit's radius. The kernels read aligned pairs, so the stride is even.
	stride := ceilDiv(s.Sensor.Width+2*radius, 2) * 2
	rows := s.Sensor.Height + 2*radius
	var surfaceErr, scratchErr error
	g.surface, surfaceErr = g.context.Alloc(polarities * rows * stride * timeSize)
	g.scratch, scratchErr = g.context.Alloc(scratchSize)
	if err := errors.Join(surfaceErr, scratchErr); err != nil {
		return err
	}
	tiles := newTiling(s.Sensor)
	g.job = job{
		width:       uint32(s.Sensor.Width),
		height:      uint32(s.Sensor.Height),
		stride:      uint32(stride),
		tileShift:   uint32(tiles.shift),
		tileColumns: uint32(tiles.columns),
		tileCount:   uint32(tiles.count),
		withFlow:    boolWord(s.Work == Flow),
		polled:      boolWord(s.Strategy.Wait == WaitFlag),
		surface:     g.surface.Pointer(),
		scratch:     g.scratch.Pointer(),
	}
	return nil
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
	g.job.events = source.From(g.lead).Pointer()
	g.job.kept = g.input.From(g.lead).Pointer()
	if g.lead > 0 {
		g.job.storedHeader = source.Pointer()
	}
	return nil
}

func (g *gpu) allocateResult() error {
	if err := g.allocateResultMemory(resultSize(maxTiles)); err != nil {
		return err
	}
	g.job.result = g.result.Pointer()
	g.out = kernels.View[result](g.received)
	g.received = g.received[:resultSize(int(g.job.withFlow*g.job.tileCount))]
	return nil
}

// allocateResultMemory allocates the GPU's and the host's side of the result, which are one if it is mapped.
func (g *gpu) allocateResultMemory(size int) (err error) {
	if !g.strategy.copiesOut() {
		g.received, g.result, err = g.context.AllocMapped(size)
		return err
	}
	if g.result, err = g.context.Alloc(size); err != nil {
		return err
	}
	if g.strategy.Memory == Pinned {
		g.received, err = g.context.AllocPinned(size)
		return err
	}
	g.received = make([]byte, size)
	return nil
}

// setHeader describes the next frame to the kernels.
func (g *gpu) setHeader(in Input, stamped bool) {
	h := &g.job.header
	h.origin = surfaceTime(in.Start)
	h.count = uint32(len(in.Events))
	h.timed = boolWord(stamped)
}

// reclaimStaging writes to the lines that the GPU's reads took from this core, so that staging the
// next frame stays in its cache. Before Xavier, a Jetson does not cache them at all.
func (g *gpu) reclaimStaging() {
	device := g.context.Device()
	cached := !device.Integrated || device.Capability.Major >= 7
	if g.staging != nil && cached {
		clear(g.staging[g.lead:][:int(g.job.header.count)*eventSize])
	}
	g.job.header.count = 0
}

// takeList reads the list once, because some boards do not cache the memory that it is in.
func (g *gpu) takeList(vectors uint32) []Vector {
	n := copy(g.list[:], g.out.list[:min(vectors, g.job.tileCount)])
	return g.list[:n]
}

func (g *gpu) reset() error {
	buffers := []cudaops.Buffer{g.surface, g.scratch, g.input, g.result}
	if !g.strategy.copiesOut() {
		buffers = buffers[:3] // The result is in the host's memory, and is cleared below.
	}
	for _, buffer := range buffers {
		if err := g.stream.Zero(buffer); err != nil {
			return err
		}
	}
	if err := g.stream.Synchronize(); err != nil {
		return err
	}
	*g.out = result{}
	g.job.header = header{}
	return nil
}

func (g *gpu) close() error { return g.context.Close() }
