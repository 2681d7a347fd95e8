package analysis

import (
	"time"

	"jetlag/internal/analysis/causes"
	"jetlag/internal/record"
)

// Analyzer takes the batches of one run, in order. The zero value is ready.
type Analyzer struct {
	Ledger
	// For a watched program, this has only the distribution of all its pipelines' frames.
	series
	pipelines map[int]*pipeline
	causes    causes.Analyzer
	warmup    latencies
	unit      time.Duration
}

// Add takes the next batch.
func (a *Analyzer) Add(b *record.Batch) {
	if p := b.Series; p != nil && p.ID > 0 && p.ID <= record.MaxSeries {
		a.pipeline(p.ID).describe(p)
	}
	a.causes.Add(b)
	a.Ledger.Add(b)
	if b.Frames == nil || b.Frames.Case > 0 {
		return
	}
	a.unit = time.Duration(b.Frames.UnitNS)
	diagnose := a.causes.Frames(b.Frames.Series)
	for f := range b.Frames.All() {
		if !f.Warmup {
			diagnose(f)
		}
		switch figures := f.Figures(); {
		case f.Warmup:
			a.warmup.add(&figures)
		case f.Series > 0:
			a.pipeline(f.Series).add(f, &figures)
			a.latency.add(&figures)
			a.histogram.add(figures[record.EndToEnd])
		default:
			a.add(f, &figures)
		}
	}
}

// Summary returns the figures so far.
func (a *Analyzer) Summary() *Summary {
	s := a.summary(a.unit)
	s.Kind = a.Kind
	s.Kind = a.Kind
	s.Manifest, s.Conditions, s.Notes = a.Manifest, a.Conditions(), a.notes
	if warmup := a.warmup.percentiles(a.unit); len(warmup) > 0 {
		s.Warmup = &Warmup{warmup[record.EndToEnd.String()].Count, warmup}
	}
	if len(a.pipelines) > 0 || a.Kind == record.WatchRun || a.Manifest.Workload() == record.WatchRun {
		a.addPipelines(s)
	} else {
		a.addEnd(s)
	}
	s.addStanding(a.Standing)
	a.addCauses(s)
	return s
}

func (a *Analyzer) addCauses(s *Summary) {
	summaries := map[int]*Summary{0: s}
	if s.Watched != nil {
		clear(summaries)
		for _, p := range s.Series {
			summaries[p.ID] = p.Summary
		}
	}
	unserved := map[int]int64{}
	for id, own := range summaries {
		unserved[id] = own.Unserved
	}
	all, each := a.causes.Diagnosis(unserved)
	for id, own := range summaries {
		own.Diagnosis = each[id]
		own.Causes = each[id].Causes
	}
	s.Diagnosis = all
	s.Causes = all.Causes
}

func (a *Analyzer) addEnd(s *Summary) {
	served := a.served(a.Tally.Served)
	s.Integrity = a.Integrity(served - a.frames)
	if a.End != nil {
		s.Cost = a.End.Cost
		a.addUnserved(s, served, a.End.Unserved, a.End.Starved)
	}
}
