package watch

import (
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
	sample record.Frame // of its latest frame

	measured, warmups   int64         // frames
	pid                 int           // of its latest measured frame
	slowest             time.Duration // of its measured frames
	measuredFrom        time.Duration // frames that begin earlier are warm-up
	passed              bool          // its latest frame began after the recording's end
	lastStart, interval time.Duration // from frame to frame, of late

	findings    findings.Counters
	examples    findings.Examples
	newExamples bool
	examplesAt  time.Duration
	describeAt  time.Duration
	silence     silence
	described   record.Series // as last written, without findings and examples
}

// id is the series' number in the run file.
func (s *series) id() int { return s.source.ID + 1 }

// take numbers a frame, and returns it as a sample. Its due time stays on the monotonic clock.
// The sample is valid until the next call.
func (s *series) take(f *cut.Frame, budget time.Duration) *record.Frame {
	sample := &s.sample
	fillSample(sample, f, budget)
	sample.Series = s.id()
	// A process that was at work already may have come in the middle of a frame.
	mayBePartial := s.lastStart < f.Pipeline.Process.JoinedAt && s.measured == 0
	sample.Warmup = f.StartUp || f.Start < s.measuredFrom || mayBePartial
	if s.lastStart > 0 {
		s.interval += (f.Start - s.lastStart - s.interval) / 4
	}
	s.lastStart = f.Start
	if sample.Warmup {
		sample.Index = s.warmups
		s.warmups++
		return sample
	}
	sample.Index = s.measured
	s.measured++
	s.slowest = max(s.slowest, f.Length())
	if s.pid != 0 && s.pid != s.source.Process.PID {
		sample.Flags |= record.Restarted
	}
	s.pid = s.source.Process.PID
	f.Index = sample.Index
	s.findings.Add(f)
	if s.examples.Add(f) {
		s.newExamples = true
	}
	return sample
}

// hasHung allows a frame that has no budget some times as long as the series' slowest.
func (s *series) hasHung(now time.Duration) bool {
	const longestUnjudged = 5 * time.Second
	if s.source.StuckSince == 0 {
		return false
	}
	allowed := longestUnjudged
	if s.measured > 0 {
		allowed = min(allowed, 3*s.slowest)
	}
	return s.source.Budget > 0 || now-s.source.StuckSince > allowed
}

// isOutdated reports whether the series has changed since its last description in a way that a reader must know at
// once.
func (s *series) isOutdated() bool {
	source := s.source
	d := &s.described
	return source.Name != d.Name || source.OtherRate != d.OtherRate || source.Sleeps != d.Sleeps ||
		(source.Period > 0) != (d.PeriodUS > 0)
}

func (s *series) describe() *record.Series {
	source := s.source
	s.described = record.Series{
		ID:        s.id(),
		Name:      source.Name,
		Owner:     source.Owner,
		BudgetUS:  record.Microseconds(source.Budget),
		PID:       source.Process.PID,
		TID:       source.TID,
		Cut:       source.How,
		CUDA:      source.Process.CUDA,
		PeriodUS:  record.Microseconds(source.Period.Round(time.Microsecond)),
		Sleeps:    source.Sleeps,
		OtherRate: source.OtherRate,
	}
	d := new(s.described)
	d.SlowestLateUS = record.Microseconds(source.SlowestLate)
	d.SlowestHandedOnUS = record.Microseconds(source.Upstream.Slowest)
	d.SlowestWithReplyUS = record.Microseconds(source.Asking.Slowest)
	d.SlowestUsedElsewhereUS = record.Microseconds(source.Downstream.Slowest)
	if source.Downstream.Added > source.Downstream.Own/10 {
		d.Notes = append(d.Notes, "work may go on with its results, on another thread or after a sleep")
	}
	if source.Unawaited {
		d.Notes = append(d.Notes, "nothing waits for its GPU work, so its frames end when the GPU does")
	}
	for _, f := range s.findings.Findings(source.Process.CUDA) {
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
	return d
}

// changedExamples returns the slowest frames and a typical one, or none if they are as it last returned them.
func (s *series) changedExamples(origin time.Duration) []record.Example {
	if !s.newExamples {
		return nil
	}
	s.newExamples = false
	var examples []record.Example
	for _, f := range s.examples.Worst() {
		examples = append(examples, example(&f, origin, false))
	}
	if f, ok := s.examples.Typical(); ok {
		examples = append(examples, example(&f, origin, true))
	}
	return examples
}
