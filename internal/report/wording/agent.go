package wording

import (
	"fmt"
	"strings"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/report/block"
	"jetlag/internal/sys/termtext"
)

// This file words what an agent sends: a run that has arrived in part, and the agent's own record.

// asRecordedSentence answers for the whole run, since a slow link and a full spool keep the worst frames and drop the
// rest.
func asRecordedSentence(n termtext.Notation, s *analysis.Summary) string {
	whole := s.AsRecorded
	budget := budgetName(n, s.Manifest)
	frames := counted(whole.Frames, "frame")
	absent := periodsWithNoFrame(whole.Missing, whole.Frames)
	andAbsent := markIf(whole.Missing > 0, ", and "+absent)
	switch {
	case s.Manifest != nil && s.Manifest.BudgetUS == 0:
		return fmt.Sprintf("As recorded, there were %s, and no budget to miss%s.", frames, andAbsent)
	case whole.Misses > 0:
		return fmt.Sprintf("As recorded, the %s was missed in %s of %s (%.3g%%)%s.",
			budget, termtext.Count(whole.Misses), frames, percent(whole.Misses, whole.Frames), andAbsent)
	case whole.Missing > 0:
		return fmt.Sprintf("As recorded, %s. The %s that came met the %s.", absent, frames, budget)
	case isTroubled(s):
		return fmt.Sprintf("As recorded, %s met the %s.", frames, budget)
	}
	return fmt.Sprintf("As recorded, the %s held in %s.", budget, frames)
}

// asRecordedDetails follows that sentence.
func asRecordedDetails(n termtext.Notation, s *analysis.Summary) []block.Block {
	var l list
	whole := s.AsRecorded
	if whole.P50US != nil && whole.P99US != nil && whole.MaxUS != nil {
		l.paragraph("Their end_to_end had p50 %s, p99 %s and max %s.",
			n.Span(*whole.P50US), n.Span(*whole.P99US), n.Span(*whole.MaxUS))
	}
	if whole.Cause != "" {
		l.paragraph("The top cause was %s.", whole.Cause)
	}
	switch {
	case s.Frames == 0:
		l.paragraph("This file has none of those frames.")
	case s.Misses == 0:
		l.paragraph("The details below cover only this file's %s.", counted(s.Frames, "frame"))
	default:
		l.paragraph("The details below cover only this file's %s, with %s. "+
			"Seconds with a miss are sent first and kept longest, so they may look worse than the run was.",
			counted(s.Frames, "frame"), counted(s.Misses, "miss"))
	}
	return l
}

func telemetryOnly(c analysis.Conditions) []block.Block {
	var l list
	if len(c.Telemetry) == 0 {
		l.headline("This is the agent's own record. It has no frames, and no readings.")
		return l
	}
	l.headline("The agent read %s, up to %s after its start.",
		counted(int64(len(c.Telemetry)), "sensor"), c.LastReading.Round(time.Second))
	if len(c.Throttled) > 0 {
		l.warning("WARNING: the clocks were cut: %s.", strings.Join(c.Throttled, "; "))
	}
	l.paragraph("This is its own record, which has no frames: those are in runs of their own.")
	return l
}

// Notes says what happened during a run, each under its time. Times count as in the charts and the worst frames.
func Notes(s *analysis.Summary) []block.Block {
	var l list
	if s.EarlierNotes > 0 {
		l.field("earlier", "%s, left out", counted(s.EarlierNotes, "note"))
	}
	for _, note := range s.Notes {
		l.field(termtext.Count(note.AtUS/1e6)+" s", "%s", note.Text)
	}
	return l
}
