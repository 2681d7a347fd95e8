package htmlreport

import (
	"io"
	"math"
	"strings"

	"jetlag/internal/analysis/compare"
	"jetlag/internal/record"
	"jetlag/internal/report/block"
	"jetlag/internal/report/wording"
)

var changeTones = map[compare.Change]tone{compare.Faster: good, compare.Slower: bad, compare.Inconclusive: unclear}

const shiftsNote = "A bar is the 95% interval, on a scale from a quarter of the old time to four times it. " +
	"The band is the margin."

// Comparison writes the page of what [compare.Sides] made of some runs.
func Comparison(w io.Writer, r *compare.Result) error {
	sides := r.Runs()
	oldName := strings.Join(r.Old.Files, ", ")
	var newNames []string
	for _, c := range r.Comparisons {
		newNames = append(newNames, strings.Join(c.New.Files, ", "))
	}
	if r.Turns != nil {
		oldName = r.Turns.Old
		newNames[0] = r.Turns.New
	}
	d := &document{
		Kind:   "comparison",
		Name:   strings.Join(newNames, " and ") + " against " + oldName,
		Badge:  string(r.Change),
		Tone:   changeTones[r.Change],
		Answer: wording.ComparisonAnswer(r),
		Steps:  []wording.Step{{Text: wording.IntervalCoverage(r)}},
	}
	if len(r.Comparisons) > 1 && !r.LacksPart {
		// The badge is the gravest of their verdicts, which need not be the first, so none of them heads the page.
		d.Answer = append([]block.Block{block.Headline(d.Name + ".")}, d.Answer...)
	}
	d.add(section{Title: "Each pipeline and chain", Parts: partsOf(wording.ComparedParts(r))})
	d.Charts.Tail = []tailCurve{pooledTail(sides[0]).curve("old: "+oldName, sharedBudget(sides))}
	d.add(section{Title: "The tails", Note: tailNote, Chart: "tail"})
	for i, c := range r.Comparisons {
		d.Charts.Tail = append(d.Charts.Tail, pooledTail(sides[i+1]).curve("new: "+newNames[i], sharedBudget(sides)))
		var parts []part
		for _, p := range wording.ComparedPercentiles(r) {
			parts = append(parts, part{Table: shiftTable(c, p)})
		}
		parts = append(parts, partsOf(wording.ComparedMeasures(c))...)
		parts = append(parts, partsOf(wording.ComparisonSides(notation, r.Old, c))...)
		d.add(section{Title: "What changed in " + newNames[i], Note: shiftsNote, Parts: parts})
	}
	for _, runs := range sides {
		first := runs[0]
		setup := wording.RunSetup(notation, first.Summary)
		d.addSetup("What was measured in "+first.Path, setup, first.Summary.Manifest)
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
	first := sides[0][0].BudgetUS
	for _, runs := range sides {
		for _, run := range runs {
			if run.BudgetUS != first {
				return 0
			}
		}
	}
	return first
}

func shiftTable(c *compare.Comparison, p wording.ComparedPercentile) *table {
	unit := wording.ShiftUnit(c, p)
	t := &table{
		Head:    []string{p.Name + " in " + notation.Symbol(unit), "old", "new", "change", "95% interval", ""},
		BarHead: "faster to the left, slower to the right",
	}
	for figure := range record.FigureCount {
		stage, ok := c.Stages[figure.String()]
		if !ok {
			continue
		}
		s := p.Of(stage)
		bars := []bar{changeBar("margin", -p.Margin, p.Margin)}
		if s.Low != nil && s.High != nil {
			bars = append(bars, changeBar("interval "+string(changeTones[s.Change]), *s.Low, *s.High))
		}
		words := wording.ShiftRow(unit, figure, s)
		t.Rows = append(t.Rows, row{Cells: words.Cells, Depth: words.Depth, Bars: bars})
	}
	return t
}

// changeBar spans two changes in percent. It places them by their logarithms, so that halving and doubling are alike.
func changeBar(class string, low, high float64) bar {
	const (
		doublings = 4    // across the cell
		padding   = 0.02 // keeps a narrow bar visible
	)
	place := func(percent float64) float64 {
		return min(max(math.Log2(1+percent/100)+doublings/2, padding), doublings-padding)
	}
	return newBar(class, place(low)-padding, place(high)+padding, doublings)
}
