package pipeline

import (
	"unsafe"

	"jetlag/cudaops"
	"jetlag/internal/sys/kernels"
	"jetlag/internal/sys/mono"
)

// launchEngine enqueues each frame's copies and kernels, call by call or as a graph.
type launchEngine struct {
	*gpu
	surfaceKernel, flowKernel *cudaops.Kernel
	maxBlocks                 int
	emptyKernel               *cudaops.Kernel // if set, it is all of a frame
	idle                      kernels.Idle    // its parameter

	lanes  []lane         // the first has the main stream
	forked *cudaops.Event // lets the other lanes start; nil if there are none
	graphs []sizedGraph
	stamps stamps

	done *cudaops.Event // nil unless the host waits for an event
	wait func() error
}

// A lane copies and folds one slice of a frame.
type lane struct {
	stream *cudaops.Stream
	joined *cudaops.Event
}

func newLaunchEngine(g *gpu, work Work) (engine, error) {
	e := &launchEngine{
		gpu: g,
		// Eight blocks fill a multiprocessor; beyond that, threads take several events each.
		maxBlocks: 8 * max(g.context.Device().Multiprocessors, 1),
		lanes:     []lane{{stream: g.stream}},
	}
	if err := e.findKernels(work); err != nil {
		return nil, err
	}
	if err := e.createLanes(); err != nil {
		return nil, err
	}
	if err := e.chooseWait(); err != nil {
		return nil, err
	}
	// Events inside a graph keep no time, and the parts of several streams overlap.
	e.stamps.split = work != Empty && g.strategy.Submit == SubmitStream && g.strategy.Streams == 1
	if err := e.stamps.create(g.context, g.strategy); err != nil {
		return nil, err
	}
	if g.strategy.Submit == SubmitGraph {
		return e, e.captureGraphs()
	}
	return e, nil
}

func (e *launchEngine) findKernels(work Work) (err error) {
	if e.surfaceKernel, err = kernels.Find(e.context, "surface", &e.job); err != nil {
		return err
	}
	if e.flowKernel, err = kernels.Find(e.context, "flow", &e.job); err != nil {
		return err
	}
	if work == Empty {
		e.emptyKernel, err = kernels.Find(e.context, "idle", &e.idle)
	}
	return err
}

func (e *launchEngine) createLanes() (err error) {
	if e.strategy.Streams == 1 {
		return nil
	}
	if e.forked, err = e.context.NewEvent(); err != nil {
		return err
	}
	for len(e.lanes) < e.strategy.Streams {
		var l lane
		if l.stream, err = e.context.NewStream(); err != nil {
			return err
		}
		if l.joined, err = e.context.NewEvent(); err != nil {
			return err
		}
		e.lanes = append(e.lanes, l)
	}
	return nil
}

func (e *launchEngine) chooseWait() (err error) {
	switch e.strategy.Wait {
	case WaitStream:
		e.wait = e.stream.Synchronize
	case WaitDevice:
		e.wait = e.context.Synchronize
	case WaitEvent:
		e.done, err = e.context.NewEvent()
		e.wait = e.done.Synchronize
	case WaitFlag:
		e.idle.Flag = e.result.From(int(unsafe.Offsetof(e.out.done))).Pointer()
		e.wait = func() error { return e.poller.Flag(e.stream, &e.out.done, e.job.header.frame+1) }
	}
	return err
}

func (e *launchEngine) process(in Input, f *Frame) error {
	f.Host.Start = mono.Now()
	e.setHeader(in, f.Stamped)
	input := e.stage(in)
	f.Host.Staged = mono.Now()
	var m marks
	if f.Stamped {
		m = e.stamps.marks
	}
	if err := e.stream.Record(m.start); err != nil {
		return err
	}
	if err := e.submit(input, len(in.Events), m); err != nil {
		return err
	}
	if err := e.stream.Record(m.end); err != nil {
		return err
	}
	if err := e.stream.Record(e.done); err != nil {
		return err
	}
	f.Host.Submitted = mono.Now()
	if err := e.wait(); err != nil {
		return err
	}
	f.Host.Done = mono.Now()

	f.Flow = e.takeList(e.out.vectors)
	f.Digest = e.out.digest
	f.Outside = int(e.out.outside)
	e.job.header.frame++
	if f.Stamped {
		// Across several streams, the kernels' own times would take in the copies between them.
		f.Device.Running = -1
		if len(e.lanes) == 1 && e.emptyKernel == nil {
			f.Device.Running = e.timer.Duration(e.out.surfaceTicks + e.out.flowTicks)
		}
		return e.stamps.read(&f.Device)
	}
	return nil
}

// stage returns the memory that the frame's input is in.
func (e *launchEngine) stage(in Input) []byte {
	if e.staging == nil {
		return eventBytes(in.Events)
	}
	if e.lead > 0 {
		*kernels.View[header](e.staging) = e.job.header
	}
	copy(e.staging[e.lead:], eventBytes(in.Events))
	return e.staging
}

func (e *launchEngine) submit(input []byte, count int, m marks) error {
	switch {
	case e.emptyKernel != nil:
		e.idle.Value = e.job.header.frame + 1
		return e.stream.Launch(e.emptyKernel, 1, 1)
	case e.graphs != nil:
		return e.stream.LaunchGraph(e.graphFor(count))
	}
	return e.enqueue(input, count, m)
}

// enqueue makes the calls for a frame of so many events.
func (e *launchEngine) enqueue(input []byte, count int, m marks) error {
	wanted := min(max(ceilDiv(count, kernels.Threads), 1), e.maxBlocks)
	blocksPerLane := ceilDiv(wanted, len(e.lanes))
	blocks := blocksPerLane * len(e.lanes)
	e.job.blocks = uint32(blocks)
	e.job.chunk = uint32(chunkFor(count, blocks))

	if err := e.enqueueSurface(input, count, blocksPerLane, m.copiedIn); err != nil {
		return err
	}
	if e.job.withFlow != 0 {
		if err := e.stream.Launch(e.flowKernel, blocks, kernels.Threads); err != nil {
			return err
		}
	}
	if !e.strategy.copiesOut() {
		return nil
	}
	if err := e.stream.Record(m.computed); err != nil {
		return err
	}
	return e.stream.CopyOut(e.received, e.result)
}

// enqueueSurface has each lane copy and fold its slice of the events, and the main stream wait for all the lanes.
func (e *launchEngine) enqueueSurface(input []byte, count, blocksPerLane int, copiedIn *cudaops.Event) error {
	eventsPerLane := blocksPerLane * int(e.job.chunk)
	from := 0
	for i, l := range e.lanes {
		if i > 0 {
			if err := l.stream.Await(e.forked); err != nil {
				return err
			}
		}
		if e.strategy.copiesIn() {
			to := e.lead + min((i+1)*eventsPerLane, count)*eventSize
			if err := l.stream.CopyIn(e.input.From(from), input[from:to]); err != nil {
				return err
			}
			from = to
		}
		if i == 0 {
			if err := l.stream.Record(copiedIn); err != nil {
				return err
			}
			if err := l.stream.Record(e.forked); err != nil {
				return err
			}
		}
		e.job.firstBlock = uint32(i * blocksPerLane)
		if err := l.stream.Launch(e.surfaceKernel, blocksPerLane, kernels.Threads); err != nil {
			return err
		}
		if err := l.stream.Record(l.joined); err != nil {
			return err
		}
	}
	e.job.firstBlock = 0
	for _, l := range e.lanes[1:] {
		if err := e.stream.Await(l.joined); err != nil {
			return err
		}
	}
	return nil
}

func (e *launchEngine) maintain() error {
	e.reclaimStaging()
	return nil
}

func (e *launchEngine) quiesce() error { return nil }
