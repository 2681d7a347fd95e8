package rejudge_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/rejudge"
	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
)

func summarize(terms rejudge.Terms, batches []*record.Batch) (*analysis.Summary, error) {
	var a analysis.Analyzer
	err := terms.Judge(func(add func(*record.Batch)) error {
		for _, b := range batches {
			add(b)
		}
		return nil
	}, a.Add)
	s := a.Summary()
	s.Judge(5)
	return s, err
}

// figures leaves out the manifest, whose notes say that the run was judged again.
func figures(t *testing.T, terms rejudge.Terms, batches []*record.Batch) string {
	s, err := summarize(terms, batches)
	s.Manifest = nil
	text, _ := json.Marshal(s)
	if err != nil || len(text) == 0 {
		t.Fatal(err)
	}
	return string(text)
}

func fileOf(entries ...record.SeriesBudget) *record.Budgets { return &record.Budgets{Series: entries} }

var loops = []recordtest.Loop{
	{Series: record.Series{Name: "/a:timer", Owner: "/a", PeriodUS: 10_000}, Frames: 400, SlowEvery: 10},
	{Series: record.Series{Name: "b"}, Frames: 300, SlowEvery: 3, GapEvery: 50},
}

func TestARunJudgedAgainIsAsIfItHadBeenRecordedSo(t *testing.T) {
	all := []rejudge.Terms{
		{Budget: time.Millisecond},
		{Budget: 5 * time.Millisecond},
		{Budget: 8 * time.Millisecond},
		{Budgets: fileOf(record.SeriesBudget{Name: "a", BudgetUS: 3000})},
		{Budgets: fileOf(record.SeriesBudget{Name: "b", BudgetUS: 9000}), Budget: 3 * time.Millisecond},
	}
	for _, recorded := range append(all, rejudge.Terms{}) {
		batches := recordtest.Program(recorded.Budget, recorded.Budgets, loops...)
		before := figures(t, rejudge.Terms{}, batches)
		for _, terms := range all {
			want := figures(t, rejudge.Terms{}, recordtest.Program(terms.Budget, terms.Budgets, loops...))
			if got := figures(t, terms, batches); got != want {
				t.Errorf("recorded with %+v, and judged by %+v:\n%.600s\nwant\n%.600s", recorded, terms, got, want)
			}
		}
		if figures(t, rejudge.Terms{}, batches) != before {
			t.Errorf("the batches of %+v were changed", recorded)
		}
	}
}

func TestAChainIsFoundByItsEndsAndTakesItsEntrysNameAndBudget(t *testing.T) {
	named := recordtest.Stack{Budget: 33 * time.Millisecond}.Batches()
	terms := rejudge.Terms{Budgets: named[0].Manifest.Budgets()}
	found := recordtest.Stack{Unnamed: true}.Batches()
	if got, want := figures(t, terms, found), figures(t, rejudge.Terms{}, named); got != want {
		t.Errorf("%.600s\nwant\n%.600s", got, want)
	}
	// One message in five takes 34 ms.
	if s, _ := summarize(terms, found); s.Chains[0].Misses != 100 || s.Verdict != analysis.Fail {
		t.Errorf("%s: %+v", s.Verdict, s.Chains[0].Summary)
	}
	s, _ := summarize(rejudge.Terms{Budget: time.Second}, named)
	if c := s.Chains[0]; c.Named || c.Misses > 0 || c.Name != "/camera/image_raw -> /cmd_vel" {
		t.Errorf("with no entry: %+v", c)
	}
}

func TestASeriesIsJudgedByItsLastNameFromItsFirstFrame(t *testing.T) {
	batches := recordtest.Program(0, nil, loops[1])
	renamed := *batches[1]
	renamed.Series = &record.Series{ID: 1, Name: "b#2"}
	batches = slices.Insert(batches, 3, &renamed)
	s, err := summarize(rejudge.Terms{Budgets: fileOf(record.SeriesBudget{Name: "b#2", BudgetUS: 5000})}, batches)
	if err != nil || s.Misses != 100 || s.Missing != 6 {
		t.Errorf("%d misses and %d missing; %v", s.Misses, s.Missing, err)
	}
}

func TestWhatCannotBeJudgedAgainIsSaidAndDoesNotPass(t *testing.T) {
	for says, entry := range map[string]record.SeriesBudget{
		"":                               {Name: "a", PeriodUS: 10_100},
		"cut by auto, and not by sync:2": {Name: "a", Frame: "sync:2"},
		"held to a period of 10 ms, and not to 9": {Name: "a", PeriodUS: 9000},
		"held to no period, and not to 10 ms":     {Name: "b", PeriodUS: 10_000},
	} {
		entry.BudgetUS = 9000
		s, err := summarize(rejudge.Terms{Budgets: fileOf(entry)}, recordtest.Program(0, nil, loops...))
		if err != nil || (s.Verdict == analysis.Pass) != (says == "") || !strings.Contains(s.Gate.Reason, says) {
			t.Errorf("%+v: %s, since %s; %v", entry, s.Verdict, s.Gate.Reason, err)
		}
	}
}

func TestTheNewFilesLimitTakesThePlaceOfTheRecordedOne(t *testing.T) {
	batches := recordtest.Program(time.Second, nil, loops[0])
	batches[0].Manifest.MaxMiss = new(50.0)
	budgets := fileOf(record.SeriesBudget{Name: "a", BudgetUS: 5000})
	for _, limit := range []*float64{nil, new(1.0)} {
		budgets.MaxMiss = limit
		s, _ := summarize(rejudge.Terms{Budgets: budgets}, batches)
		s.JudgeIfLimited(nil)
		if (s.Verdict == analysis.Fail) != (limit != nil) {
			t.Errorf("%s, by %+v", s.Verdict, s.Gate)
		}
	}
}

func TestARunThatCannotBeJudgedAtAllIsRefused(t *testing.T) {
	terms := rejudge.Terms{Budgets: fileOf(record.SeriesBudget{Name: "a", BudgetUS: 5000})}
	for says, manifest := range map[string]*record.Manifest{
		"its manifest is lost":  nil,
		"only frames of run":    {Probe: new(record.Probe)},
		"the built-in pipeline": {Command: "run"},
		"rounded to 1ms":        {Watch: new(record.Watch), ResolutionUS: 1000},
	} {
		if _, err := summarize(terms, []*record.Batch{{Manifest: manifest}}); !strings.Contains(fmt.Sprint(err), says) {
			t.Errorf("%+v: %v", manifest, err)
		}
	}
}

func TestWhatTheFramesDoNotShowKeepsATighterBudgetFromPassing(t *testing.T) {
	loop := recordtest.Loop{Frames: 400}
	loop.Series = record.Series{Name: "a", PeriodUS: 10_000, SlowestLateUS: 30_000, SlowestHandedOnUS: 40_000}
	batches := recordtest.Program(0, nil, loop)
	for _, c := range []struct {
		terms rejudge.Terms
		want  analysis.Verdict
	}{
		{rejudge.Terms{Budget: 50 * time.Millisecond}, analysis.Pass},
		{rejudge.Terms{Budget: 35 * time.Millisecond}, analysis.Inconclusive},
		{
			rejudge.Terms{Budgets: fileOf(record.SeriesBudget{Name: "a", BudgetUS: 35_000, PeriodUS: 10_000})},
			analysis.Pass,
		},
		{rejudge.Terms{Budgets: fileOf(record.SeriesBudget{Name: "a", BudgetUS: 25_000})}, analysis.Pass},
		{
			rejudge.Terms{Budgets: fileOf(record.SeriesBudget{Name: "a", BudgetUS: 25_000, PeriodUS: 10_000})},
			analysis.Inconclusive,
		},
	} {
		if s, err := summarize(c.terms, batches); err != nil || s.Verdict != c.want {
			t.Errorf("%+v: %s, %v; %v", c.terms, s.Verdict, s.Doubts, err)
		}
	}
}

func TestALoopPassesOnlyABudgetThatHasRoomForWhatMayBelongToItsFrames(t *testing.T) {
	for _, series := range []record.Series{
		{Name: "asks", SlowestWithReplyUS: 60_000},
		{Name: "gives", SlowestUsedElsewhereUS: 60_000},
	} {
		loop := recordtest.Loop{Frames: 400}
		loop.Series = series
		for budget, want := range map[time.Duration]analysis.Verdict{
			50 * time.Millisecond: analysis.Inconclusive,
			70 * time.Millisecond: analysis.Pass,
		} {
			s, err := summarize(rejudge.Terms{Budget: budget}, recordtest.Program(0, nil, loop))
			if err != nil || s.Verdict != want {
				t.Errorf("%s, %v: %s, %v; %v", series.Name, budget, s.Verdict, s.Doubts, err)
			}
		}
	}
}

func TestALoopThatStoodStillPassesOnlyABudgetThatAllowsIt(t *testing.T) {
	loop := recordtest.Loop{Frames: 400}
	loop.Series = record.Series{Name: "a", PeriodUS: 10_000, SlowestLateUS: 2e6}
	for budget, want := range map[time.Duration]analysis.Verdict{
		50 * time.Millisecond: analysis.Inconclusive,
		3 * time.Second:       analysis.Pass,
	} {
		s, err := summarize(rejudge.Terms{Budget: budget}, recordtest.Program(0, nil, loop))
		if err != nil || s.Verdict != want {
			t.Errorf("%v: %s, %v; %v", budget, s.Verdict, s.Doubts, err)
		}
	}
}
