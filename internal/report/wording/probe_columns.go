package wording

import (
	"fmt"
	"slices"

	"jetlag/internal/analysis/probestats"
	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

type caseColumn = column[*probestats.Case]

// sectionUnit is that of the times in a section's table.
func sectionUnit(section *probestats.Section) termtext.Unit {
	var quickest, longest float64
	for i, c := range section.Cases {
		if i == 0 || c.P50(record.Work) < quickest {
			quickest = c.P50(record.Work)
		}
		longest = max(longest, c.P50(record.Work))
	}
	return termtext.TableUnit(quickest, longest)
}

// probeColumns returns the columns of each section's table.
func probeColumns(unit termtext.Unit) map[string][]caseColumn {
	times := timeColumns{unit}
	cpu := times.of("cpu", record.Work, func(c *probestats.Case) float64 { return c.CPU })
	clock := optionalColumn("MHz", func(c *probestats.Case) *probestats.Range { return c.ClockMHz }, interval)
	host := []caseColumn{
		times.p50("launch", record.Submit),
		times.p50("wait", record.Wait),
		times.p50("total", record.Work),
		times.p99(record.Work),
	}
	return map[string][]caseColumn{
		record.SectionEmpty:   append(slices.Clone(host), times.p50("device", record.Device), cpu),
		record.SectionIdle:    append(slices.Clone(host), times.p50("running", record.Running), clock),
		record.SectionOverlap: host,
		record.SectionLaunch:  host,
		record.SectionCopy: {
			times.p50("call", record.Submit),
			times.p50("wait", record.Wait),
			times.p50("device", record.Device),
			optionalColumn("blocked", func(c *probestats.Case) *bool { return c.Blocked }, yesOrNo),
		},
		record.SectionSteady: {
			times.p50("running", record.Running),
			times.p99(record.Running),
			times.of("span/launch", record.Device, spanPerLaunch),
			clock,
			optionalColumn("throttled", func(c *probestats.Case) *int64 { return c.Throttled }, termtext.Count),
		},
		record.SectionStrategy: {
			times.p50("p50", record.Work),
			times.p99(record.Work),
			optionalColumn("interval", func(c *probestats.Case) *probestats.Range { return c.P99Interval }, times.span),
			cpu,
			{"", rank},
		},
		record.SectionBatch: {
			{"events", func(c *probestats.Case) string { return termtext.Count(int64(c.Events)) }},
			times.p50("work", record.Work),
			optionalColumn("work ns/event", func(c *probestats.Case) *float64 { return c.WorkPerEvent }, number),
			optionalColumn("overhead ns/event", func(c *probestats.Case) *float64 { return c.OverheadPerEvent },
				number),
			optionalColumn("oldest (ms)", func(c *probestats.Case) *float64 { return c.OldestEvent },
				termtext.Milliseconds.Number),
		},
	}
}

// timeColumns makes columns that share a unit.
type timeColumns struct{ unit termtext.Unit }

// of shows a time of the cases in which the figure was measured.
func (t timeColumns) of(title string, f record.Figure, us func(*probestats.Case) float64) caseColumn {
	return caseColumn{title, func(c *probestats.Case) string {
		_, measured := c.Latency[f.String()]
		return timeCell(t.unit, us(c), measured)
	}}
}

func (t timeColumns) p50(title string, f record.Figure) caseColumn {
	return t.of(title, f, func(c *probestats.Case) float64 { return c.P50(f) })
}

func (t timeColumns) p99(f record.Figure) caseColumn {
	return t.of("p99", f, func(c *probestats.Case) float64 { return c.P99(f) })
}

func (t timeColumns) span(r probestats.Range) string {
	return t.unit.Number(r.From) + "-" + t.unit.Number(r.To)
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
