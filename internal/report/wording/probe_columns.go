package wording

import (
	"fmt"
	"slices"

	"jetlag/internal/analysis/probestats"
	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

type caseColumn = column[*probestats.Case]

// probeColumns are the columns of each section's table.
var probeColumns = map[string][]caseColumn{
	record.SectionEmpty:   append(slices.Clone(hostColumns), p50Column("device", record.Device), cpuColumn),
	record.SectionIdle:    append(slices.Clone(hostColumns), p50Column("running", record.Running), clockColumn),
	record.SectionOverlap: hostColumns,
	record.SectionLaunch:  hostColumns,
	record.SectionCopy: {
		p50Column("call", record.Submit),
		p50Column("wait", record.Wait),
		p50Column("device", record.Device),
		optionalColumn("blocked", func(c *probestats.Case) *bool { return c.Blocked }, yesOrNo),
	},
	record.SectionSteady: {
		p50Column("running", record.Running),
		p99Column(record.Running),
		figureColumn("span/launch", record.Device, spanPerLaunch),
		clockColumn,
		optionalColumn("throttled", func(c *probestats.Case) *int64 { return c.Throttled }, termtext.Count),
	},
	record.SectionStrategy: {
		p50Column("p50", record.Work),
		p99Column(record.Work),
		optionalColumn("interval", func(c *probestats.Case) *probestats.Range { return c.P99Interval }, interval),
		cpuColumn,
		{"", rank},
	},
	record.SectionBatch: {
		{"events", func(c *probestats.Case) string { return termtext.Count(int64(c.Events)) }},
		p50Column("work", record.Work),
		optionalColumn("work ns/event", func(c *probestats.Case) *float64 { return c.WorkPerEvent }, number),
		optionalColumn("overhead ns/event", func(c *probestats.Case) *float64 { return c.OverheadPerEvent }, number),
		optionalColumn("oldest event", func(c *probestats.Case) *float64 { return c.OldestEvent }, number),
	},
}

var (
	cpuColumn   = figureColumn("cpu", record.Work, func(c *probestats.Case) float64 { return c.CPU })
	clockColumn = optionalColumn("MHz", func(c *probestats.Case) *probestats.Range { return c.ClockMHz }, interval)
	hostColumns = []caseColumn{
		p50Column("launch", record.Submit),
		p50Column("wait", record.Wait),
		p50Column("total", record.Work),
		p99Column(record.Work),
	}
)

// figureColumn shows a value of the cases in which the figure was measured.
func figureColumn(title string, f record.Figure, value func(*probestats.Case) float64) caseColumn {
	return caseColumn{title, func(c *probestats.Case) string {
		_, measured := c.Latency[f.String()]
		return cellOf(value(c), measured, 1)
	}}
}

func p50Column(title string, f record.Figure) caseColumn {
	return figureColumn(title, f, func(c *probestats.Case) float64 { return c.P50(f) })
}

func p99Column(f record.Figure) caseColumn {
	return figureColumn("p99", f, func(c *probestats.Case) float64 { return c.P99(f) })
}

func optionalColumn[T any](title string, value func(*probestats.Case) *T, format func(T) string) caseColumn {
	return caseColumn{title, func(c *probestats.Case) string {
		if v := value(c); v != nil {
			return format(*v)
		}
		return notMeasured
	}}
}

func spanPerLaunch(c *probestats.Case) float64 {
	return c.P50(record.Device) / float64(max(c.Launches, 1))
}

func rank(c *probestats.Case) string {
	if c.Best {
		return "best"
	}
	return markIf(c.Tied, "tie")
}

func yesOrNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}

func number(value float64) string { return fmt.Sprint(value) }

func interval(r probestats.Range) string { return fmt.Sprintf("%.0f-%.0f", r.From, r.To) }
