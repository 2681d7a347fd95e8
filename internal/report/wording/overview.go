package wording

import (
	"slices"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/report/block"
	"jetlag/internal/sys/termtext"
)

// An overview has a row for each of many pipelines or chains.
type overview struct {
	title     string
	rows      [][]string
	anyBudget bool
}

func (o *overview) add(name string, s *analysis.Summary, r analysis.Rhythm, budgetUS float64, missing int64) {
	o.anyBudget = o.anyBudget || budgetUS > 0
	o.rows = append(o.rows, slices.Concat(
		[]string{name, cellOf(r.RateHz, r.RateHz > 0, 1)},
		spread(s.Latency[record.EndToEnd.String()]),
		[]string{termtext.Count(missing), milliseconds(budgetUS, budgetUS > 0), countIf(budgetUS > 0, s.Misses)}))
}

func (o *overview) table() block.Table {
	t := block.Table{Head: []string{o.title + " (ms)", "Hz", "p50", "p99", "max", "missing"}}
	if o.anyBudget {
		t.Head = append(t.Head, "budget", "misses")
	}
	for _, cells := range o.rows {
		t.Add(cells[:len(t.Head)]...)
	}
	return t
}

// spread gives p50, p99 and the maximum in milliseconds.
func spread(p analysis.Percentiles) []string {
	measured := p.Count > 0
	return []string{milliseconds(p.P50, measured), milliseconds(p.P99, measured), milliseconds(p.Max, measured)}
}

func milliseconds(us float64, measured bool) string {
	return timeCell(termtext.Milliseconds, us, measured)
}

func countIf(known bool, count int64) string {
	if !known {
		return notMeasured
	}
	return termtext.Count(count)
}
