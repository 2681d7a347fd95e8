package analysis

import (
	"slices"
	"time"

	"jetlag/internal/record"
)

// maxStampPairs is plenty for a median, and bounds memory.
const maxStampPairs = 4096

// Analyzer takes the batches of one run, in order. The zero value is ready.
type Analyzer struct {
	Ledger
	unit time.Duration

	frames, events, excess, misses, starved int64
	missRun, longestMissRun                 int64
	firstDue                                time.Duration
	previous                                record.Frame

	latency, warmup latencies
	histogram       histogram
	worst           worstFrames
	bursts, charged bursts
	behindInput     bool // the backlog began with a starved frame, or has had one
	stampCosts      []time.Duration
}

// Add takes the next batch.
func (a *Analyzer) Add(b *record.Batch) {
	if a.Ledger.Add(b); b.Frames == nil || b.Frames.Case > 0 {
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
	if a.frames++; a.frames == 1 {
		a.firstDue = f.Due
	}
	a.events += f.Events
	a.excess += f.Excess
	a.latency.add(figures)
	a.histogram.add(figures[record.EndToEnd])
	a.worst.add(f, follows, &a.previous)

	if !follows || !f.Has(record.Miss) {
		a.missRun = 0
	}
	a.behindInput = f.Has(record.Starved) || a.behindInput && f.Has(record.Miss)
	if f.Has(record.Miss) {
		if !a.behindInput {
			a.charged.add(f.Index, 1)
		}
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
		Manifest: a.Manifest,
		Frames:   a.frames, Events: a.events, Misses: a.misses, LongestMissRun: a.longestMissRun,
		Starved: a.starved, ExcessEvents: a.excess,
		Latency: a.latency.percentiles(a.unit), Histogram: a.histogram.bins(), Worst: a.worst.list(),
		Conditions: a.Conditions(), Span: record.Microseconds(a.previous.Due + endToEnd(&a.previous) - a.firstDue),
		bursts: a.bursts, charged: a.charged,
	}
	if warmup := a.warmup.percentiles(a.unit); len(warmup) > 0 {
		s.Warmup = &Warmup{warmup[record.EndToEnd.String()].Count, warmup}
	}
	const fewestPairs = 5
	if len(a.stampCosts) >= fewestPairs {
		slices.Sort(a.stampCosts)
		s.StampCost = new(record.Microseconds(a.stampCosts[len(a.stampCosts)/2]))
	}
	served := a.Tally.Served
	if a.frames > 0 {
		served = max(served, a.previous.Index+1)
	}
	s.Integrity = a.Integrity(served - a.frames)
	if a.End != nil {
		s.Cost = a.End.Cost
		a.addUnserved(s, served)
	}
	return s
}

func (a *Analyzer) addUnserved(s *Summary, served int64) {
	if s.Unserved = max(a.End.Unserved, 0); s.Unserved == 0 {
		return
	}
	s.Frames += s.Unserved
	s.Misses += s.Unserved
	s.bursts.add(served, s.Unserved)
	if a.End.Starved {
		s.Starved += s.Unserved
	} else if !a.behindInput {
		s.charged.add(served, s.Unserved)
	}
	run := s.Unserved
	if served == a.previous.Index+1 {
		run += a.missRun
	}
	s.LongestMissRun = max(s.LongestMissRun, run)
}
