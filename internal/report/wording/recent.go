package wording

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"jetlag/internal/analysis/recent"
	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// Age gives a time that has gone by, in the unit that suits it.
func Age(seconds float64) string {
	switch d := time.Duration(seconds * float64(time.Second)); {
	case d < 2*time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h", d/time.Hour)
	default:
		return fmt.Sprintf("%d days", d/(24*time.Hour))
	}
}

var stateWords = map[recent.State]string{
	recent.Failing:  "with misses",
	recent.InDoubt:  "in doubt",
	recent.Missed:   "missed earlier",
	recent.Unjudged: "with no budget",
}

// StateCounts counts the pipelines and chains by their state, the worst first.
func StateCounts(counts map[recent.State]int) string {
	var parts []string
	for _, state := range recent.States {
		if counts[state] > 0 {
			parts = append(parts, StateCount(state, counts[state]))
		}
	}
	return strings.Join(parts, ", ")
}

// StateCount says how many have one state.
func StateCount(state recent.State, count int) string {
	if words, ok := stateWords[state]; ok {
		return fmt.Sprint(count, " ", words)
	}
	return fmt.Sprint(count, " ", state)
}

// Quiet says why a pipeline or a chain shows no frames, in words that follow its name. It is empty if it does.
func Quiet(r *recent.Row) string {
	switch r.State {
	case recent.Silent, recent.Idle:
		return "has had no " + UnitOf(r) + " for " + Age(r.QuietS)
	case recent.Absent:
		return "is in the budgets file, and has had no " + UnitOf(r)
	case recent.Stale:
		return "is not known, since its recorder has been silent for " + Age(r.QuietS)
	}
	return ""
}

// UnitOf names what a row counts.
func UnitOf(r *recent.Row) string {
	if r.IsChain {
		return "message"
	}
	return "frame"
}

// LastCause is empty if that is not known.
func LastCause(r *recent.Row) string { return r.Cause + markIf(r.Hop != "", " in "+r.Hop) }

// RecentFault says in a clause what is wrong with a pipeline or a chain whose state is a fault.
func RecentFault(r *recent.Row) string {
	switch {
	case r.State.IsMute():
		return r.Name + " " + Quiet(r)
	case r.State == recent.InDoubt && r.Doubt != nil:
		return r.Name + " is in doubt: " + r.Doubt.Text
	}
	counts, span := r.FiveMinutes, "5 minutes"
	if r.Minute.BadShare() > 2*counts.BadShare() {
		counts, span = r.Minute, "minute"
	}
	text := fmt.Sprintf("%s %s in the last %s", r.Name, Faults(counts, UnitOf(r)), span)
	return text + markIf(r.Cause != "", "; last cause: "+LastCause(r))
}

// WorstSeries tells of the series that has fared worst in a run, in a clause.
func WorstSeries(s *record.SeriesStanding) string {
	faults := Faults(recent.Counts{Frames: s.Frames, Misses: s.Misses, Missing: s.Missing}, "frame")
	span := markIf(s.Minutes > 0, fmt.Sprintf(" of its last %d minutes", s.Minutes))
	return cmp.Or(s.Name, "its pipeline") + " " + faults + span
}

// Faults tells of the misses and the missing periods among some frames or messages, in words that follow a name.
func Faults(c recent.Counts, unit string) string {
	var faults []string
	if c.Misses > 0 {
		faults = append(faults, fmt.Sprintf("missed %s of %s", termtext.Count(c.Misses), counted(c.Frames, unit)))
	}
	if c.Missing > 0 {
		periods := counted(c.Frames+c.Missing, "period")
		faults = append(faults, fmt.Sprintf("had no %s in %s of %s", unit, termtext.Count(c.Missing), periods))
	}
	return strings.Join(faults, ", and ")
}
