package watch

import (
	"fmt"
	"math"
	"time"

	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/measure/watch/findings"
	"jetlag/internal/record"
)

// A pipeline is one series of frames, as far as a recording has it.
type pipeline struct {
	source  *cut.Pipeline
	columns *record.Columns
	served  [2]int64 // measured frames, and those of warm-up
	from    time.Duration
	passed  bool // its latest frame began after the recording's end

	lastStart time.Duration
	onPeriod  bool

	ceased bool

	findings    findings.Counters
	examples    findings.Examples
	newExamples bool
	describeAt  time.Duration
}

// take numbers a frame, and returns it as a sample. Its due time stays on the monotonic clock.
func (p *pipeline) take(f *cut.Frame, budget time.Duration) record.Frame {
	late := max(f.Late, 0)
	s := record.Frame{
		Series: p.source.ID + 1, Warmup: f.Start < p.from, Due: f.Start - late, Wake: late, Work: f.Length(),
		Launch: f.Launch, Copy: f.Copy, Alloc: f.Alloc, Wait: f.Wait, Missing: f.Missing,
		Device: f.Device, CopyIn: -1, Kernels: -1, CopyOut: -1, Running: -1,
	}
	label := func(l record.Flags, applies bool) {
		if applies {
			s.Flags |= l
		}
	}
	label(record.Miss, budget > 0 && late+s.Work > budget)
	label(record.Slow, budget > 0 && s.Work > budget)
	label(record.Stamped, f.Device >= 0)
	label(record.Unsplit, f.Unsplit)
	p.lastStart = f.Start
	p.onPeriod = f.Late >= 0
	if s.Warmup {
		s.Index = p.served[1]
		p.served[1]++
		return s
	}
	s.Index = p.served[0]
	p.served[0]++
	numbered := *f
	numbered.Index = s.Index
	p.findings.Add(&numbered)
	p.newExamples = p.examples.Add(&numbered) || p.newExamples
	return s
}

func (p *pipeline) describe(origin time.Duration) *record.Series {
	source := p.source
	d := &record.Series{ID: source.ID + 1, Name: source.Name, PID: source.PID, TID: source.TID, Cut: source.How, Ceased: p.ceased}
	if source.OffPeriod > source.Frames/10 {
		d.Notes = append(d.Notes, fmt.Sprintf("%d frames came about every %v and not at the period, so they are not judged late or missing",
			source.OffPeriod, source.Interval.Round(10*time.Microsecond)))
	}
	if source.Shared {
		d.Notes = append(d.Notes, "other threads take turns at its work, and their frames are reported apart")
	}
	if source.Unfinished > 0 {
		d.Notes = append(d.Notes, fmt.Sprintf("frames that began and were not seen to end: %d", source.Unfinished))
	}
	for _, f := range p.findings.Findings() {
		d.Findings = append(d.Findings, record.Finding{
			ID: f.ID, Title: f.Title, Call: f.Call, Kernel: f.Kernel, CostMeans: f.CostMeans, Change: f.Change,
			FramesPercent: math.Round(1e4*f.Share) / 100, Calls: math.Round(100*f.Calls) / 100, CostUS: record.Microseconds(f.Cost),
		})
	}
	if !p.newExamples {
		return d
	}
	p.newExamples = false
	for _, f := range p.examples.Worst() {
		d.Examples = append(d.Examples, example(&f, origin, false))
	}
	if f, ok := p.examples.Typical(); ok {
		d.Examples = append(d.Examples, example(&f, origin, true))
	}
	return d
}

func example(f *cut.Frame, origin time.Duration, typical bool) record.Example {
	e := record.Example{
		Typical: typical, Frame: f.Index, StartUS: record.Microseconds(f.Start - origin), WorkUS: record.Microseconds(f.Length()),
		Calls: make([]record.Call, len(f.Calls)), Omitted: f.Omitted,
	}
	for i, c := range f.Calls {
		e.Calls[i] = record.Call{
			API: c.API, Name: c.Name, AtUS: record.Microseconds(c.Start - f.Start), TookUS: record.Microseconds(c.End - c.Start), Bytes: c.Bytes,
		}
		if c.Device >= 0 {
			e.Calls[i].DeviceUS = new(record.Microseconds(c.Device))
		}
	}
	return e
}
