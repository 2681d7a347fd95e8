package pipeline

import (
	"cmp"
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
	// Eight blocks fill a multiprocessor; beyond that, threads take several events each.
	e := &launchEngine{gpu: g, maxBlocks: 8 * max(g.context.Device().Multiprocessors, 1), lanes: []lane{{stream: g.stream}}}
	var errs [3]error
	e.surfaceKernel, errs[0] = kernels.Find(g.context, "surface", &g.job)
	e.flowKernel, errs[1] = kernels.Find(g.context, "flow", &g.job)
	if work == Empty {
		e.emptyKernel, errs[2] = kernels.Find(g.context, "idle", &e.idle)
	}
	// Events inside a graph keep no time, and the parts of several streams overlap.
	e.stamps.split = work != Empty && g.strategy.Submit == SubmitStream && g.strategy.Streams == 1
	if err := cmp.Or(cmp.Or(errs[:]...), e.createLanes(), e.chooseWait(), e.stamps.create(g.context, g.strategy)); err != nil {
		return nil, err
	}
	if g.strategy.Submit == SubmitGraph {
		return e, e.captureGraphs()
	}
	return e, nil
}

func (e *launchEngine) createLanes() (err error) {
	if e.strategy.Streams > 1 {
		e.forked, err = e.context.NewEvent()
	}
	for err == nil && len(e.lanes) < e.strategy.Streams {
		var l lane
		if l.stream, err = e.context.NewStream(); err == nil {
			l.joined, err = e.context.NewEvent()
		}
		e.lanes = append(e.lanes, l)
	}
	return err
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
	e.describe(in, f.Stamped)
	input := e.stage(in)
	f.Host.Staged = mono.Now()
	var m marks
	if f.Stamped {
		m = e.stamps.marks
	}
	// After a failure the later calls are still made, which is harmless; the first error counts.
	if err := cmp.Or(e.stream.Record(m.start), e.submit(input, len(in.Events), m), e.stream.Record(m.end), e.stream.Record(e.done)); err != nil {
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
	perLane := ceilDiv(min(max(ceilDiv(count, kernels.Threads), 1), e.maxBlocks), len(e.lanes))
	blocks := perLane * len(e.lanes)
	chunk := chunkFor(count, blocks)
	e.job.blocks = uint32(blocks)
	e.job.chunk = uint32(chunk)

	var err error
	from := 0
	for i, l := range e.lanes {
		if i > 0 {
			err = cmp.Or(err, l.stream.Await(e.forked))
		}
		if to := e.lead + min((i+1)*perLane*chunk, count)*eventSize; e.strategy.copiesIn() {
			err = cmp.Or(err, l.stream.CopyIn(e.input.From(from), input[from:to]))
			from = to
		}
		if i == 0 {
			err = cmp.Or(err, l.stream.Record(m.copiedIn), l.stream.Record(e.forked))
		}
		e.job.firstBlock = uint32(i * perLane)
		err = cmp.Or(err, l.stream.Launch(e.surfaceKernel, perLane, kernels.Threads), l.stream.Record(l.joined))
	}
	for _, l := range e.lanes[1:] {
		err = cmp.Or(err, e.stream.Await(l.joined))
	}
	e.job.firstBlock = 0
	if e.job.withFlow != 0 {
		err = cmp.Or(err, e.stream.Launch(e.flowKernel, blocks, kernels.Threads))
	}
	if e.strategy.copiesOut() {
		err = cmp.Or(err, e.stream.Record(m.computed), e.stream.CopyOut(e.received, e.result))
	}
	return err
}

func (e *launchEngine) tend() error {
	e.reclaimStaging()
	return nil
}

func (e *launchEngine) rest() error { return nil }
