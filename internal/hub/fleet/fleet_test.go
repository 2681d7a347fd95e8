package fleet_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jetlag/internal/hub/fleet"
	"jetlag/internal/record"
)

var now = time.Unix(1e9, 0)

// boards returns one of each kind. Board b has more misses than a, but a smaller share of them.
func boards() []*fleet.Board {
	return []*fleet.Board{
		{Name: "d", LastContact: now.Add(-61 * time.Second)},
		{
			Name: "c", LastContact: now.Add(-time.Hour), Model: "Orin", Ended: true,
			Latest: &fleet.Run{Ended: true, Frames: 500, P99US: new(30.0)},
		},
		{
			Name: "b", LastContact: now.Add(-time.Minute), Model: "Nano", Celsius: new(-1.0),
			Latest: &fleet.Run{BudgetUS: 100, Frames: 900, Misses: 15, P99US: new(20.0), Cause: "thermal"},
		},
		{
			Name: "a", LastContact: now, Model: "Orin", Celsius: new(-2.0), Labels: map[string]string{"site": "Oslo"},
			Latest: &fleet.Run{BudgetUS: 100, Frames: 100, Misses: 5, P99US: new(10.0), Cause: "gpu-clock"},
		},
	}
}

func TestATotalJudgesOnlyRunsWithABudget(t *testing.T) {
	want := fleet.Group{
		Boards: 4, Silent: 1, Stopped: 1,
		Judged: 2, Failing: 2, Frames: 1000, Misses: 20, MissShare: new(0.02),
		MedianP99US: new(20.0), WorstP99US: new(30.0), MaxCelsius: new(-1.0),
		Cause: "gpu-clock", // A tie goes by the alphabet.
	}
	if diff := cmp.Diff(want, fleet.Total(boards(), now)); diff != "" {
		t.Error(diff)
	}
}

func TestTheWorstComesFirstAndTheUnknownLast(t *testing.T) {
	for by, want := range map[string]string{
		"misses": "abcd", "p99": "cbad", "temperature": "bacd", "contact": "cdba", "name": "abcd",
	} {
		all := boards()
		known := fleet.Sort(all, by)
		if got := all[0].Name + all[1].Name + all[2].Name + all[3].Name; !known || got != want {
			t.Errorf("by %s: %s", by, got)
		}
	}
	var values []string
	for _, g := range fleet.Groups(boards(), fleet.PropertyNamed("model"), now) {
		values = append(values, g.Value)
	}
	if diff := cmp.Diff([]string{"Orin", "Nano", ""}, values); diff != "" {
		t.Error(diff)
	}
}

func TestABoardMatchesOnlyIfItHasEveryWord(t *testing.T) {
	a := boards()[3]
	if !a.Matches([]string{"site=oslo", "clock"}) || a.Matches([]string{"orin", "thermal"}) {
		t.Error("a word was missed, or one of two was enough")
	}
}

func TestMissingFramesAndDoubtsRankABoard(t *testing.T) {
	boards := []*fleet.Board{
		{Name: "clean", Latest: &fleet.Run{Frames: 100, BudgetUS: 10, P99US: new(9.0)}},
		{Name: "doubted", Latest: &fleet.Run{Doubt: "nothing was cut"}},
		{Name: "missed", Latest: &fleet.Run{Frames: 100, Misses: 10, BudgetUS: 10}},
		{Name: "starved", Latest: &fleet.Run{Frames: 150, Missing: 50}},
	}
	fleet.Sort(boards, "misses")
	for i, want := range []string{"starved", "missed", "doubted", "clean"} {
		if boards[i].Name != want {
			t.Errorf("place %d has %s, want %s", i, boards[i].Name, want)
		}
	}
	all := fleet.Total(boards, time.Time{})
	if all.Judged != 3 || all.Failing != 2 || all.InDoubt != 1 || all.Missing != 50 || *all.MissShare != 0.15 {
		t.Errorf("%+v", all)
	}
}

func TestABoardWhoseChainFailsIsNotFineHoweverManyFramesItHas(t *testing.T) {
	chain := func(misses, missing int64) []record.ChainStanding {
		return []record.ChainStanding{{Name: "to-wheels", BudgetUS: 80, Frames: 90, Misses: misses, Missing: missing}}
	}
	boards := []*fleet.Board{
		{Name: "clean", Latest: &fleet.Run{Chains: chain(0, 0)}},
		{Name: "found", Latest: &fleet.Run{Chains: []record.ChainStanding{{Frames: 5, Missing: 5}}}},
		{Name: "frames", Latest: &fleet.Run{Frames: 1000, Misses: 1, BudgetUS: 10}},
		{Name: "lossy", Latest: &fleet.Run{Chains: chain(0, 10)}},
		{Name: "slow", Latest: &fleet.Run{Frames: 1e6 - 1000, BudgetUS: 10, Chains: chain(18, 0)}},
	}
	fleet.Sort(boards, "misses")
	for i, want := range []string{"slow", "lossy", "frames", "clean", "found"} {
		if boards[i].Name != want {
			t.Errorf("place %d has %s, want %s", i, boards[i].Name, want)
		}
	}
	want := fleet.Group{
		Boards: 5, Judged: 4, Failing: 3, FailingChains: 2, Frames: 1e6, Misses: 1, MissShare: new(1e-6),
	}
	if diff := cmp.Diff(want, fleet.Total(boards, time.Time{})); diff != "" {
		t.Error(diff)
	}
}
