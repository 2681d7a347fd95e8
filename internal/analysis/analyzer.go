package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"jetlag/internal/analysis/causes"
	"jetlag/internal/record"
)

// Analyzer takes the batches of one run, in order. The zero value is ready.
type Analyzer struct {
	Ledger

	series map[int]*series // by ID
	chains map[int]*chain  // likewise
	warmup distribution
	causes causes.Analyzer
	unit   time.Duration // to which the frames' times were rounded
	// sawProgram says that a watched program's series was described or had frames, or that its ending was told.
	sawProgram bool
}

// Attribute is [causes.Analyzer.Attribute]. Only one summary may then be asked for.
func (a *Analyzer) Attribute(to func(causes.Attribution)) { a.causes.Attribute(to) }

// Add takes the next batch.
func (a *Analyzer) Add(b *record.Batch) {
	a.Ledger.Add(b)
	if b.End != nil && b.End.Program != nil {
		a.sawProgram = true
	}
	grows := b.Frames != nil || b.Series != nil || b.Evidence != nil || b.Chain != nil || b.Messages != nil
	if grows && !a.HasRoom(a.Size()) {
		return
	}
	b = a.excused(b)
	a.causes.Add(b)
	if d := b.Series; d != nil && d.ID >= 1 && d.ID <= record.MaxSeries {
		a.sawProgram = true
		r := a.seriesOf(d.ID)
		r.describe(d)
		if len(d.Examples) > 0 { // They are absent if they have not changed.
			a.keepExamples(r, d.Examples)
		}
	}
	if b.Frames != nil && b.Frames.Kind() != record.ProbeRun {
		a.addFrames(b.Frames)
	}
	if d := b.Chain; d != nil && d.ID >= 1 && d.ID <= record.MaxChains {
		a.chainOf(d.ID).described = *d
	}
	if b.Messages != nil {
		a.chainOf(b.Messages.Chain).add(b.Messages)
	}
}

// figureColumns holds empty ones. They are too large for each of many analyzers to keep its own.
var figureColumns = sync.Pool{New: func() any { return record.NewFigureColumns() }}

func (a *Analyzer) addFrames(frames *record.Columns) {
	a.unit = time.Duration(frames.UnitNS)
	if frames.Kind() == record.WatchRun {
		a.sawProgram = true
	}
	figures := figureColumns.Get().(*record.FigureColumns) //nolint:forcetypeassert // It holds nothing else.
	if frames.Warmup {
		a.addWarmup(frames, figures)
	} else {
		w := a.walkerOf(frames.Series, figures)
		frames.Walk(w)
		w.series.distribution.flush(figures)
	}
	figureColumns.Put(figures)
}

func (a *Analyzer) addWarmup(frames *record.Columns, figures *record.FigureColumns) {
	for f := range frames.All() {
		a.warmup.add(f, figures)
		if frames.Kind() == record.WatchRun {
			a.seriesOf(frames.Series).warmup.add(f)
		}
	}
	a.warmup.flush(figures)
}

// seriesOf returns the series with this ID, which it begins if need be.
func (a *Analyzer) seriesOf(id int) *series {
	if known := a.series[id]; known != nil {
		return known
	}
	if a.series == nil {
		a.series = map[int]*series{}
	}
	begun := &series{described: record.Series{ID: id}, isSpan: a.isSpan()}
	if a.kind() == record.WatchRun {
		begun.described.Name = fmt.Sprint("pipeline ", id) // Its description may be lost.
	}
	a.series[id] = begun
	return begun
}

// kind is the ledger's, except that a watched program's series are shown as such whatever the manifest says.
func (a *Analyzer) kind() record.RunKind {
	if a.sawProgram && !a.Kind.Compares() {
		return record.WatchRun
	}
	return a.Kind
}

// sortedSeries returns the series by rising ID. A plain run has its one even before its first frame.
func (a *Analyzer) sortedSeries() []*series {
	if len(a.series) == 0 && a.kind() != record.WatchRun {
		return []*series{{}}
	}
	sorted := slices.SortedFunc(maps.Values(a.series), func(x, y *series) int {
		return cmp.Compare(x.described.ID, y.described.ID)
	})
	return slices.DeleteFunc(sorted, a.isOutsideSpan)
}

// isOutsideSpan reports whether a series has no part in the span that is read, and no budget that asks for one.
func (a *Analyzer) isOutsideSpan(r *series) bool {
	isSilent := r.frames == 0 && r.warmup.endToEnd.Count() == 0
	return a.isSpan() && isSilent && r.described.ID > 0 && a.Manifest.BudgetOf(&r.described) == 0
}

// endingOf finds what followed a series' last recorded frame. A watched program has that in the description of each
// series, and a plain run in its tally and its end mark, which is nil while it goes on.
func (a *Analyzer) endingOf(r *series, tally *record.Tally, end *record.End) ending {
	e := ending{served: r.nextIndex()}
	if a.kind() == record.WatchRun {
		e.missing = max(r.described.MissingAtEnd, 0)
		if r.described.Hung && (a.Manifest == nil || a.Manifest.BudgetOf(&r.described) > 0) {
			e.unserved = 1
		}
		return e
	}
	e.served = max(e.served, r.base+tally.Served)
	if end != nil {
		e.unserved = max(end.Unserved, 0)
		e.starved = end.Starved
	}
	return e
}

// Summary returns the figures so far.
func (a *Analyzer) Summary() *Summary {
	var parts []*Series
	for _, r := range a.sortedSeries() {
		e := a.endingOf(r, &a.Tally, a.End)
		part := r.summarize(e, a.unit)
		part.Integrity = a.Integrity(e.served - r.base - r.frames)
		part.BudgetUS = a.Manifest.BudgetOf(&r.described)
		parts = append(parts, part)
	}
	s := a.total(parts)
	a.addCauses(s, parts)
	if s.Kind == record.WatchRun {
		a.addWatched(s, parts)
	} else {
		a.addCosts(s, parts[0])
		a.addLiveInput(s)
	}
	s.addStanding(a.Standing)
	a.addSpan(s)
	s.addTimesOfDay(a.Date)
	return s
}

// total returns the figures that every kind of run has, over all its series.
func (a *Analyzer) total(parts []*Series) *Summary {
	s := &Summary{
		Kind:         a.kind(),
		Manifest:     a.Manifest,
		Notes:        slices.Clone(a.notes),
		EarlierNotes: a.earlierNotes,
		Conditions:   a.Conditions(),
	}
	if warmup := a.warmup.percentiles(a.unit); len(warmup) > 0 {
		s.Warmup = &Warmup{Frames: warmup[record.EndToEnd.String()].Count, Latency: warmup}
	}
	s.takeTimes(parts)
	var lost int64
	for _, part := range parts {
		s.absorb(part.Summary)
		s.Span = max(s.Span, part.Span)
		s.Worst = append(s.Worst, part.Worst...)
		lost += part.Lost
	}
	s.Worst = slowestOf(s.Worst)
	recorded := s.Frames - s.Unserved
	s.Integrity = a.Integrity(max(lost, a.Tally.Served-recorded))
	return s
}

func (a *Analyzer) addCauses(s *Summary, parts []*Series) {
	unserved := map[int]int64{}
	for _, part := range parts {
		unserved[part.ID] = part.Unserved
	}
	whole, each := a.causes.Diagnosis(unserved)
	for _, part := range parts {
		part.setDiagnosis(each[part.ID])
	}
	s.setDiagnosis(whole)
	s.addBlamed()
}

// addCosts adds what measuring took from the built-in pipeline.
func (a *Analyzer) addCosts(s *Summary, only *Series) {
	s.StampCost = only.StampCost
	s.ResultsLost = a.Tally.ResultsLost
	if a.End != nil {
		s.Cost = a.End.Cost
	}
}

// addWatched adds what only a watched program has.
func (a *Analyzer) addWatched(s *Summary, parts []*Series) {
	s.Watched = &Watched{
		Series:   []*Series{},
		Findings: []Finding{},
		Calls:    map[string]int64{},
		Dropped:  a.Tally.Dropped,
	}
	s.Doubts = a.doubts(a.End, s.Frames > 0)
	if s.Warmup != nil {
		s.Warmup.takeWorst(parts)
	}
	// Under the first definition of a frame, no description had a period.
	tellsPeriods := a.Manifest != nil && a.Manifest.Watch != nil && a.Manifest.Watch.Definition > 1
	maps.Copy(s.Calls, a.Tally.Calls)
	if a.End != nil {
		s.Program = a.End.Program
	}
	for _, c := range a.sortedChains() {
		s.Chains = append(s.Chains, a.summarizeChain(c))
	}
	for _, part := range parts {
		s.Series = append(s.Series, part)
		r := a.series[part.ID]
		part.Owner = r.described.Owner
		part.NotJudged = !a.isJudged(&r.described)
		if !part.NotJudged {
			s.Slow += part.Slow
			s.Late += part.Late
			s.Missing += part.missing
		}
		part.Doubts = doubtsAbout(s.Doubts, part.ID)
		part.OnDemand = tellsPeriods && r.isDescribed && part.PeriodUS == 0
		for _, finding := range r.described.Findings {
			s.Findings = append(s.Findings, Finding{Series: part.Name, SeriesID: part.ID, Finding: finding})
		}
	}
}
