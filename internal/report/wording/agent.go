package wording

import (
	"fmt"
	"slices"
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
	return asRecordedSentences(n, s)[0]
}

// asRecordedSentences has one for each chain with a budget and one for the frames, the gravest first.
func asRecordedSentences(n termtext.Notation, s *analysis.Summary) (sentences []string) {
	whole := s.AsRecorded
	failing := 0
	for i, c := range whole.Chains {
		if c.BudgetUS > 0 || i == 0 && whole.Frames == 0 {
			sentences = append(sentences, "As recorded, "+ChainStanding(n, c)+".")
		}
		if c.BadShare() > 0 {
			failing++
		}
	}
	switch {
	case whole.Frames == 0 && len(sentences) > 0:
		return sentences
	case whole.Misses+whole.Missing > 0:
		return slices.Insert(sentences, failing, framesAsRecorded(n, s))
	}
	return append(sentences, framesAsRecorded(n, s))
}

func framesAsRecorded(n termtext.Notation, s *analysis.Summary) string {
	whole := s.AsRecorded
	budget := budgetName(n, s.Manifest)
	hasBudget := s.Manifest == nil || s.Manifest.BudgetUS > 0
	if whole.BudgetUS > 0 {
		budget = "budget" // Each pipeline has its own.
		hasBudget = true
	}
	frames := counted(whole.Frames, "frame")
	absent := periodsWithNoFrame(whole.Missing, whole.Frames)
	andAbsent := markIf(whole.Missing > 0, ", and "+absent)
	switch {
	case !hasBudget:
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
	for _, sentence := range asRecordedSentences(n, s)[1:] {
		l.paragraph("%s", sentence)
	}
	if whole.P50US != nil && whole.P99US != nil && whole.MaxUS != nil {
		whose := "Their end_to_end"
		if whole.Series != "" {
			whose = "In " + whole.Series + ", end_to_end"
		}
		l.paragraph("%s had p50 %s, p99 %s and max %s.", whose,
			n.Span(*whole.P50US), n.Span(*whole.P99US), n.Span(*whole.MaxUS))
	}
	if whole.Cause != "" {
		l.paragraph("The top cause was %s.", whole.Cause)
	}
	switch {
	case len(whole.Chains) > 0:
		l.paragraph("The details below cover only this file's frames and messages. " +
			"Seconds with a miss are sent first and kept longest, so they may look worse than the run was.")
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
		l.field(termtext.Count(note.AtUS/1e6)+" s", "%s", Dated(note.Time, note.Text))
	}
	return l
}
