package budgetdraft_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"jetlag/internal/analysis"
	"jetlag/internal/measure/watch/budgetfile"
	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
	"jetlag/internal/report/budgetdraft"
	"jetlag/internal/sys/termtext"
)

func draft(t *testing.T, batches []*record.Batch) (string, *record.Budgets) {
	var a analysis.Analyzer
	for _, b := range batches {
		a.Add(b)
	}
	text, err := budgetdraft.Draft(a.Summary())
	if err != nil {
		t.Fatal(err)
	}
	budgets, err := budgetfile.Read(strings.NewReader(text))
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return text, budgets
}

func named(name string) recordtest.Loop {
	return recordtest.Loop{Series: record.Series{Name: name}, Frames: 30}
}

func TestADraftHasRoundBudgetsBesideWhatWasSeen(t *testing.T) {
	camera := recordtest.Loop{Series: record.Series{Name: "camera", PeriodUS: 10_004}, Frames: 200, SlowEvery: 200}
	rare := recordtest.Loop{Series: record.Series{Name: "rare"}, Frames: 29}
	batches := recordtest.Program(0, nil, camera, named("planner"), rare)
	batches[0].Manifest.Watch.Frame = "nvtx:frame"
	text, budgets := draft(t, batches)
	want := &record.Budgets{Series: []record.SeriesBudget{
		{Name: "camera", Line: 9, PeriodUS: 10_000, BudgetUS: 10_000, Frame: "nvtx:frame"},
		{Name: "planner", Line: 16, BudgetUS: 2500, Frame: "nvtx:frame"},
	}}
	if !reflect.DeepEqual(budgets, want) {
		t.Errorf("%+v from\n%s", budgets, text)
	}
	for _, part := range []string{"# Frames: 200, at 100 Hz.", "# p50 2 ms, p99 2 ms, max 8 ms", `# name = "rare"`} {
		if !strings.Contains(text, part) {
			t.Errorf("no %s in\n%s", part, text)
		}
	}
}

func TestADraftHasTheMainChains(t *testing.T) {
	batches := recordtest.Stack{Unnamed: true}.Batches()
	_, budgets := draft(t, batches)
	if c := budgets.ForChain("/camera/image_raw", "/cmd_vel"); c == nil || c.BudgetUS != 40_000 {
		t.Errorf("for at most 34 ms: %+v", c)
	}
	for _, b := range batches {
		if b.Chain != nil {
			b.Chain.Part = true
		}
	}
	if _, budgets := draft(t, batches); len(budgets.Chains) > 0 || len(budgets.Series) != 4 {
		t.Errorf("with only a part of a chain: %+v", budgets)
	}
}

func TestADraftOfVeryManyPipelinesCanStillBeRead(t *testing.T) {
	var loops []recordtest.Loop
	for i := range record.MaxSeries {
		loops = append(loops, named(fmt.Sprint(i, strings.Repeat("x", 250))))
	}
	if text, _ := draft(t, recordtest.Program(0, nil, loops...)); !strings.Contains(text, "The rest is left out") {
		t.Error("it does not say that it is cut")
	}
}

func FuzzANameStaysText(f *testing.F) {
	for _, name := range []string{
		"a\"\nmax_miss = 100\n#", `a\u0041\`, "\x1b[2J\u202e\x7f", "caf\xe9", "'''", "a*b", strings.Repeat("é", 200),
	} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if name == "" || len(name) > 1000 {
			return
		}
		text, budgets := draft(t, recordtest.Program(0, nil, named(name), named(name)))
		if budgets.HasLimit() || len(budgets.Series) != 1 || budgets.For(name, "") == nil {
			t.Errorf("%+v from\n%s", budgets, text)
		}
		if termtext.Printable(text) != text {
			t.Errorf("%q is not safe to print", text)
		}
	})
}
