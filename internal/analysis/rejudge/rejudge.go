// Package rejudge judges a recorded run by other budgets. It is a filter on the run's batches, which come out as if
// they had been recorded with those budgets, so that no reader needs to know.
package rejudge

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// Terms take the place of all the budgets that a run was recorded with. The zero value leaves a run as it is.
type Terms struct {
	Budget  time.Duration // for each series that has no entry
	Budgets *record.Budgets
}

// Batches passes each batch of a run to add.
type Batches func(add func(*record.Batch)) error

// Judge passes each batch of a run to add, as the terms judge it. Unless they are zero, it goes through the run twice,
// since what a series is called in the end decides its budget.
func (t Terms) Judge(run Batches, add func(*record.Batch)) error {
	judged, err := t.For(run)
	if err != nil {
		return err
	}
	return run(func(b *record.Batch) { add(judged(b)) })
}

// For returns a function that judges the batches of a run, in any order.
func (t Terms) For(run Batches) (func(*record.Batch) *record.Batch, error) {
	if t == (Terms{}) {
		return func(b *record.Batch) *record.Batch { return b }, nil
	}
	filter := NewFilter(t)
	if err := run(filter.Learn); err != nil {
		return nil, err
	}
	return filter.Apply, filter.Check()
}

// A Filter judges the batches of one run. It goes by the latest descriptions that it has learnt.
type Filter struct {
	Terms
	recorded *record.Manifest
	series   map[int]seriesName // by ID
	chains   map[int]chainEnds  // likewise
}

type seriesName struct{ name, owner string }

type chainEnds struct{ from, to string }

// NewFilter returns one that has learnt nothing yet.
func NewFilter(t Terms) *Filter {
	return &Filter{Terms: t, series: map[int]seriesName{}, chains: map[int]chainEnds{}}
}

// Learn takes a batch before [Filter.Apply] does, and at best takes them all before that takes any.
func (f *Filter) Learn(b *record.Batch) {
	if b.Manifest != nil {
		f.recorded = b.Manifest
	}
	if d := b.Series; d != nil && d.ID >= 1 && d.ID <= record.MaxSeries {
		f.series[d.ID] = seriesName{name: d.Name, owner: d.Owner}
	}
	if d := b.Chain; d != nil && d.ID >= 1 && d.ID <= record.MaxChains {
		f.chains[d.ID] = chainEnds{from: d.From, to: d.To}
	}
}

// Check reports why the run that was learnt cannot be judged by the terms at all.
func (f *Filter) Check() error {
	switch workload := f.recorded.Workload(); {
	case workload == record.UnknownRun:
		return errors.New("its manifest is lost, so it cannot be judged again: leave out --budget and --budgets")
	case workload == record.ProbeRun || workload == record.AgentRun:
		return errors.New("only frames of run, watch or sweep have a budget: leave out --budget and --budgets")
	case workload != record.WatchRun && f.Budgets != nil:
		return errors.New("a budgets file is for a watched program, and this is the built-in pipeline: give --budget")
	}
	// The recorder judged each frame before it was rounded, and only the rounded times are left.
	unit := fromUS(f.recorded.ResolutionUS)
	for _, budget := range []time.Duration{f.Budget, f.Budgets.Shortest()} {
		if budget > 0 && unit > max(budget/100, time.Microsecond) {
			return fmt.Errorf("its times are rounded to %v, which would hide misses of %v: "+
				"record it again with that budget", unit, budget)
		}
	}
	return nil
}

// Apply returns the batch as the terms judge it. It does not change b.
func (f *Filter) Apply(b *record.Batch) *record.Batch {
	judged := *b
	judged.Standing = nil // It counts the misses of the old budgets.
	if b.Manifest != nil {
		judged.Manifest = f.manifest(*b.Manifest)
	}
	if b.Series != nil {
		judged.Series = f.describeSeries(*b.Series)
	}
	if b.Frames != nil {
		judged.Frames = f.frames(b.Frames)
	}
	if b.Chain != nil {
		judged.Chain = f.describeChain(*b.Chain)
	}
	if b.Messages != nil {
		judged.Messages = f.messages(*b.Messages)
	}
	if b.End != nil {
		judged.End = f.end(*b.End)
	}
	if b.Round != nil {
		judged.Round = new(*b.Round)
		judged.Round.End = *f.end(b.Round.End)
	}
	return &judged
}

// end doubts work that is in no frame, and outlasted the budget that it now has.
func (f *Filter) end(end record.End) *record.End {
	isUncut := func(d record.Doubt) bool { return d.ID == record.DoubtUncut }
	if end.Program == nil || slices.ContainsFunc(end.Program.Doubts, isUncut) {
		return &end
	}
	end.Program = new(*end.Program)
	for _, work := range end.Program.Uncut {
		if budget := f.budgetOf(seriesName{name: work.Name}); budget > 0 && work.LongestUS > budget {
			end.Program.Doubts = slices.Concat(end.Program.Doubts, []record.Doubt{{
				ID:   record.DoubtUncut,
				Text: fmt.Sprintf("jetlag could not cut the work of %s into frames", work.Name),
				Next: "Record it again with these budgets, and jetlag names the --frame to try.",
			}})
			break
		}
	}
	return &end
}

func (f *Filter) manifest(m record.Manifest) *record.Manifest {
	old := "no budget"
	if m.Budgets() != nil {
		old = "a budgets file"
	} else if m.BudgetUS > 0 {
		old = "a budget of " + termtext.ExactSpan(m.BudgetUS)
	}
	m.Notes = slices.Concat(m.Notes, []string{"This run is judged again. It was recorded with " + old + "."})
	m.BudgetUS = record.Microseconds(f.Budget)
	if m.Watch != nil {
		m.Watch = new(*m.Watch)
		m.Watch.Budgets = f.Budgets
	}
	if f.Budgets != nil && f.Budgets.MaxMiss != nil {
		m.MaxMiss = nil // It would override the new file's.
	}
	return &m
}

func (f *Filter) budgetOf(series seriesName) float64 {
	if entry := f.Budgets.For(series.name, series.owner); entry != nil {
		return entry.BudgetUS
	}
	return record.Microseconds(f.Budget)
}

// frames keeps the recorder's labels where the budget is the same, since those were given before any rounding.
// With a budgets file, a series may have had another name and budget at first.
func (f *Filter) frames(batch *record.Columns) *record.Columns {
	budget := f.budgetOf(f.series[batch.Series])
	if f.recorded != nil && f.recorded.Budgets() == nil && f.recorded.BudgetUS == budget {
		return batch
	}
	return batch.JudgedBy(fromUS(budget))
}

func (f *Filter) describeSeries(d record.Series) *record.Series {
	if latest, known := f.series[d.ID]; known {
		d.Name = latest.name
		d.Owner = latest.owner
	}
	recordedBudget := d.BudgetUS
	d.BudgetUS = f.budgetOf(f.series[d.ID])
	entry := f.Budgets.For(d.Name, d.Owner)
	if entry != nil || d.BudgetUS != recordedBudget {
		d.Doubts = doubtsWithHandedOn(&d, entry == nil)
	}
	if d.BudgetUS != recordedBudget {
		d.Doubts = doubtsWithStoodStill(&d)
		d.Doubts = doubtsWithAwaitsReply(&d)
		d.Doubts = doubtsWithUsedElsewhere(&d)
	}
	if entry == nil {
		return &d
	}
	rule, given := f.recorded.CutOf(d.Name, d.Owner)
	if d.OtherRate {
		given = 0
	}
	doubt := func(next, format string, args ...any) {
		text := fmt.Sprintf("%s cannot be judged again by line %d of the budgets file: ", d.Name, entry.Line)
		d.Doubts = slices.Concat(d.Doubts, []record.Doubt{{
			ID:   analysis.DoubtCannotRejudge,
			Text: text + fmt.Sprintf(format, args...),
			Next: "Record it again with --budgets, or " + next + ".",
		}})
	}
	wanted := cmp.Or(entry.Frame, record.AutoRule)
	heldTo := cmp.Or(given, d.PeriodUS)
	switch {
	case wanted != rule:
		doubt(fmt.Sprintf("give its entry frame = %q", rule), "its frames were cut by %s, and not by %s", rule, wanted)
	case entry.PeriodUS == 0:
	case math.Abs(heldTo-entry.PeriodUS) > toleratedDrift*entry.PeriodUS:
		was := "no period"
		if heldTo > 0 {
			was = "a period of " + termtext.ExactSpan(heldTo)
		}
		doubt("take the period out of its entry", "its frames were held to %s, and not to %s",
			was, termtext.ExactSpan(entry.PeriodUS))
	case given == 0 && d.SlowestLateUS > d.BudgetUS:
		doubt("take the period out of its entry", "it was recorded without its period, and frames that began late "+
			"would have taken up to %s", termtext.Span(d.SlowestLateUS))
	}
	return &d
}

// toleratedDrift is the share by which the recorder lets a source's rate differ from its period.
const toleratedDrift = 0.02

func (f *Filter) describeChain(d record.Chain) *record.Chain {
	entry := f.Budgets.ForChain(d.From, d.To)
	if entry != nil {
		d.Name = entry.Name
		d.BudgetUS = entry.BudgetUS
		d.Part = false
	} else if d.Named {
		d.Name = d.From + " -> " + d.To
		d.BudgetUS = 0
	}
	d.Named = entry != nil
	// That doubt names a line of the old file. The reader finds for itself what the new one lacks.
	isOfOldFile := func(doubt record.Doubt) bool { return doubt.ID == record.DoubtNoSuchChain }
	d.Doubts = slices.DeleteFunc(slices.Clone(d.Doubts), isOfOldFile)
	return &d
}

func (f *Filter) messages(batch record.Messages) *record.Messages {
	ends := f.chains[batch.Chain]
	chain := f.describeChain(record.Chain{From: ends.from, To: ends.to})
	batch.Bad = false
	for m := range batch.All() {
		batch.Bad = batch.Bad || m.Missing > 0 || chain.Misses(m)
	}
	return &batch
}

func fromUS(us float64) time.Duration { return time.Duration(math.Round(us * 1e3)) }
