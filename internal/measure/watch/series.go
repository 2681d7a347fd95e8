package watch

import (
	"fmt"
	"math"
	"time"

	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/measure/watch/findings"
	"jetlag/internal/record"
)

// A series is the frames of one of the program's loops, as far as a recording has them.
type series struct {
	source *cut.Pipeline
	track  *recorder.Track

	measured, warmups int64         // frames
	measuredFrom      time.Duration // frames that begin earlier are warm-up
	passed            bool          // its latest frame began after the recording's end
	lastStart         time.Duration
	onPeriod          bool
	ceased            bool

	findings    findings.Counters
	examples    findings.Examples
	newExamples bool
	describeAt  time.Duration
}

// id is the series' number in the run file.
func (s *series) id() int { return s.source.ID + 1 }

// take numbers a frame, and returns it as a sample. Its due time stays on the monotonic clock.
func (s *series) take(f *cut.Frame, budget time.Duration) record.Frame {
	sample := sampleOf(f, budget)
	sample.Series = s.id()
	sample.Warmup = f.Start < s.measuredFrom
	s.lastStart = f.Start
	s.onPeriod = f.Late >= 0
	if sample.Warmup {
		sample.Index = s.warmups
		s.warmups++
		return sample
	}
	sample.Index = s.measured
	s.measured++
	numbered := *f
	numbered.Index = sample.Index
	s.findings.Add(&numbered)
	if s.examples.Add(&numbered) {
		s.newExamples = true
	}
	return sample
}

func (s *series) describe(origin time.Duration) *record.Series {
	source := s.source
	d := &record.Series{ID: s.id(), Name: source.Name, PID: source.PID, TID: source.TID, Cut: source.How}
	d.Ceased = s.ceased
	if source.OffPeriod > source.Frames/10 {
		d.Notes = append(d.Notes, fmt.Sprintf(
			"%d frames came about every %v and not at the period, so they are not judged late or missing",
			source.OffPeriod, source.Interval.Round(10*time.Microsecond)))
	}
	if source.Shared {
		d.Notes = append(d.Notes, "other threads take turns at its work, and their frames are reported apart")
	}
	if source.Unfinished > 0 {
		d.Notes = append(d.Notes, fmt.Sprintf("frames that began and were not seen to end: %d", source.Unfinished))
	}
	for _, f := range s.findings.Findings() {
		d.Findings = append(d.Findings, record.Finding{
			ID:            f.ID,
			Title:         f.Title,
			Call:          f.Call,
			Kernel:        f.Kernel,
			FramesPercent: math.Round(1e4*f.Share) / 100,
			Calls:         math.Round(100*f.Calls) / 100,
			CostUS:        record.Microseconds(f.Cost),
			CostMeans:     f.CostMeans,
			Change:        f.Change,
		})
	}
	if !s.newExamples {
		return d
	}
	s.newExamples = false
	for _, f := range s.examples.Worst() {
		d.Examples = append(d.Examples, example(&f, origin, false))
	}
	if f, ok := s.examples.Typical(); ok {
		d.Examples = append(d.Examples, example(&f, origin, true))
	}
	return d
}
