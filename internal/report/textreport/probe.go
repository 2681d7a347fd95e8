package textreport

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"jetlag/internal/analysis/probestats"
	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

type caseColumn = column[*probestats.Case]

func figure(title string, f record.Figure, value func(*probestats.Case, record.Figure) float64) caseColumn {
	return caseColumn{title, func(c *probestats.Case) string {
		if _, ok := c.Latency[f.String()]; !ok {
			return notMeasured
		}
		return fmt.Sprintf("%.1f", value(c, f))
	}}
}

func p50(title string, f record.Figure) caseColumn { return figure(title, f, (*probestats.Case).P50) }
func p99(f record.Figure) caseColumn               { return figure("p99", f, (*probestats.Case).P99) }

func optional[T any](title string, value func(*probestats.Case) *T, format func(T) string) caseColumn {
	return caseColumn{title, func(c *probestats.Case) string {
		if v := value(c); v != nil {
			return format(*v)
		}
		return notMeasured
	}}
}

func number(value float64) string { return fmt.Sprint(value) }

func interval(r probestats.Range) string { return fmt.Sprintf("%.0f-%.0f", r.From, r.To) }

var (
	cpuColumn   = figure("cpu", record.Work, func(c *probestats.Case, _ record.Figure) float64 { return c.CPU })
	clockColumn = optional("MHz", func(c *probestats.Case) *probestats.Range { return c.ClockMHz }, interval)
	hostColumns = []caseColumn{p50("launch", record.Submit), p50("wait", record.Wait), p50("total", record.Work), p99(record.Work)}

	probeColumns = map[string][]caseColumn{
		record.SectionEmpty:   append(slices.Clone(hostColumns), p50("device", record.Device), cpuColumn),
		record.SectionIdle:    append(slices.Clone(hostColumns), p50("running", record.Running), clockColumn),
		record.SectionOverlap: hostColumns,
		record.SectionLaunch:  hostColumns,
		record.SectionCopy: {
			p50("call", record.Submit), p50("wait", record.Wait), p50("device", record.Device),
			optional("blocked", func(c *probestats.Case) *bool { return c.Blocked }, func(yes bool) string {
				return either(yes, "yes", "no")
			}),
		},
		record.SectionSteady: {
			p50("running", record.Running), p99(record.Running),
			figure("span/launch", record.Device, func(c *probestats.Case, f record.Figure) float64 { return c.P50(f) / float64(max(c.Launches, 1)) }),
			clockColumn, optional("throttled", func(c *probestats.Case) *int64 { return c.Throttled }, termtext.Count),
		},
		record.SectionStrategy: {
			p50("p50", record.Work), p99(record.Work),
			optional("interval", func(c *probestats.Case) *probestats.Range { return c.P99Interval }, interval), cpuColumn,
			{"", func(c *probestats.Case) string {
				return either(c.Best, "best", either(c.Tied, "tie", ""))
			}},
		},
		record.SectionBatch: {
			{"events", func(c *probestats.Case) string { return termtext.Count(int64(c.Events)) }}, p50("work", record.Work),
			optional("work ns/event", func(c *probestats.Case) *float64 { return c.WorkPerEvent }, number),
			optional("overhead ns/event", func(c *probestats.Case) *float64 { return c.OverheadPerEvent }, number),
			optional("oldest event", func(c *probestats.Case) *float64 { return c.OldestEvent }, number),
		},
	}
)

// ProbeText writes a probe's answers with their tables, and ends with the advice.
// Without detail it lists only the leading strategies.
func ProbeText(w io.Writer, s *probestats.Summary, detail bool) error {
	var p page
	writeIntegrity(&p, s.Integrity)
	writeProbeSetup(&p, s)
	for _, section := range s.Sections {
		p.blank()
		p.paragraph("%d. %s", slices.Index(record.Sections, section.Name)+1, section.Question)
		writeSection(&p, section, detail)
	}
	if len(s.Advice) > 0 {
		p.blank()
		p.line("Advice")
	}
	for _, advice := range s.Advice {
		p.wrap("- ", "  ", advice)
	}
	return p.writeTo(w)
}

func writeProbeSetup(p *page, s *probestats.Summary) {
	writeManifest(p, s.Manifest)
	writeConditions(p, s.Conditions)
	p.field("samples", "%s, of %s planned; %s checked against the CPU, %s wrong",
		termtext.Count(s.Samples), counted(int64(s.Manifest.Probe.Rounds), "round"), counted(s.Checked, "frame"), termtext.Count(s.Wrong))
	p.field("figures", "medians in microseconds, unless a column says otherwise")
}

func writeSection(p *page, section *probestats.Section, detail bool) {
	if section.Answer != "" {
		p.wrap("   ", "   ", section.Answer)
	}
	for _, c := range section.Cases {
		if c.Wrong > 0 {
			p.wrap("   ", "   ", fmt.Sprintf("%s gave %s.", c.Name, counted(c.Wrong, "wrong result")))
		}
	}
	writeCases(p, section, detail)
	writeSkipped(p, section.Skipped)
}

func writeCases(p *page, section *probestats.Section, detail bool) {
	const leaders = 10
	columns := probeColumns[section.Name]
	rows := [][]string{{either(section.Name == record.SectionStrategy, "memory, submit, wait, sched", "")}}
	for _, column := range columns {
		rows[0] = append(rows[0], column.title)
	}
	hidden := 0
	for i, c := range section.Cases {
		switch {
		case c.Role == record.RoleBehind: // it shows as its copy's "blocked"
		case section.Name == record.SectionStrategy && i >= leaders && !detail && !c.Best:
			hidden++
		default:
			row := []string{c.Name}
			for _, column := range columns {
				row = append(row, column.cell(c))
			}
			rows = append(rows, row)
		}
	}
	if len(rows) > 1 {
		p.blank()
		p.table("   ", rows)
	}
	if hidden > 0 {
		p.line("   and %d more, which jetlag report shows", hidden)
	}
}

// writeSkipped gives each reason once.
func writeSkipped(p *page, skipped []record.Skipped) {
	var reasons []string
	names := map[string][]string{}
	for _, s := range skipped {
		if names[s.Reason] == nil {
			reasons = append(reasons, s.Reason)
		}
		names[s.Reason] = append(names[s.Reason], s.Name)
	}
	for _, reason := range reasons {
		what := " " + counted(int64(len(names[reason])), "case")
		if len(names[reason]) == 1 {
			what = strings.TrimRight(" "+names[reason][0], " ")
		}
		p.wrap("   ", "   ", fmt.Sprintf("Skipped%s: %s.", what, reason))
	}
}
