package watch

import (
	"time"

	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/record"
)

// fillSample puts a frame into the run file's terms, but for its series and its place in that.
func fillSample(s *record.Frame, f *cut.Frame, budget time.Duration) {
	*s = record.Frame{
		Due:       f.Start - f.Late,
		Wake:      f.Late,
		Work:      f.Length(),
		Launch:    f.Launch,
		Copy:      f.Copy,
		Alloc:     f.Alloc,
		Wait:      f.Wait,
		Missing:   f.Missing,
		Bytes:     f.Uploaded,
		Blocked:   f.Blocked,
		BlockedOn: f.BlockedOn,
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
	if 3*f.ImplicitSync > f.Length() {
		s.Flags |= record.ImplicitSync
	}
	if f.SyncCost >= 0 {
		s.Flags |= record.Timed
		s.SyncCost = f.SyncCost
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
