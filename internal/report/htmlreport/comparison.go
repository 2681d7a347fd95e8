package htmlreport

import (
	"io"
	"math"
	"strings"

	"jetlag/internal/analysis/compare"
	"jetlag/internal/record"
	"jetlag/internal/report/textreport"
)

var changeTones = map[compare.Change]tone{compare.Faster: good, compare.Slower: bad, compare.Inconclusive: unclear}

// Comparison writes the page of what [compare.Sides] made of the sides.
func Comparison(w io.Writer, r *compare.Result, sides [][]*compare.Run) error {
	d := &document{
		Kind: "comparison", Badge: string(r.Change), Tone: changeTones[r.Change],
		Answer: textreport.ComparisonAnswer(r), Steps: []step{{Text: joined(textreport.ComparisonReach(r))}},
	}
	names := []string{strings.Join(r.Old.Files, ", ")}
	for _, c := range r.Comparisons {
		names = append(names, strings.Join(c.New.Files, ", "))
	}
	d.Name = strings.Join(names[1:], " and ") + " against " + names[0]
	if len(r.Comparisons) > 1 { // the badge is the gravest of their verdicts, which need not be the first
		d.Answer = append([]textreport.Block{{Text: d.Name + "."}}, d.Answer...)
	}
	for i, runs := range sides {
		d.Charts.Tail = append(d.Charts.Tail, pooledTail(runs).curve(map[bool]string{true: "old: ", false: "new: "}[i == 0]+names[i]))
	}
	d.Charts.Budget = sharedBudget(sides)
	d.add(section{Title: "The tails", Note: tailNote, Chart: "tail"})
	for i, c := range r.Comparisons {
		d.add(section{
			Title: "What changed in " + names[i+1],
			Note:  "Times are in microseconds. A bar is the 95% interval, on a scale from a quarter of the old time to four times it. The band is the margin.",
			Parts: append([]part{
				shiftTable(c, "p50", r.Median, func(s compare.Stage) compare.Shift { return s.P50 }),
				shiftTable(c, "p99", r.Tail, func(s compare.Stage) compare.Shift { return s.P99 }),
			}, partsOf(textreport.ComparisonSides(r.Old, c))...),
		})
	}
	for _, runs := range sides {
		d.addSetup("What was measured in "+runs[0].Path, textreport.RunSetup(runs[0].Summary), runs[0].Summary.Manifest)
	}
	return d.writeTo(w)
}

func pooledTail(runs []*compare.Run) *tail {
	t := new(tail)
	for _, run := range runs {
		for latency, count := range run.Latencies() {
			t.add(latency, count)
		}
	}
	return t
}

// sharedBudget returns zero unless every run has the same.
func sharedBudget(sides [][]*compare.Run) float64 {
	first := sides[0][0].Summary.Manifest
	for _, runs := range sides {
		for _, run := range runs {
			if m := run.Summary.Manifest; m == nil || m.BudgetUS != first.BudgetUS {
				return 0
			}
		}
	}
	return first.BudgetUS
}

func shiftTable(c *compare.Comparison, name string, margin float64, pick func(compare.Stage) compare.Shift) part {
	t := &table{Head: []string{name, "old", "new", "change", "95% interval", ""}, BarHead: "faster to the left, slower to the right"}
	// A change is placed by its logarithm, so that halving and doubling are alike.
	between := func(class string, low, high float64) bar {
		place := func(percent float64) float64 { return min(max(math.Log2(1+percent/100)+2, 0.02), 3.98) }
		return newBar(class, place(low)-0.02, place(high)+0.02, 4)
	}
	for figure := range record.FigureCount {
		stage, ok := c.Stages[figure.String()]
		if !ok {
			continue
		}
		s := pick(stage)
		r := row{Cells: append([]string{figure.String()}, textreport.ShiftCells(s)...), Depth: textreport.Depth(figure), Bars: []bar{between("margin", -margin, margin)}}
		if s.Low != nil && s.High != nil {
			r.Bars = append(r.Bars, between("interval "+string(changeTones[s.Change]), *s.Low, *s.High))
		}
		t.Rows = append(t.Rows, r)
	}
	return part{Table: t}
}
