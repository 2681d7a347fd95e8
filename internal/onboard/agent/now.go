package agent

import (
	"fmt"
	"slices"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/counters"
	"jetlag/internal/analysis/recent"
	"jetlag/internal/onboard/top"
	"jetlag/internal/record"
	"jetlag/internal/report/metricnames"
	"jetlag/internal/sys/mono"
)

// This file tells how each pipeline and chain has fared in the last minutes, whichever run it is in.

// topAnswerer returns what answers jetlag top. It reads the sensors only while somebody asks.
func (a *agent) topAnswerer() func(skip, rows int) any {
	sensors := top.NewSensors(a.Clocks)
	return func(skip, rows int) any {
		s := &top.Snapshot{Board: a.Board, Hardware: sensors.Read(), Frames: a.runs.now().Page(skip, rows)}
		var own Status
		a.own.addStatus(&own)
		if own.Trouble != "" {
			s.Frames.Problems = slices.Insert(s.Frames.Problems, 0, "The agent cannot record: "+own.Trouble+".")
		}
		return s
	}
}

// now returns the rows of all runs, the worst first.
func (r *recentRuns) now() *top.Frames {
	r.mu.Lock()
	defer r.mu.Unlock()
	at := mono.Now()
	var rows []recent.Row
	var problems []string
	for _, run := range r.runs {
		if run.recent.IsPast(at) {
			continue
		}
		// The agent's file is the whole board's, so an entry that a run lacks may be another's.
		own := run.recent.Rows(at, run.judge == nil)
		for _, d := range doubtsOfWhole(r.judged(run), own) {
			problems = append(problems, fmt.Sprintf("%s is in doubt: %s. %s", nameOfRun(run.ID, own), d.Text, d.Next))
		}
		rows = append(withoutReplaced(rows, own), own...)
	}
	recent.Sort(rows)
	return top.NewFrames(rows, problems)
}

// nameOfRun adds the name of a row, since an id alone says nothing to who reads the screen.
func nameOfRun(id string, rows []recent.Row) string {
	if len(rows) == 0 {
		return fmt.Sprintf("Run %.8s", id)
	}
	return fmt.Sprintf("Run %.8s, which has %.40s,", id, rows[0].Name)
}

// withoutReplaced leaves out those that ended with no fault, and that go on in a later run.
func withoutReplaced(earlier, later []recent.Row) []recent.Row {
	return slices.DeleteFunc(earlier, func(old recent.Row) bool {
		isSame := func(r recent.Row) bool { return r.Name == old.Name && r.IsChain == old.IsChain }
		isOver := old.State == recent.Ended || old.State == recent.Absent && old.EndedS != nil
		return isOver && slices.ContainsFunc(later, isSame)
	})
}

// doubtsOfWhole returns those of a run that none of its rows tells of.
func doubtsOfWhole(run RunStatus, rows []recent.Row) []record.Doubt {
	doubts := run.recent.Doubts()
	if s := run.Standing; s != nil && s.Doubt != nil {
		isAbsence := s.Doubt.ID == analysis.DoubtNoSuchSeries || s.Doubt.ID == record.DoubtNoSuchChain
		tellsOfIt := func(r recent.Row) bool {
			return r.Doubt != nil && r.Doubt.Text == s.Doubt.Text || isAbsence && r.State == recent.Absent
		}
		if !slices.ContainsFunc(rows, tellsOfIt) && !slices.Contains(doubts, *s.Doubt) {
			doubts = append(doubts, *s.Doubt)
		}
	}
	return doubts
}

// onlyFaults keeps a status short enough for a serial line, however many pipelines there are.
func onlyFaults(all *top.Frames) *top.Frames {
	const most = 8
	few := *all
	few.Rows = []recent.Row{}
	for _, row := range all.Rows[:min(len(all.Rows), most)] {
		if row.State.IsFault() {
			row.History = ""
			few.Rows = append(few.Rows, row)
		}
	}
	return &few
}

// A recentFamily has a sample for each pipeline and chain, unless its value is nil.
type recentFamily struct {
	metricnames.Family
	value func(*recent.Row) *float64
}

func newRecentFamily(name, help string, value func(*recent.Row) *float64) recentFamily {
	return recentFamily{metricnames.OfSubject("recent_"+name, help), value}
}

var recentFamilies = []recentFamily{
	{metricnames.RecentFaults,
		func(r *recent.Row) *float64 {
			if c := r.FiveMinutes; c.Faults() == 0 && (c.Frames == 0 || r.BudgetUS == 0) {
				return nil
			}
			return new(r.FiveMinutes.BadShare())
		}},
	newRecentFamily("p99_seconds", "The 99th percentile of end_to_end in the last minute.",
		func(r *recent.Row) *float64 {
			if r.P99US == nil {
				return nil
			}
			return new(*r.P99US / 1e6)
		}),
	{metricnames.RecentBudget,
		func(r *recent.Row) *float64 {
			if r.BudgetUS == 0 {
				return nil
			}
			return new(r.BudgetUS / 1e6)
		}},
	newRecentFamily("rate_hertz", "Frames a second, in the last seconds.",
		func(r *recent.Row) *float64 { return r.RateHz }),
	newRecentFamily("silent", "1 if frames are owed and none is seen, and 0 if not.",
		func(r *recent.Row) *float64 { return new(metricnames.Truth(r.State.IsMute())) }),
	newRecentFamily("in_doubt", "1 if it has a doubt, such as a crash, and 0 if not.",
		func(r *recent.Row) *float64 { return new(metricnames.Truth(r.Doubt != nil)) }),
}

// addRecent takes sorted rows. Of namesakes it keeps the first, which is the worst.
func (e *exposition) addRecent(rows []recent.Row) {
	for _, f := range recentFamilies {
		seen := map[counters.Key]bool{}
		for i := range rows {
			key := rows[i].Key()
			if value := f.value(&rows[i]); value != nil && !seen[key] {
				e.add(f.Family, *value, key.Kind, key.Name)
				seen[key] = true
			}
		}
	}
}
