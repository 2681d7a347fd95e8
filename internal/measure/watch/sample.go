package watch

import (
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/record"
)

// sampleOf returns a frame in the run file's terms, but for its series and its place in that.
func sampleOf(f *cut.Frame, budget time.Duration) record.Frame {
	late := max(f.Late, 0)
	s := record.Frame{
		Due:     f.Start - late,
		Wake:    late,
		Work:    f.Length(),
		Launch:  f.Launch,
		Copy:    f.Copy,
		Alloc:   f.Alloc,
		Wait:    f.Wait,
		Missing: f.Missing,
	}
	s.SetDevice(f.Device)
	if budget > 0 && s.Latency() > budget {
		s.Flags |= record.Miss
	}
	if budget > 0 && s.Work > budget {
		s.Flags |= record.Slow
	}
	if f.Unsplit {
		s.Flags |= record.Unsplit
	}
	addCalls(&s, f)
	return s
}

// addCalls keeps what the diagnosis needs of a frame's single calls.
func addCalls(sample *record.Frame, f *cut.Frame) {
	var implicit time.Duration
	for i := range f.Calls {
		c := &f.Calls[i]
		if c.Kind == calls.Copy && c.Has(calls.ToDevice) {
			sample.Bytes += c.Bytes
		}
		mayBlock := c.Kind == calls.Copy || c.Kind == calls.Memset || c.Kind == calls.Alloc || c.Kind == calls.Free
		if c.Kind == calls.SyncDevice || mayBlock && (!c.Has(calls.Async) || c.Has(calls.Pageable)) {
			implicit += c.End - c.Start
		}
	}
	if 3*implicit > f.Length() {
		sample.Flags |= record.ImplicitSync
	}
}

func example(f *cut.Frame, origin time.Duration, typical bool) record.Example {
	e := record.Example{
		Typical: typical,
		Frame:   f.Index,
		StartUS: record.Microseconds(f.Start - origin),
		WorkUS:  record.Microseconds(f.Length()),
		Calls:   make([]record.Call, len(f.Calls)),
		Omitted: f.Omitted,
	}
	for i, c := range f.Calls {
		e.Calls[i] = record.Call{
			API:    c.API,
			Name:   c.Name,
			AtUS:   record.Microseconds(c.Start - f.Start),
			TookUS: record.Microseconds(c.End - c.Start),
			Bytes:  c.Bytes,
		}
		if c.Device >= 0 {
			e.Calls[i].DeviceUS = new(record.Microseconds(c.Device))
		}
	}
	return e
}
