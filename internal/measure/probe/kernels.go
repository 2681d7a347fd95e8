package probe

import (
	"fmt"
	"time"
	"unsafe"

	"jetlag/cudaops"
	"jetlag/internal/record"
	"jetlag/internal/sys/kernels"
	"jetlag/pipeline"
)

// This file has the sections that time kernels.

const (
	kiB = 1 << 10
	miB = 1 << 20
)

// A scanner launches the kernel that reads memory and times itself.
type scanner struct {
	stream    *cudaops.Stream
	kernel    *cudaops.Kernel
	parameter kernels.Scan
	out       cudaops.Buffer
	received  []byte
}

func (v *visit) scanner() *scanner {
	size := int(unsafe.Sizeof(kernels.ScanOut{}))
	s := &scanner{stream: v.stream, out: v.buffer(size), received: make([]byte, size)}
	s.parameter.Out = s.out.Pointer()
	s.kernel = v.kernel("scan", &s.parameter)
	return s
}

func (s *scanner) launch(data cudaops.Buffer, size, blocks int) error {
	s.parameter.Data = data.Pointer()
	s.parameter.Words = uint32(size / 8)
	return s.stream.Launch(s.kernel, blocks, kernels.Threads)
}

func (s *scanner) launchTwice(data cudaops.Buffer, size, blocks int) error {
	if err := s.launch(data, size, blocks); err != nil {
		return err
	}
	return s.launch(data, size, blocks)
}

// result fetches what the last launch measured.
func (s *scanner) result() (*kernels.ScanOut, error) {
	if err := s.stream.CopyOut(s.received, s.out); err != nil {
		return nil, err
	}
	if err := s.stream.Synchronize(); err != nil {
		return nil, err
	}
	return kernels.View[kernels.ScanOut](s.received), nil
}

// emptyTrials launch an empty kernel, and wait for it in each way.
func emptyTrials() (trials []*trial) {
	for _, s := range pipeline.Strategies() {
		if s.Memory != pipeline.Pinned || s.Submit != pipeline.SubmitStream {
			continue
		}
		strategy := &record.Strategy{Wait: string(s.Wait), Sched: string(s.Sched)}
		trials = append(trials, &trial{
			Case:  record.Case{Name: fmt.Sprintf("%s, %s", s.Wait, s.Sched), Strategy: strategy},
			sched: s.Sched, samples: 60, perVisit: 6,
			run: func(v *visit) error { return v.measure(emptyStep(v, s)) },
		})
	}
	return trials
}

func emptyStep(v *visit, strategy pipeline.Strategy) step {
	var idle kernels.Idle
	var done *cudaops.Event
	kernel := v.kernel("idle", &idle)
	s := step{stampEvery: min(6, v.samples), submit: func() error {
		idle.Value++
		if err := v.stream.Launch(kernel, 1, 1); err != nil {
			return err
		}
		return v.stream.Record(done)
	}}
	switch strategy.Wait {
	case pipeline.WaitDevice:
		s.wait = v.scope.Synchronize
	case pipeline.WaitEvent:
		done = create(v, v.scope.NewEvent)
		s.wait = done.Synchronize
	case pipeline.WaitFlag:
		flag, buffer := v.mapped(4)
		idle.Flag = buffer.Pointer()
		poller := kernels.Poller{Yield: strategy.Sched == pipeline.Yield}
		s.wait = func() error { return poller.Flag(v.stream, kernels.View[uint32](flag), idle.Value) }
	}
	return s
}

// cachedSize is an amount of memory that stays in the GPU's cache.
func (p *Probe) cachedSize() int { return min(max(p.device.CacheBytes/4, 16*kiB), 128*kiB) &^ 255 }

// idleTrials do the same work after ever longer gaps. The last outlasts a Jetson's rail-gating delay of 500 ms.
func (p *Probe) idleTrials() (trials []*trial) {
	for _, c := range []struct {
		gap     time.Duration
		samples int
	}{{0, 40}, {time.Millisecond, 40}, {5 * time.Millisecond, 20}, {33 * time.Millisecond, 4}, {LongestPause, 2}} {
		name := fmt.Sprintf("after %d ms", c.gap.Milliseconds())
		trials = append(trials, &trial{
			Case:    record.Case{Name: name, GapUS: record.Microseconds(c.gap)},
			samples: c.samples, perVisit: 4,
			run: func(v *visit) error {
				scan := v.scanner()
				data := v.buffer(p.cachedSize())
				submit := func() error { return scan.launch(data, p.cachedSize(), 1) }
				return v.measure(step{gap: &c.gap, stampEvery: 2, scan: scan, submit: submit})
			},
		})
	}
	return trials
}

// launchTrials do two jobs in two ways each: with the fewest calls, and with more.
func launchTrials() []*trial {
	const size = 2 * miB
	const parts = 4
	way := func(group, name string, prepare func(v *visit, scan *scanner, blocks int) func() error) *trial {
		c := record.Case{Name: name, Group: group, Bytes: size}
		return &trial{Case: c, samples: 40, perVisit: 8, run: func(v *visit) error {
			return v.measure(step{submit: prepare(v, v.scanner(), 8*max(v.device.Multiprocessors, 1))})
		}}
	}
	const onDevice = "read 2 MB"
	const onHost = "read 2 MB of host memory twice"
	return []*trial{
		way(onDevice, "one launch of one block", func(v *visit, scan *scanner, _ int) func() error {
			data := v.buffer(size)
			return func() error { return scan.launch(data, size, 1) }
		}),
		way(onDevice, "four launches of full grids", func(v *visit, scan *scanner, blocks int) func() error {
			data := v.buffer(size)
			return func() error {
				for part := range parts {
					if err := scan.launch(data.From(part*size/parts), size/parts, blocks); err != nil {
						return err
					}
				}
				return nil
			}
		}),
		way(onHost, "two kernels on mapped memory", func(v *visit, scan *scanner, blocks int) func() error {
			_, data := v.mapped(size)
			return func() error { return scan.launchTwice(data, size, blocks) }
		}),
		way(onHost, "a copy, then two kernels", func(v *visit, scan *scanner, blocks int) func() error {
			host := v.pinned(size)
			data := v.buffer(size)
			return func() error {
				if err := v.stream.CopyIn(data, host); err != nil {
					return err
				}
				return scan.launchTwice(data, size, blocks)
			}
		}),
	}
}

// steadyTrials time one kernel, alone and in a graph, on memory that is in the cache and that is not.
func (p *Probe) steadyTrials() []*trial {
	const graphLaunches = 16
	size := p.cachedSize()
	return []*trial{
		steadyTrial("alone, warm cache", size, 1, 0),
		steadyTrial("alone, cold cache", size, 1, p.device.CacheBytes),
		steadyTrial("in a graph, warm cache", size, graphLaunches, 0),
		steadyTrial("in a graph, cold cache", size, graphLaunches, p.device.CacheBytes),
		steadyTrial("long, alone", 16*size, 1, 0),
		queuedTrial(16 * size),
	}
}

// queuedTrial keeps the GPU busy while the kernel is enqueued, so that its span has no wait for the launch.
func queuedTrial(size int) *trial {
	const busy = 300 * time.Microsecond
	c := record.Case{Name: "long, behind another", Bytes: int64(size), HoldUS: record.Microseconds(busy)}
	return &trial{Case: c, samples: 40, perVisit: 20, run: func(v *visit) error {
		scan := v.scanner()
		data := v.buffer(size)
		hold := v.hold(busy)
		return v.measure(step{
			stampEvery: 2, scan: scan,
			before: func() error { return hold(v.stream) },
			submit: func() error { return scan.launch(data, size, 1) },
		})
	}}
}

// steadyTrial reads so many bytes in each launch. To miss a cache, it rotates through twice the cache's size.
func steadyTrial(name string, size, launches, cache int) *trial {
	c := record.Case{Name: name, Bytes: int64(size)}
	if launches > 1 {
		c.Launches = launches
	}
	return &trial{Case: c, samples: 40, perVisit: 20, run: func(v *visit) error {
		pieces := 1
		if cache > 0 {
			pieces = max(2*cache/size, 2*launches)
		}
		scan := v.scanner()
		pool := v.buffer(pieces * size)
		next := 0
		s := step{stampEvery: 2, scan: scan, submit: func() error {
			for range launches {
				if err := scan.launch(pool.From(next*size), size, 1); err != nil {
					return err
				}
				next = (next + 1) % pieces
			}
			return nil
		}}
		if launches == 1 {
			return v.measure(s)
		}
		// A graph's addresses are fixed, so rotating takes a graph for each stretch of the pool.
		graphs := make([]*cudaops.Graph, max(min(pieces/launches, 1+v.samples), 1))
		for i := range graphs {
			graphs[i] = create(v, func() (*cudaops.Graph, error) { return v.stream.Capture(s.submit) })
			v.setUp(func() error { return v.stream.LaunchGraph(graphs[i]) }) // the first launch uploads it
		}
		v.setUp(func() error { return v.stream.Zero(pool) }) // this leaves only the pool's end in the cache
		turn := -1
		s.submit = func() error {
			turn++
			return v.stream.LaunchGraph(graphs[turn%len(graphs)])
		}
		return v.measure(s)
	}}
}
