package agent

import (
	"strings"
	"testing"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/recent"
	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
	"jetlag/internal/sys/mono"
)

// addLive gives a run whose last frame has just ended, and which goes on.
func (r *recentRuns) addLive(budget time.Duration, loop recordtest.Loop) {
	batches := recordtest.Program(budget, nil, loop)
	batches[0].Manifest.OriginNS = int64(mono.Now() - time.Duration(loop.Frames)*10*time.Millisecond)
	last := batches[len(batches)-1]
	last.Kind = record.KindTally
	last.End = nil
	last.Manifest = nil
	var recorder analysis.Analyzer
	for _, b := range batches {
		recorder.Stamp(b)
		recorder.Add(b)
		r.add(b)
	}
}

func TestCleanServicesHideNoneThatMisses(t *testing.T) {
	var runs recentRuns
	runs.addLive(5*time.Millisecond, recordtest.Loop{Series: record.Series{Name: "bad"}, Frames: 100, SlowEvery: 2})
	for range 2 * mostRecentRuns {
		runs.addLive(time.Second, recordtest.Loop{Series: record.Series{Name: "clean"}, Frames: 100})
	}
	now := runs.now()
	s := &Status{Board: "b", Now: onlyFaults(now), rows: now.Rows, counters: runs.counted()}
	s.Runs, _ = runs.list()
	var text strings.Builder
	if err := s.Text(&text); err != nil {
		t.Fatal(err)
	}
	got := text.String() + metrics(s, time.Unix(0, 0))
	for _, want := range []string{
		"bad missed 50 of 100 frames in the last 5 minutes; last cause: ",
		`jetlag_run_p99_seconds{board="b"} 0.008` + "\n",
		`jetlag_run_budget_seconds{board="b"} 0.005` + "\n",
		`jetlag_recent_fault_ratio{board="b",kind="pipeline",name="bad"} 0.5` + "\n",
		`jetlag_end_to_end_misses_total{board="b",kind="pipeline",name="bad"} 50` + "\n",
		`jetlag_end_to_end_seconds_bucket{board="b",kind="pipeline",name="bad",le="0.002"} 50` + "\n",
		`jetlag_end_to_end_seconds_sum{board="b",kind="pipeline",name="bad"} 0.5` + "\n",
		`jetlag_end_to_end_seconds_count{board="b",kind="pipeline",name="clean"} 1600` + "\n",
	} {
		if !strings.Contains(strings.ReplaceAll(got, "\n          ", " "), want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
	if n := strings.Count(got, `fault_ratio{board="b",kind="pipeline",name="clean"}`); n != 1 {
		t.Errorf("namesakes have %d samples", n)
	}
}

func TestTheAgentsBudgetsJudgeTheRows(t *testing.T) {
	runs := recentRuns{budgets: boardBudgets}
	runs.addLive(0, recordtest.Loop{Series: record.Series{Name: "detector"}, Frames: 100, SlowEvery: 10})
	rows := runs.now().Rows
	if len(rows) != 1 || rows[0].BudgetUS != 5000 || rows[0].FiveMinutes != (recent.Counts{Frames: 100, Misses: 10}) {
		t.Errorf("%+v", rows)
	}
}
