package causes

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"jetlag/internal/record"
)

const (
	// patience is how long a frame's evidence and readings may take to follow it in the file.
	patience = 8 * time.Second
	// mostPending bounds memory, should no time pass in a file.
	mostPending = 20_000
)

// Analyzer takes the batches of one run, in order. Its memory does not grow with the run's length. The zero value is ready.
type Analyzer struct {
	manifest record.Manifest
	series   map[int]*series
	readings readings
	worst    worst
}

// A series is the frames of a run, or of one pipeline.
type series struct {
	name      string
	backlog   record.Backlog
	good, all thinned[shape]
	around    thinned[backdrop]
	tally     tally
	spell     spell
	pending   []pending // in order; the last may still gain misses
}

// A pending frame waits for its evidence. It has no misses if it is a sampled good one.
type pending struct {
	record.Suspect
	misses   int64
	peak     time.Duration // the latency of the slowest of them
	evidence *record.Evidence
}

// Add takes the next batch, but for its frames.
func (a *Analyzer) Add(b *record.Batch) {
	if b.Manifest != nil {
		a.manifest = *b.Manifest
	}
	if p := b.Series; p != nil && p.ID > 0 && p.ID <= record.MaxSeries {
		a.seriesOf(p.ID).name = p.Name
	}
	a.readings.add(b.Telemetry)
	for _, e := range b.Evidence {
		if s := a.series[e.Series]; s != nil {
			if at, ok := slices.BinarySearchFunc(s.pending, e.Frame, func(p pending, frame int64) int { return cmp.Compare(p.Index, frame) }); ok {
				s.pending[at].evidence = bounded(e)
			}
		}
	}
	if b.Frames != nil && !b.Frames.Warmup && b.Frames.Case == 0 {
		a.settle(a.seriesOf(b.Frames.Series))
	}
}

// bounded cuts evidence to what a recorder could have written, since thousands are held at once.
func bounded(e record.Evidence) *record.Evidence {
	const mostCounts, mostNames = 64, 3
	short := func(names []string) (kept []string) {
		for _, name := range names[:min(len(names), mostNames)] {
			kept = append(kept, fmt.Sprintf("%.64s", name))
		}
		return kept
	}
	e.Busiest, e.GPUClients = short(e.Busiest), short(e.GPUClients)
	if len(e.Counts) > mostCounts {
		e.Counts = nil
	}
	return &e
}

func (a *Analyzer) seriesOf(pipeline int) *series {
	if a.series == nil {
		a.series = map[int]*series{}
	}
	if a.series[pipeline] == nil {
		a.series[pipeline] = new(series)
	}
	return a.series[pipeline]
}

// Frames returns the function that takes a pipeline's next measured frames. It is apart from Add, so that a batch is unpacked only once.
func (a *Analyzer) Frames(pipeline int) func(*record.Frame) { return a.seriesOf(pipeline).add }

func (s *series) add(f *record.Frame) {
	role := s.backlog.Take(f)
	culprit := &s.backlog.Culprit
	switch role {
	case record.Opens:
		if last := len(s.pending) - 1; last >= 0 && s.pending[last].Index == culprit.Index && s.pending[last].misses == 0 {
			s.pending = s.pending[:last] // it was good itself, and sampled, but made later ones miss
		}
		s.pending = append(s.pending, pending{Suspect: *culprit, misses: 1, peak: max(f.Latency(), culprit.Latency())})
	case record.Follows:
		open := &s.pending[len(s.pending)-1]
		open.misses, open.peak = open.misses+1, max(open.peak, f.Latency())
	case record.Sampled:
		s.pending = append(s.pending, pending{Suspect: *culprit})
	}
	toAll := s.all.wants()
	toGood := !f.Has(record.Miss) && s.good.wants()
	if !toAll && !toGood {
		return
	}
	own := culprit
	if culprit.Index != f.Index {
		own = &record.Suspect{Frame: *f, From: f.Due + f.Wake} // it queued
	}
	if toAll {
		s.all.keep(shapeOf(own))
	}
	if toGood {
		s.good.keep(shapeOf(own))
	}
}

// normal is that of the good frames, unless they are too rare to be typical.
func (s *series) normal(around []backdrop) *normal {
	if s.good.seen >= 3 && 10*s.good.seen >= s.all.seen {
		return normalOf(s.good.kept, s.all.kept, around)
	}
	return normalOf(s.all.kept, s.all.kept, around)
}

// settle judges the frames whose evidence is in. It lets them gather for a while, since finding the normal takes time.
func (a *Analyzer) settle(s *series) {
	if len(s.pending) < 2 || s.backlog.End()-s.pending[0].End() < 4*patience && len(s.pending) < mostPending {
		return
	}
	ripe := len(s.pending) - mostPending/2
	for ripe = max(ripe, 0); ripe < len(s.pending)-1 && s.backlog.End()-s.pending[ripe].End() >= patience; {
		ripe++
	}
	a.judge(s, s.pending[:ripe], &a.worst)
	s.pending = slices.Delete(s.pending, 0, ripe)
}

// judge adds frames to a series' tally. It changes nothing that a copy of the series shares.
func (a *Analyzer) judge(s *series, frames []pending, kept *worst) {
	around := &s.around
	around.kept = slices.Clone(around.kept)
	backdropOf := func(p *pending) backdrop { return backdrop{p.evidence, a.readings.around(p.From, p.End())} }
	for i := range frames {
		if frames[i].misses == 0 && around.wants() {
			around.keep(backdropOf(&frames[i]))
		}
	}
	normal := s.normal(around.kept)
	var c clues
	var others lenders
	for i := range frames {
		if p := &frames[i]; p.misses > 0 && p.evidence != nil {
			c = newClues(&p.Suspect, normal, &a.manifest, backdrop{})
			others = append(others, lender{c.From, c.own, c.grew, p.evidence})
		}
	}
	for i := range frames {
		c = newClues(&frames[i].Suspect, normal, &a.manifest, backdropOf(&frames[i]))
		if c.evidence == nil && frames[i].misses > 0 {
			others.lend(&c)
		}
		s.spell.follow(&c, frames[i].misses)
		if cause := s.tally.add(&c, frames[i].misses); frames[i].misses > 0 {
			kept.add(&c, cause, s.name, &frames[i])
		}
	}
}

// Diagnosis returns the causes so far: of all frames, and of each pipeline's. unserved, by pipeline, are misses that never ran.
func (a *Analyzer) Diagnosis(unserved map[int]int64) (Diagnosis, map[int]Diagnosis) {
	for id := range unserved {
		a.seriesOf(id)
	}
	var all tally
	each := map[int]Diagnosis{}
	kept := worst{slices.Clone(a.worst.list), a.worst.bar}
	for _, id := range slices.Sorted(maps.Keys(a.series)) {
		s := *a.series[id]
		left := unserved[id] // a copy, since the run may go on
		// Frames that a backlog never reached belong to its stall. Otherwise a frame hung.
		if last := len(s.pending) - 1; left > 0 && last >= 0 && id == 0 && s.backlog.Charged() {
			s.pending = slices.Clone(s.pending)
			s.pending[last].misses = s.pending[last].misses + left
			left = 0
		}
		a.judge(&s, s.pending, &kept)
		s.tally.addHang(left)
		all.merge(&s.tally)
		kept.trim()
		each[id] = s.tally.diagnosis(slices.DeleteFunc(slices.Clone(kept.list), func(i Incident) bool { return i.PipelineID != id }))
	}
	return all.diagnosis(kept.list), each
}
