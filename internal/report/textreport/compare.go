package textreport

import (
	"fmt"
	"io"
	"math"
	"strings"

	"jetlag/internal/analysis/compare"
	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// CompareText writes a comparison for a terminal: the answers first, then the grounds for each.
func CompareText(w io.Writer, r *compare.Result) error {
	var p page
	for _, c := range r.Comparisons {
		writeChange(&p, r.Old, c)
	}
	p.blank()
	writeReach(&p, r)
	for _, c := range r.Comparisons {
		p.blank()
		writeSide(&p, "old", r.Old)
		writeSide(&p, "new", c.New)
		writeDifferences(&p, c.Differences)
		writeShifts(&p, c, "p50", r.Median, func(s compare.Stage) compare.Shift { return s.P50 })
		writeShifts(&p, c, "p99", r.Tail, func(s compare.Stage) compare.Shift { return s.P99 })
	}
	return p.writeTo(w)
}

// writeReach says what the intervals cover.
func writeReach(p *page, r *compare.Result) {
	if r.Resampled == compare.Blocks {
		p.paragraph("With one run a side, the intervals cover only what varies within a run. Identical runs can differ " +
			"by more, most of all under --pace sleep. Before you act, record several of each in turn, and give them as --old and --new.")
	} else {
		p.paragraph("The intervals cover what varies from run to run, if old and new were recorded in turn.")
	}
}

func writeChange(p *page, old compare.Side, c *compare.Comparison) {
	name := func(s compare.Side) string {
		if len(s.Files) == 1 {
			return s.Files[0]
		}
		return counted(int64(len(s.Files)), "run")
	}
	all := c.Stages[record.EndToEnd.String()]
	p.paragraph("%s: %s against %s: %s.", strings.ToUpper(string(c.Change)), name(c.New), name(old), c.Reason)
	p.wrap("  ", "  ", fmt.Sprintf("end_to_end p50 %s, p99 %s, p99.9 %s; misses from %.3g%% to %.3g%%.",
		change(all.P50.Percent), change(all.P99.Percent), change(all.P999.Percent), old.MissPercent, c.New.MissPercent))
	for _, warning := range c.Warnings {
		p.wrap("  ", "    ", "WARNING: "+warning+".")
	}
}

func writeSide(p *page, name string, s compare.Side) {
	p.field(name, "%s: %s of %s missed (%.3g%%)", strings.Join(s.Files, ", "), termtext.Count(s.Misses), counted(s.Frames, "frame"), s.MissPercent)
}

func writeDifferences(p *page, differences []compare.Difference) {
	list := func(values []any) string {
		texts := make([]string, len(values))
		for i, value := range values {
			texts[i] = fmt.Sprint(value)
			if value == nil || value == "" {
				texts[i] = "(none)"
			}
		}
		return strings.Join(texts, " | ")
	}
	if len(differences) == 0 {
		p.field("differs", "nothing on record")
	}
	for _, d := range differences {
		p.field("differs", "%s: %s -> %s", d.Key, list(d.Old), list(d.New))
	}
}

func writeShifts(p *page, c *compare.Comparison, name string, margin float64, pick func(compare.Stage) compare.Shift) {
	const row = "%-13s %10s %10s %8s %20s  %s"
	p.blank()
	p.line(row, name+" in us", "old", "new", "change", "95% interval", fmt.Sprintf("margin %.3g%%", margin))
	for figure := range record.FigureCount {
		stage, ok := c.Stages[figure.String()]
		if !ok || figure != record.EndToEnd && pick(stage).Old == 0 && pick(stage).New == 0 { // as alloc mostly is
			continue
		}
		cells := ShiftCells(pick(stage))
		p.line(row, strings.Repeat("  ", depth[figure])+figure.String(), cells[0], cells[1], cells[2], cells[3], cells[4])
	}
}

// ShiftCells gives the old and the new time, the change, its interval and its verdict.
func ShiftCells(s compare.Shift) []string {
	interval := "too few frames"
	if s.Low != nil {
		interval = change(s.Low) + " to " + change(s.High)
	}
	return []string{fmt.Sprintf("%.1f", s.Old), fmt.Sprintf("%.1f", s.New), change(s.Percent), interval, string(s.Change)}
}

// change gives a large rise as a factor, which is shorter and easier to read.
func change(percent *float64) string {
	switch {
	case percent == nil:
		return "?"
	case *percent >= 900:
		return fmt.Sprintf("x%.0f", 1+*percent/100)
	case math.Abs(*percent) >= 100:
		return fmt.Sprintf("%+.0f%%", *percent)
	}
	return fmt.Sprintf("%+.1f%%", *percent)
}
