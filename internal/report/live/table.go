package live

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/report/wording"
	"jetlag/internal/sys/termtext"
)

// A column of the table of chains and pipelines is left out of a terminal that is narrower than it needs.
type column struct {
	title        string
	width, needs int
	cell         func(analysis.Subject) string
}

var columns = []column{
	{title: "rate", width: 9, needs: 67, cell: rateCell},
	{title: "p50", width: 9, needs: 76, cell: timeCell(func(l analysis.Percentiles) float64 { return l.P50 })},
	{title: "p99", width: 9, needs: 33, cell: timeCell(func(l analysis.Percentiles) float64 { return l.P99 })},
	{title: "max", width: 9, needs: 95, cell: timeCell(func(l analysis.Percentiles) float64 { return l.Max })},
	{title: "budget", width: 9, needs: 46, cell: func(s analysis.Subject) string { return Span(s.BudgetUS) }},
	{title: "missed", width: 8, cell: countCell(func(s analysis.Subject) int64 { return s.Misses })},
	{title: "missing", width: 8, needs: 56, cell: countCell(analysis.Subject.Missing)},
}

func rateCell(s analysis.Subject) string {
	if s.RateHz == 0 {
		return ""
	}
	return wording.Rate(s.RateHz)
}

func timeCell(pick func(analysis.Percentiles) float64) func(analysis.Subject) string {
	return func(s analysis.Subject) string { return Span(pick(s.Latency[record.EndToEnd.String()])) }
}

// Span is like [termtext.Span], but empty for zero.
func Span(us float64) string {
	if us == 0 {
		return ""
	}
	return termtext.Span(us)
}

// countCell leaves the cell of what has no budget empty, unless there is something to count.
func countCell(pick func(analysis.Subject) int64) func(analysis.Subject) string {
	return func(s analysis.Subject) string {
		if s.BudgetUS == 0 && pick(s) == 0 {
			return ""
		}
		return termtext.Count(pick(s))
	}
}

// tableLine takes a cell for each of the columns. The name gets the room that they leave.
func tableLine(name string, cells []string) func(int, bool) string {
	return func(width int, unicode bool) string {
		var figures string
		for i, c := range columns {
			if width >= c.needs {
				figures += fmt.Sprintf(" %*s", c.width-1, cmp.Or(cells[i], "-"))
			}
		}
		const longestName = 48
		room := min(max(width-len(figures), 0), longestName)
		shown := Fit(name, room, unicode)
		return shown + strings.Repeat(" ", max(room-Cells(shown), 0)) + figures
	}
}

// table has a row for each chain and pipeline, and the recent seconds of the first.
func (v *View) table(all []analysis.Subject) (p Picture) {
	var titles []string
	for _, c := range columns {
		titles = append(titles, c.title)
	}
	p = append(p, row{rankRecent, plain, tableLine("", titles)})
	for i, s := range all {
		const mostLeading = 3
		r := row{rank: rankMoreSeries}
		if i == 0 {
			r.rank = rankRecent
		} else if i < mostLeading {
			r.rank = rankFirstCause
		}
		if s.IsFailing() {
			r.colour = red
		}
		var cells []string
		for _, c := range columns {
			cells = append(cells, c.cell(s))
		}
		r.text = tableLine(s.Name, cells)
		p = append(p, r)
		if recent := v.recentOf(s); i == 0 && recent != nil {
			p = append(p, recent.sparkRows(rankSparkline, rankWhole, s.IsFailing())...)
		}
	}
	return p
}

func (v *View) recentOf(s analysis.Subject) *recent {
	if s.IsChain() {
		return v.chains[s.Chain.ID]
	}
	return v.series[s.Series.ID]
}

// tableHeadline counts what the table lists, since not all of that may fit.
func tableHeadline(s *analysis.Summary, all []analysis.Subject) string {
	var chains, failing int64
	for _, subject := range all {
		if subject.IsChain() {
			chains++
		}
		if subject.IsFailing() {
			failing++
		}
	}
	text := wording.ChainsAndPipelines(chains, int64(len(all))-chains)
	switch {
	case failing > 0:
		text += ", " + termtext.Count(failing) + " with misses"
	case slices.ContainsFunc(all, func(subject analysis.Subject) bool { return subject.BudgetUS > 0 }):
		text += ", no miss"
	default:
		text += ", no budget"
	}
	if s.Lost > 0 {
		text += ", " + termtext.Count(s.Lost) + " frames lost"
	}
	return text
}
