package textreport

import (
	"strings"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// This file words what comes from boards in the field: a run that has arrived in part, and the agent's own.

// writeAsRecorded answers for the whole run, since a slow link and a full spool keep the worst frames and drop the rest.
func writeAsRecorded(p *page, s *analysis.Summary) {
	whole := s.AsRecorded
	switch {
	case s.Manifest != nil && s.Manifest.BudgetUS == 0:
		p.paragraph("As recorded, there were %s, and no budget to miss.", counted(whole.Frames, "frame"))
	case whole.Misses > 0:
		p.paragraph("As recorded, the %s was missed in %s of %s (%.3g%%).",
			budgetName(s.Manifest), termtext.Count(whole.Misses), counted(whole.Frames, "frame"), 100*float64(whole.Misses)/float64(whole.Frames))
	default:
		p.paragraph("As recorded, the %s held in %s.", budgetName(s.Manifest), counted(whole.Frames, "frame"))
	}
	if whole.Missing > 0 {
		p.paragraph("%s had no frame.", counted(whole.Missing, "period"))
	}
	if whole.P50US != nil && whole.P99US != nil && whole.MaxUS != nil {
		p.paragraph("Their end_to_end had p50 %s, p99 %s and max %s.", termtext.Span(*whole.P50US), termtext.Span(*whole.P99US), termtext.Span(*whole.MaxUS))
	}
	if whole.Cause != "" {
		p.paragraph("The top cause was %s.", whole.Cause)
	}
	switch {
	case s.Frames == 0:
		p.paragraph("This file has none of those frames.")
	case s.Misses == 0:
		p.paragraph("The details below cover only this file's %s.", counted(s.Frames, "frame"))
	default:
		p.paragraph("The details below cover only this file's %s, with %s. Seconds with a miss are sent first and kept longest, "+
			"so they may look worse than the run was.", counted(s.Frames, "frame"), counted(s.Misses, "miss"))
	}
}

func writeTelemetryOnly(p *page, c analysis.Conditions) {
	if len(c.Telemetry) == 0 {
		p.paragraph("This is the agent's own record. It has no frames, and no readings.")
		return
	}
	p.paragraph("The agent read %s, up to %s after its start.", counted(int64(len(c.Telemetry)), "sensor"), c.LastReading.Round(time.Second))
	if len(c.Throttled) > 0 {
		p.paragraph("WARNING: the clocks were cut: %s.", strings.Join(c.Throttled, "; "))
	}
	p.paragraph("This is its own record, which has no frames: those are in runs of their own.")
}

// writeNotes gives times as the charts and the worst frames do.
func writeNotes(p *page, notes []record.Note) {
	if len(notes) > 0 {
		p.blank()
	}
	for _, n := range notes {
		p.field(termtext.Count(n.AtUS/1e6)+" s", "%s", n.Text)
	}
}
