package probe

import (
	"fmt"
	"time"

	"jetlag/cudaops"
	"jetlag/internal/record"
	"jetlag/pipeline"
)

// This file has the sections that time copies.

// blockingKernelTime is long against any board's cost of a call, so a call that waits for such a kernel stands out.
const blockingKernelTime = 2 * time.Millisecond

type copySize struct {
	bytes   int
	name    string
	samples int
}

var copySizes = []copySize{
	{64, "64 B", 12},
	{4 * kiB, "4 KB", 12},
	{64 * kiB, "64 KB", 12},
	{miB, "1 MB", 12},
	{8 * miB, "8 MB", 4},
	{64 * miB, "64 MB", 2},
}

// copyTrials copy each size in each way, and then allocate each size of pinned memory.
func copyTrials() (trials []*trial) {
	for _, direction := range []string{"in", "out"} {
		for _, memory := range []pipeline.Memory{pipeline.Pageable, pipeline.Pinned} {
			for _, size := range copySizes {
				trials = append(trials, trialsOfCopy(direction, memory, size)...)
			}
		}
	}
	for _, size := range copySizes {
		c := record.Case{Name: "pin " + size.name, Role: record.RolePin, Bytes: int64(size.bytes)}
		run := func(v *visit) error { return v.measure(pinStep(v, size.bytes)) }
		trials = append(trials, &trial{Case: c, samples: 2, run: run})
	}
	return trials
}

// trialsOfCopy time one copy alone, and behind a kernel.
func trialsOfCopy(direction string, memory pipeline.Memory, size copySize) []*trial {
	name := fmt.Sprintf("%s, %s, %s", direction, memory, size.name)
	c := record.Case{
		Name:     name,
		Group:    name,
		Role:     record.RoleCopy,
		Bytes:    int64(size.bytes),
		Strategy: &record.Strategy{Memory: string(memory)},
	}
	alone := &trial{Case: c, samples: size.samples, perVisit: 4, run: func(v *visit) error {
		return v.measure(step{stampEvery: 2, submit: v.copier(direction, memory, size.bytes)})
	}}

	c.Name = name + ", behind a kernel"
	c.Role = record.RoleBehind
	c.HoldUS = record.Microseconds(blockingKernelTime)
	behind := &trial{Case: c, samples: 1, run: func(v *visit) error {
		hold := v.hold(blockingKernelTime)
		return v.measure(step{
			before: func() error { return hold(v.stream) },
			submit: v.copier(direction, memory, size.bytes),
		})
	}}
	return []*trial{alone, behind}
}

// copier sets up a copy, and returns a function that enqueues it.
func (v *visit) copier(direction string, memory pipeline.Memory, size int) func() error {
	var host []byte
	if memory == pipeline.Pinned {
		host = v.pinned(size)
	} else {
		if v.pageable == nil { // once, because the worker has no garbage collector
			v.pageable = make([]byte, copySizes[len(copySizes)-1].bytes)
		}
		host = v.pageable[:size]
		for i := 0; i < size; i += 4096 {
			host[i] = 1 // untouched pages would all be the kernel's one page of zeros
		}
	}
	device := v.buffer(size)
	if direction == "in" {
		return func() error { return v.stream.CopyIn(device, host) }
	}
	return func() error { return v.stream.CopyOut(host, device) }
}

// pinStep times allocating pinned memory as the submit, and freeing it as the wait.
func pinStep(v *visit, size int) step {
	if v.samples == 0 {
		v.pinned(size) // find out whether it fits
	}
	var scope *cudaops.Context
	return step{
		before: func() (err error) {
			scope, err = v.scope.Scope()
			return err
		},
		submit: func() error {
			_, err := scope.AllocPinned(size)
			return err
		},
		wait: func() error { return scope.Close() },
	}
}

// A piece enqueues some work on a stream.
type piece = func(*cudaops.Stream) error

// overlapTrials run two pieces of work on one stream and on two, and each alone.
func overlapTrials() []*trial {
	kernel := func(v *visit) piece { return v.hold(400 * time.Microsecond) }
	copyIn := func(v *visit) piece {
		host := v.pinned(8 * miB)
		device := v.buffer(8 * miB)
		return func(s *cudaops.Stream) error { return s.CopyIn(device, host) }
	}
	trials := []*trial{
		overlapTrial("", record.RoleAlone, "a kernel alone", kernel),
		overlapTrial("a kernel and a copy", record.RoleAlone, "a copy of 8 MB alone", copyIn),
	}
	for _, role := range []string{record.RoleOneStream, record.RoleTwoStreams} {
		trials = append(trials,
			overlapTrial("a kernel and a copy", role, "a kernel and a copy, "+role, kernel, copyIn),
			overlapTrial("two kernels", role, "two kernels, "+role, kernel, kernel))
	}
	return trials
}

// overlapTrial enqueues one or two pieces, each made by one of the functions, and waits for the whole GPU.
func overlapTrial(group, role, name string, preparers ...func(*visit) piece) *trial {
	c := record.Case{Name: name, Group: group, Role: role}
	return &trial{Case: c, samples: 12, perVisit: 4, run: func(v *visit) error {
		streams := [2]*cudaops.Stream{v.stream, v.stream}
		if role == record.RoleTwoStreams {
			streams[1] = create(v, v.scope.NewStream)
		}
		var pieces []piece
		for _, prepare := range preparers {
			pieces = append(pieces, prepare(v))
		}
		return v.measure(step{wait: v.scope.Synchronize, submit: func() error {
			for i, enqueue := range pieces {
				if err := enqueue(streams[i]); err != nil {
					return err
				}
			}
			return nil
		}})
	}}
}
