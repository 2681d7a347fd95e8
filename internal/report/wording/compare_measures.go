package wording

import (
	"fmt"

	"jetlag/internal/analysis/compare"
	"jetlag/internal/report/block"
)

// A comparedMeasure is a figure of which each run has one value.
type comparedMeasure struct {
	*compare.Measure
	name     string
	inPoints bool
}

func measuresOf(c *compare.Comparison) (known []comparedMeasure) {
	for _, m := range []comparedMeasure{
		{Measure: c.Rate, name: "rate in Hz"},
		{Measure: c.Missing, name: "missing in %", inPoints: true},
		{Measure: c.Power, name: "watts"},
		{Measure: c.Energy, name: "mJ a frame"},
	} {
		if m.Measure != nil {
			known = append(known, m)
		}
	}
	return known
}

func (m comparedMeasure) change(by float64) string {
	if m.inPoints {
		return fmt.Sprintf("%+.1f", by)
	}
	return relative(&by)
}

// ComparedMeasures is the table of the rate, the missing frames, the power and the energy, as far as they are known.
func ComparedMeasures(c *compare.Comparison) []block.Block {
	t := block.Table{Head: []string{"each run", "old", "new", "change", "95% interval", ""}}
	figure := func(value float64) string {
		if value >= 100 {
			return fmt.Sprintf("%.0f", value)
		}
		return fmt.Sprintf("%.2f", value)
	}
	for _, m := range measuresOf(c) {
		interval := "too few frames"
		if m.Low != nil {
			interval = m.change(*m.Low) + " to " + m.change(*m.High)
		}
		t.Add(m.name, figure(m.Old), figure(m.New), m.change(m.By), interval, string(m.Change))
	}
	if len(t.Rows) == 0 {
		return nil
	}
	return []block.Block{t}
}

// measureChanges tells what the change costs, where the board measures that.
func measureChanges(c *compare.Comparison) []block.Block {
	var l list
	if c.Power != nil && c.Energy != nil {
		l.paragraph("Power %s (%s), and energy a frame %s (%s).",
			relative(&c.Power.By), c.Power.Change, relative(&c.Energy.By), c.Energy.Change)
	}
	return l
}

// notRuledOut tells the user of a gate which margins these runs could have met.
func notRuledOut(r *compare.Result, whole compare.Stage) []block.Block {
	var l list
	for _, p := range ComparedPercentiles(r) {
		if high := p.Of(whole).High; high != nil && *high > p.Margin {
			l.paragraph("The gate allows %s to rise by %g%%, and %s is not ruled out.",
				p.Name, p.Margin, relative(high))
		}
	}
	return l
}

func rateChange(c *compare.Comparison) string {
	if c.Rate == nil {
		return "?"
	}
	return relative(&c.Rate.By)
}

func turnsTaken(r *compare.Result) []block.Block {
	var l list
	how := "It took"
	switch {
	case r.Turns.Interrupted:
		how = "It was cut short after"
	case r.Change == compare.Inconclusive:
		how = "It is still open after"
	}
	l.paragraph("%s %d of at most %d turns. The runs are in %s.", how, r.Turns.Taken, r.Turns.Most, r.Turns.Folder)
	return l
}
