package htmlreport

import (
	"cmp"
	"fmt"
	"slices"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/report/wording"
	"jetlag/internal/sys/termtext"
)

// This file has what a page shows of a program with chains or several pipelines, whose times are never pooled.

const (
	budgetsNote = "Each has its own figures, and those that missed come first. " +
		"A bar is its p50 within its p99, and the mark is its budget."
	chainNote = "A hop lasts from one publish to the next. " +
		"Its host and GPU times are sums, and are drawn in that order."
	// mostInTheOpen is how many rows of the overview are shown unasked, and mostUnfolded how many of a kind in full.
	mostInTheOpen      = 12
	mostUnfolded       = 3
	mostChainIncidents = 5
)

func overviewSection(all []analysis.Subject) section {
	listing := func(rows []row) []part {
		head := []string{"name", "rate", "budget", "p50", "p99", "missed"}
		return []part{{Table: &table{Class: "overview", Head: head, BarHead: "against the budget", Rows: rows}}}
	}
	var rows []row
	for _, subject := range all {
		rows = append(rows, overviewRow(subject))
	}
	open := min(len(rows), mostInTheOpen)
	parts := listing(rows[:open])
	if rest := rows[open:]; len(rest) > 0 {
		parts = append(parts, part{Folded: &fold{Title: fmt.Sprintf("%d more", len(rest)), Parts: listing(rest)}})
	}
	title := "Pipelines"
	if slices.ContainsFunc(all, analysis.Subject.IsChain) {
		title = "Chains and pipelines"
	}
	return section{Title: title, Note: budgetsNote, Parts: parts}
}

func overviewRow(subject analysis.Subject) row {
	var rate, budget, p50, p99, missed string
	r := row{Tone: badIf(subject.IsFailing())}
	if subject.IsChain() {
		r.Tag = "chain"
	}
	if subject.RateHz > 0 {
		rate = wording.Rate(subject.RateHz)
	}
	l, timed := subject.Latency[record.EndToEnd.String()]
	if timed {
		p50 = notation.Span(l.P50)
		p99 = notation.Span(l.P99)
	}
	if subject.BudgetUS > 0 {
		budget = notation.ExactSpan(subject.BudgetUS)
		scale := 1.25 * subject.BudgetUS
		r.Bars = []bar{
			newBar("p99", 0, l.P99, scale),
			newBar("p50", 0, l.P50, scale),
			newBar("limit", subject.BudgetUS, 1.015*subject.BudgetUS, scale),
		}
	}
	if subject.BudgetUS > 0 || subject.IsFailing() {
		missed = termtext.Count(subject.Misses) + " of " + termtext.Count(subject.Frames)
	}
	if subject.IsFailing() && subject.Missing() > 0 {
		missed += ", " + termtext.Count(subject.Missing()) + "\u00a0missing"
	}
	for _, cell := range []string{subject.Name, rate, budget, p50, p99, missed} {
		r.Cells = append(r.Cells, cmp.Or(cell, "–"))
	}
	return r
}

// addChains gives the first few a section, and folds the others into one.
func (d *document) addChains(chains []*analysis.Chain) {
	var others []part
	for i, c := range chains {
		parts := partsOf(slices.Concat(wording.ChainFacts(notation, c), wording.Hops(c)))
		if all := waterfallsOf(c); all != nil {
			parts = slices.Insert(parts, 0, part{Waterfalls: all})
		}
		why := chainCausesSection(c)
		if i >= mostUnfolded || chains[0].Named && !c.Named {
			others = append(others, part{Folded: &fold{Title: c.Name, Parts: append(parts, why.Parts...)}})
			continue
		}
		d.add(section{Title: "Where the time went in " + c.Name, Note: chainNote, Parts: parts})
		d.add(why)
	}
	d.add(section{Title: "Other chains", Note: chainNote, Parts: others})
}

// chainCausesSection is empty for a chain with no budget.
func chainCausesSection(c *analysis.Chain) section {
	if c.BudgetUS == 0 || len(c.Causes) == 0 {
		return section{}
	}
	found := &table{Head: []string{"where", "messages"}, BarHead: "share"}
	for _, cause := range c.Causes {
		found.Rows = append(found.Rows, row{
			Cells: []string{wording.HopCause(cause.Cause, cause.Detail), termtext.Count(cause.Total())},
			Bars:  []bar{newBar("miss", 0, float64(cause.Total()), float64(c.Misses+c.Missing))},
			Note:  wording.ChainEvidence(cause) + " " + cause.Remedy,
		})
	}
	parts := []part{{Table: found}}
	worst := &table{Head: []string{"worst message", "sent (s)", "end_to_end", "misses"}}
	for _, i := range c.Diagnosis.Incidents[:min(len(c.Diagnosis.Incidents), mostChainIncidents)] {
		note := wording.HopCause(i.Cause, i.Detail)
		if i.PeakUS > i.LatencyUS {
			note += " · the slowest of them took " + notation.Span(i.PeakUS)
		}
		worst.Rows = append(worst.Rows, row{
			Cells: []string{
				fmt.Sprint(i.Frame), fmt.Sprintf("%.3f", i.Due), notation.Span(i.LatencyUS), termtext.Count(i.Misses),
			},
			Frame: placeOf(c.Name, i.Due),
			Note:  wording.Dated(i.Time, note),
		})
	}
	if len(worst.Rows) > 0 {
		parts = append(parts, part{Table: worst})
	}
	return section{Title: "Why " + c.Name + " missed", Parts: parts}
}

// addSeries gives each of a few pipelines a section, and folds many into one.
func (d *document) addSeries(s *analysis.Summary) {
	var parts []part
	for _, subject := range s.Subjects() {
		if subject.IsChain() {
			continue
		}
		own := seriesSection(s, subject.Series)
		if len(s.Series) <= mostUnfolded {
			d.add(own)
			continue
		}
		isOpen := subject.IsFailing() && len(parts) < mostUnfolded
		parts = append(parts, part{Folded: &fold{Title: subject.Name, IsOpen: isOpen, Parts: own.Parts}})
	}
	d.add(section{Title: "Where the time went in each pipeline", Note: stagesNote, Parts: parts})
}

func seriesSection(s *analysis.Summary, series *analysis.Series) section {
	kernels := wording.KernelNamesOf(s, series)
	parts := partsOf(wording.SeriesFacts(notation, kernels, s.Manifest, series, true))
	parts = append(parts, partsOf(wording.Stages(series.Summary))...)
	if s.HasSeveral() {
		parts = append(parts, worstSection(series.Summary).Parts...)
	}
	for _, f := range s.FindingsOf(series) {
		parts = append(parts, partsOf(wording.Finding(notation, kernels, f.Finding))...)
	}
	parts = append(parts, partsOf(wording.Examples(notation, kernels, series.Examples))...)
	return section{Title: "Where the time went in " + series.Name, Note: stagesNote, Parts: parts}
}
