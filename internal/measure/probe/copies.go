package probe

import (
	"cmp"
	"fmt"
	"time"

	"jetlag/cudaops"
	"jetlag/internal/record"
	"jetlag/pipeline"
)

// This file has the sections that time copies.

// blocker is long against any board's cost of a call, so a call that waits for it stands out.
const blocker = 2 * time.Millisecond

var copySizes = []struct {
	bytes   int
	name    string
	samples int
}{{64, "64 B", 12}, {4 * kiB, "4 KB", 12}, {64 * kiB, "64 KB", 12}, {miB, "1 MB", 12}, {8 * miB, "8 MB", 4}, {64 * miB, "64 MB", 2}}

func (p *Probe) copyTrials() (trials []*trial) {
	for _, direction := range []string{"in", "out"} {
		for _, memory := range []pipeline.Memory{pipeline.Pageable, pipeline.Pinned} {
			for _, size := range copySizes {
				name := fmt.Sprintf("%s, %s, %s", direction, memory, size.name)
				c := record.Case{Name: name, Group: name, Role: record.RoleCopy, Bytes: int64(size.bytes), Strategy: &record.Strategy{Memory: string(memory)}}
				trials = append(trials, &trial{Case: c, samples: size.samples, perVisit: 4, run: func(v *visit) error {
					return v.measure(step{stampEvery: 2, submit: v.copier(direction, memory, size.bytes)})
				}})

				c.Name = name + ", behind a kernel"
				c.Role = record.RoleBehind
				c.HoldUS = record.Microseconds(blocker)
				trials = append(trials, &trial{Case: c, samples: 1, run: func(v *visit) error {
					hold := v.hold(blocker)
					return v.measure(step{before: func() error { return hold(v.stream) }, submit: v.copier(direction, memory, size.bytes)})
				}})
			}
		}
	}
	for _, size := range copySizes {
		c := record.Case{Name: "pin " + size.name, Role: record.RolePin, Bytes: int64(size.bytes)}
		trials = append(trials, &trial{Case: c, samples: 2, run: func(v *visit) error { return v.measure(pinStep(v, size.bytes)) }})
	}
	return trials
}

func (v *visit) copier(direction string, memory pipeline.Memory, size int) func() error {
	var host []byte
	if memory == pipeline.Pinned {
		host = v.pinned(size)
	} else {
		if v.pageable == nil { // once, because the worker has no collector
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

// overlapTrials run two pieces of work on one stream and on two, and each alone.
func overlapTrials() (trials []*trial) {
	type piece = func(*cudaops.Stream) error
	kernel := func(v *visit) piece { return v.hold(400 * time.Microsecond) }
	copyIn := func(v *visit) piece {
		host := v.pinned(8 * miB)
		device := v.buffer(8 * miB)
		return func(s *cudaops.Stream) error { return s.CopyIn(device, host) }
	}
	add := func(group, role, name string, pieces ...func(*visit) piece) {
		trials = append(trials, &trial{Case: record.Case{Name: name, Group: group, Role: role}, samples: 12, perVisit: 4, run: func(v *visit) error {
			streams := [2]*cudaops.Stream{v.stream, v.stream}
			if role == record.RoleTwoStreams {
				streams[1] = keep(v, v.scope.NewStream)
			}
			var enqueue []piece
			for _, prepare := range pieces {
				enqueue = append(enqueue, prepare(v))
			}
			return v.measure(step{wait: v.scope.Synchronize, submit: func() (err error) {
				for i, piece := range enqueue {
					err = cmp.Or(err, piece(streams[i]))
				}
				return err
			}})
		}})
	}
	add("", record.RoleAlone, "a kernel alone", kernel)
	add("a kernel and a copy", record.RoleAlone, "a copy of 8 MB alone", copyIn)
	for _, role := range []string{record.RoleOneStream, record.RoleTwoStreams} {
		add("a kernel and a copy", role, "a kernel and a copy, "+role, kernel, copyIn)
		add("two kernels", role, "two kernels, "+role, kernel, kernel)
	}
	return trials
}
