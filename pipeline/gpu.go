package pipeline

import (
	"cmp"
	"errors"
	"unsafe"

	"jetlag/cudaops"
	"jetlag/internal/mono"
)

// gpuEngine is the CUDA back end.
type gpuEngine struct {
	context *cudaops.Context
	stream  *cudaops.Stream
	kernels []*cudaops.Kernel
	job     job // the kernels' parameter

	events, surface, scratch, result cudaops.Buffer

	staging  []byte // nil with pageable memory
	received []byte // the part of out that is copied
	out      *result
	list     [maxTiles]Vector

	maxBlocks int
	done      *cudaops.Event // nil unless the host waits for an event
	wait      func() error
	stamps    stamps
}

func openGPU(s *Setup) (engine, error) {
	context, err := s.Driver.NewContext(0, waitPolicies[s.Strategy.Sched])
	if err != nil {
		return nil, err
	}
	// Eight blocks fill a multiprocessor; beyond that, threads take several events each.
	e := &gpuEngine{context: context, maxBlocks: 8 * max(context.Device().Multiprocessors, 1)}
	s.GPU = &GPU{Device: context.Device(), CUDA: s.Driver.Version()}
	for _, prepare := range []func(*Setup) error{e.prepareWait, e.allocate, e.load} {
		if err := prepare(s); err != nil {
			return nil, errors.Join(err, context.Close())
		}
	}
	return e, nil
}

func (e *gpuEngine) prepareWait(s *Setup) (err error) {
	if e.stream, err = e.context.NewStream(); err != nil {
		return err
	}
	switch s.Strategy.Wait {
	case WaitStream:
		e.wait = e.stream.Synchronize
	case WaitDevice:
		e.wait = e.context.Synchronize
	case WaitEvent:
		e.done, err = e.context.NewEvent()
		e.wait = e.done.Synchronize
	}
	return err
}

func (e *gpuEngine) allocate(s *Setup) error {
	var errs [6]error
	const fullResult = int(unsafe.Sizeof(result{}))
	e.events, errs[0] = e.context.Alloc(MaxEvents * eventSize)
	e.surface, errs[1] = e.context.Alloc(2 * s.Sensor.Width * s.Sensor.Height * 8)
	e.scratch, errs[2] = e.context.Alloc(scratchSize)
	e.result, errs[3] = e.context.Alloc(fullResult)
	if s.Strategy.Memory == Pinned {
		e.staging, errs[4] = e.context.AllocPinned(MaxEvents * eventSize)
		e.received, errs[5] = e.context.AllocPinned(fullResult)
	} else {
		e.received = make([]byte, fullResult)
	}
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	tiles := newTiling(s.Sensor)
	e.out = view[result](e.received)
	if s.Work == Flow {
		e.received = e.received[:resultSize(tiles.count)]
	} else {
		e.received = e.received[:resultSize(0)]
	}
	e.job = job{
		width: uint32(s.Sensor.Width), height: uint32(s.Sensor.Height),
		tileShift: uint32(tiles.shift), tileColumns: uint32(tiles.columns), tileCount: uint32(tiles.count),
		events: e.events.Pointer(), surface: e.surface.Pointer(), scratch: e.scratch.Pointer(), result: e.result.Pointer(),
	}
	return nil
}

func (e *gpuEngine) load(s *Setup) error {
	module, err := e.context.LoadModule(ptx())
	if err != nil {
		return err
	}
	names := []string{"surface"}
	if s.Work == Flow {
		names = append(names, "flow")
	}
	for _, name := range names {
		kernel, err := module.Kernel(name, &e.job)
		if err != nil {
			return err
		}
		e.kernels = append(e.kernels, kernel)
	}
	if s.DeviceTime == StampOff {
		return nil
	}
	if s.GPU.Timer, err = calibrateTimer(e.context, e.stream, module); err != nil {
		return err
	}
	return e.stamps.create(e.context, s.GPU.Timer)
}

func (e *gpuEngine) process(in Input, f *Frame) error {
	f.Host.Start = mono.Now()
	input := eventBytes(in.Events)
	if e.staging != nil {
		input = e.staging[:copy(e.staging, input)]
	}
	f.Host.Staged = mono.Now()
	if err := e.submit(in, input, f.Stamped); err != nil {
		return err
	}
	f.Host.Submitted = mono.Now()
	if err := e.wait(); err != nil {
		return err
	}
	f.Host.Done = mono.Now()

	// One pass over the result, because some boards do not cache it.
	f.Flow = e.list[:copy(e.list[:], e.out.list[:min(e.out.vectors, e.job.tileCount)])]
	f.Digest, f.Outside = e.out.digest, int(e.out.outside)
	e.job.frame++
	if f.Stamped {
		return e.stamps.read(&f.Device, e.out.surfaceTicks+e.out.flowTicks)
	}
	return nil
}

func (e *gpuEngine) submit(in Input, input []byte, stamped bool) error {
	e.job.origin, e.job.count, e.job.timed = surfaceTime(in.Start), uint32(len(in.Events)), 0
	var marks [4]*cudaops.Event
	if stamped {
		e.job.timed, marks = 1, e.stamps.marks
	}
	// After a failure the later calls are still made, which is harmless; the first error counts.
	return cmp.Or(
		e.record(marks[0]),
		e.stream.CopyIn(e.events, input),
		e.record(marks[1]),
		e.launch(),
		e.record(marks[2]),
		e.stream.CopyOut(e.received, e.result),
		e.record(marks[3]),
		e.record(e.done),
	)
}

func (e *gpuEngine) launch() error {
	blocks := min(max((int(e.job.count)+threadsPerBlock-1)/threadsPerBlock, 1), e.maxBlocks)
	for _, kernel := range e.kernels {
		if err := e.stream.Launch(kernel, blocks, threadsPerBlock); err != nil {
			return err
		}
	}
	return nil
}

func (e *gpuEngine) record(event *cudaops.Event) error {
	if event == nil {
		return nil
	}
	return e.stream.Record(event)
}

func (e *gpuEngine) reset() error {
	e.job.frame = 0
	return cmp.Or(e.stream.Zero(e.surface), e.stream.Zero(e.scratch), e.stream.Zero(e.result), e.stream.Synchronize())
}

func (e *gpuEngine) close() error { return e.context.Close() }
