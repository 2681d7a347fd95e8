package analysis

import (
	"math"
	"slices"
	"time"

	"jetlag/internal/analysis/causes"
	"jetlag/internal/record"
)

// This file gives a summary its times of day, and says what changes where it covers only a span of a run.

// Span is the part of a run that a summary covers.
type Span struct {
	// These count from the manifest's origin.
	FromS  float64 `json:"since_s"`
	UntilS float64 `json:"until_s"`
	// These are absent if the date was never set.
	From  time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
}

// Note is something that happened during a run, with its time of day if that is known.
type Note struct {
	record.Note
	Time time.Time `json:"time,omitzero"`
}

// isSpan reports whether the batches are only those of a span.
func (l *Ledger) isSpan() bool { return l.view.Window != nil }

// addSpan takes what the cut of a span has found.
func (a *Analyzer) addSpan(s *Summary) {
	w := a.view.Window
	if w == nil {
		return
	}
	s.Covers = &Span{
		FromS:  w.From.Seconds(),
		UntilS: w.Until.Seconds(),
		From:   a.Date.At(w.From),
		Until:  a.Date.At(w.Until),
	}
	var doubts []Doubt
	for _, d := range a.view.Doubts {
		doubts = append(doubts, Doubt{Doubt: d})
	}
	if len(doubts) > 0 {
		s.Doubts = slices.Concat(doubts, s.Doubts)
	}
	s.absent = a.view.Absent
	for _, own := range s.AllSeries() {
		own.absent = a.view.Absent
	}
	for _, c := range s.AllChains() {
		c.absent = a.view.Absent
	}
}

// unsettled says why only the run's end could let it pass. It is empty if that is not needed.
// The agent's runs tell as they go on what others tell at their end.
func (l *Ledger) unsettled() string {
	switch {
	case !l.isSpan() && l.isRecording():
		return "it is still recording; let it reach its end, or judge a span of it with --since"
	case l.isSpan() && l.view.Unfinished && l.Kind == record.WatchRun && !l.Manifest.Watch.Unattended:
		return "only the run's end tells whether jetlag saw all of the program; let it reach that"
	}
	return ""
}

func (l *Ledger) isRecording() bool { return l.view.Recording && l.End == nil }

// addTimesOfDay dates all that has a time.
func (s *Summary) addTimesOfDay(date record.Date) {
	at := func(seconds float64) time.Time { return date.At(time.Duration(math.Round(seconds * 1e9))) }
	dateIncidents := func(all []causes.Incident) {
		for i := range all {
			all[i].Time = at(all[i].Due)
		}
	}
	dateFrames := func(part *Summary) {
		dateIncidents(part.Diagnosis.Incidents)
		for i := range part.Worst {
			part.Worst[i].Time = at(part.Worst[i].Due)
		}
	}
	s.Date = date
	dateFrames(s)
	for i := range s.Notes {
		s.Notes[i].Time = date.At(time.Duration(s.Notes[i].AtUS) * time.Microsecond)
	}
	for _, own := range s.AllSeries() {
		dateFrames(own.Summary)
	}
	for _, c := range s.AllChains() {
		dateFrames(c.Summary)
		for _, j := range []*Journey{c.Typical, c.Slowest} {
			if j != nil {
				j.Time = at(j.Start)
			}
		}
	}
}
