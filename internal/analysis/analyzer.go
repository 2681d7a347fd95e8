package analysis

import (
	"fmt"
	"slices"
	"time"

	"jetlag/internal/record"
)

// maxStampPairs is plenty for a median, and bounds memory.
const maxStampPairs = 4096

// Analyzer takes the batches of one run, in order. The zero value is ready.
type Analyzer struct {
	manifest *record.Manifest
	tally    record.Tally
	end      *record.End
	unit     time.Duration

	batches, nextSeq uint64

	frames, events, excess, misses, starved int64
	missRun, longestMissRun                 int64
	previous                                record.Frame

	latency, warmup latencies
	histogram       histogram
	worst           worstFrames
	bursts          bursts
	stampCosts      []time.Duration
}

// Add takes the next batch.
func (a *Analyzer) Add(b *record.Batch) {
	a.batches, a.nextSeq = a.batches+1, b.Seq+1
	if b.Manifest != nil {
		a.manifest = b.Manifest
	}
	if b.Tally != nil {
		a.tally = *b.Tally
	}
	if b.End != nil {
		a.end = b.End
	}
	if b.Frames == nil {
		return
	}
	a.unit = time.Duration(b.Frames.UnitNS)
	for f := range b.Frames.All() {
		if figures := f.Figures(); f.Warmup {
			a.warmup.add(&figures)
		} else {
			a.addFrame(f, &figures)
		}
	}
}

func (a *Analyzer) addFrame(f *record.Frame, figures *[record.FigureCount]time.Duration) {
	follows := a.frames > 0 && f.Index == a.previous.Index+1
	a.frames++
	a.events += f.Events
	a.excess += f.Excess
	a.latency.add(figures)
	a.histogram.add(figures[record.EndToEnd])
	a.worst.add(f, follows, &a.previous)

	if !follows || !f.Has(record.Miss) {
		a.missRun = 0
	}
	if f.Has(record.Miss) {
		a.misses++
		a.missRun++
		a.longestMissRun = max(a.longestMissRun, a.missRun)
		a.bursts.add(f.Index, 1)
	}
	if f.Has(record.Starved) {
		a.starved++
	}
	if follows && f.Has(record.Stamped) && !a.previous.Has(record.Stamped) && len(a.stampCosts) < maxStampPairs {
		a.stampCosts = append(a.stampCosts, f.Work-a.previous.Work)
	}
	a.previous = *f
}

// Summary returns the figures so far.
func (a *Analyzer) Summary() *Summary {
	s := &Summary{
		Manifest: a.manifest,
		Frames:   a.frames, Events: a.events, Misses: a.misses, LongestMissRun: a.longestMissRun,
		Starved: a.starved, ExcessEvents: a.excess,
		Checked: a.tally.Checked, Wrong: a.tally.Wrong, FirstWrong: a.tally.FirstWrong,
		Latency: a.latency.percentiles(a.unit), Histogram: a.histogram.bins(), Worst: a.worst.list(),
		bursts: a.bursts,
	}
	if warmup := a.warmup.percentiles(a.unit); len(warmup) > 0 {
		s.Warmup = &Warmup{warmup[record.EndToEnd.String()].Count, warmup}
	}
	const fewestPairs = 5
	if len(a.stampCosts) >= fewestPairs {
		slices.Sort(a.stampCosts)
		s.StampCost = new(record.Microseconds(a.stampCosts[len(a.stampCosts)/2]))
	}
	served := a.tally.Served
	if a.frames > 0 {
		served = max(served, a.previous.Index+1)
	}
	s.Lost = max(served-a.frames, 0)
	if a.end != nil {
		s.Interrupted, s.Cost = a.end.Interrupted, a.end.Cost
		a.addUnserved(s, served)
	}
	s.Problems = a.problems(s)
	s.Complete = len(s.Problems) == 0
	return s
}

func (a *Analyzer) addUnserved(s *Summary, served int64) {
	if s.Unserved = max(a.end.Unserved, 0); s.Unserved == 0 {
		return
	}
	s.Frames += s.Unserved
	s.Misses += s.Unserved
	s.bursts.add(served, s.Unserved)
	run := s.Unserved
	if served == a.previous.Index+1 {
		run += a.missRun
	}
	s.LongestMissRun = max(s.LongestMissRun, run)
}

func (a *Analyzer) problems(s *Summary) (problems []string) {
	switch {
	case a.end == nil:
		problems = append(problems, "the file has no end mark: the run was killed, ran out of disk or is still going, or the file was cut")
	case a.end.Error != "":
		problems = append(problems, "the run failed: "+a.end.Error)
	}
	if a.nextSeq > a.batches {
		problems = append(problems, fmt.Sprintf("damaged or missing batches: %d", a.nextSeq-a.batches))
	}
	if s.Lost > 0 {
		problems = append(problems, fmt.Sprintf("frames whose samples were lost: %d", s.Lost))
	}
	return problems
}
