package agent

import (
	"errors"
	"strings"
	"testing"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
)

var boardBudgets = Budgets{Path: "b.toml", Entries: &record.Budgets{Series: []record.SeriesBudget{
	{Name: "detector", BudgetUS: 5000},
	{Name: "of another run", BudgetUS: 5000},
}}}

// handedRun has a manifest, a description, 100 frames of which 10 take 8 ms, and an end with a standing.
func handedRun(budget time.Duration) []*record.Batch {
	detector := recordtest.Loop{Series: record.Series{Name: "detector"}, Frames: 100, SlowEvery: 10}
	batches := recordtest.Program(budget, nil, detector)
	var recorder analysis.Analyzer
	for _, b := range batches {
		recorder.Stamp(b)
		recorder.Add(b)
	}
	return batches
}

func TestTheAgentJudgesOnlyWhatItSoundlyCan(t *testing.T) {
	for name, c := range map[string]struct {
		budgets  Budgets
		own      time.Duration
		order    []int
		isJudged bool
		misses   int64
		doubt    string
	}{
		"in order":                {budgets: boardBudgets, order: []int{0, 1, 2, 3}, isJudged: true, misses: 10},
		"frames last, with twins": {budgets: boardBudgets, order: []int{0, 1, 3, 1, 2, 2}, isJudged: true, misses: 10},
		"frames twice":            {budgets: boardBudgets, order: []int{0, 1, 2, 2, 3}, isJudged: true, misses: 10},
		"frames lost":             {budgets: boardBudgets, order: []int{0, 1, 3}, isJudged: true, doubt: "only a part"},
		"begun before the agent":  {budgets: boardBudgets, order: []int{2, 3}},
		"with a budget":           {budgets: boardBudgets, own: time.Second, order: []int{0, 1, 2, 3}},
		"with no file":            {order: []int{0, 1, 2, 3}},
		"with a bad file": {
			budgets: Budgets{Path: "b.toml", Err: errors.New("line 3")}, order: []int{0, 1, 2, 3},
			isJudged: true, doubt: "cannot judge it: line 3",
		},
	} {
		runs := recentRuns{budgets: c.budgets}
		batches := handedRun(c.own)
		for _, i := range c.order {
			runs.add(batches[i])
		}
		all, misses := runs.list()
		s := all[0].Standing
		doubted := s.Doubt != nil && strings.Contains(s.Doubt.Text, c.doubt)
		if (all[0].JudgedBy != "") != c.isJudged || s.Misses != c.misses || misses != c.misses ||
			doubted != (c.doubt != "") {
			t.Errorf("%s: %d misses in all, and %+v with %+v", name, misses, s, s.Doubt)
		}
	}
}

func TestTheCountOfJudgedMissesOutlastsTheirRuns(t *testing.T) {
	runs := recentRuns{budgets: boardBudgets}
	for range mostRecentRuns + 2 {
		for _, b := range handedRun(0) {
			runs.add(b)
		}
	}
	if all, misses := runs.list(); misses != 10*(mostRecentRuns+2) || all[0].BudgetUS != 5000 {
		t.Errorf("%d misses, and %+v", misses, all[0])
	}
}
