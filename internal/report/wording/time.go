package wording

import (
	"fmt"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/report/block"
	"jetlag/internal/sys/termtext"
)

// When gives a moment of a run by the wall clock if that is known, and in seconds since the run's origin.
func When(t time.Time, seconds float64) string {
	if t.IsZero() {
		return fmt.Sprintf("%.3f s", seconds)
	}
	return fmt.Sprintf("%s (%.3f s)", termtext.TimeOfDay(t), seconds)
}

// Dated puts the time of day before a text, if it is known.
func Dated(t time.Time, text string) string {
	if t.IsZero() {
		return text
	}
	return termtext.TimeOfDay(t) + ": " + text
}

// coverage says which span of a run the figures are of, unless they are of it all.
func coverage(s *analysis.Summary) []block.Block {
	var l list
	switch span := s.Covers; {
	case span == nil || span.UntilS <= span.FromS:
	case span.From.IsZero():
		l.paragraph("This covers the run from %.3f s to %.3f s.", span.FromS, span.UntilS)
	default:
		l.paragraph("This covers %s.", termtext.Stretch(span.From, span.Until))
	}
	return l
}

// began gives the zero of the run's times.
func began(s *analysis.Summary) []block.Block {
	var l list
	switch {
	case s.Date.IsSet():
		l.field("began", "%s", termtext.TimeOfDay(s.Date.At(0)))
	case !s.Date.Origin.IsZero():
		l.field("began", "at an unknown time: the machine's date was never set")
	}
	return l
}

// dateRemark says why incidents have no time of day, or only a rough one.
func dateRemark(s *analysis.Summary) []block.Block {
	var l list
	hasIncidents := len(s.Diagnosis.Incidents) > 0 || len(explainedChains(s)) > 0
	if caveat := DateCaveat(s.Date); hasIncidents && caveat != "" {
		l.paragraph("%s", sentence(caveat))
	}
	return l
}

// DateCaveat is empty if the times of day are right, or if the run has lost its manifest, which is said elsewhere.
func DateCaveat(date record.Date) string {
	switch {
	case date.Origin.IsZero():
		return ""
	case !date.IsSet():
		return "the machine's date was never set, so no time of day is known"
	case !date.Exact:
		return "an older jetlag recorded this run, so its times of day may be a second or two off"
	}
	return ""
}
