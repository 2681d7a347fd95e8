package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"jetlag/internal/hub/fleet"
	"jetlag/internal/record"
)

func TestTotalsAreTheSameWhateverComesLateOrTwice(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		var batches []*record.Batch
		for run := range 20 {
			for second := range int64(5) {
				b := &record.Batch{Run: fmt.Sprint(run), Seq: uint64(second), Kind: record.KindTally}
				b.Standing = &record.Standing{Frames: 1000 * (second + 1), Misses: second, Missing: 2 * second}
				for range 1 + random.IntN(3) {
					batches = append(batches, b)
				}
			}
		}
		random.Shuffle(len(batches), func(i, j int) { batches[i], batches[j] = batches[j], batches[i] })
		var board Board
		apart := map[string]Run{}
		now := time.Unix(1e9, 0)
		for _, b := range batches {
			now = now.Add(time.Duration(random.IntN(60)) * time.Second)
			for _, r := range board.Retire(func(id string) bool { return id == b.Run }) {
				apart[r.ID] = r
			}
			if board.Find(b.Run) == nil {
				board.Admit(apart[b.Run].Join(Run{ID: b.Run}))
			}
			account, _ := Tell(b, now)
			board.Add(account)
		}
		if board.Total != (Counts{Frames: 100_000, Misses: 80, Missing: 160}) || len(board.Runs) > 12 {
			t.Fatalf("seed %d: %+v, with %d runs in the record", seed, board.Total, len(board.Runs))
		}
	}
}

// A record that cannot be stored would be tried again without end.
func TestNoBatchMakesARecordThatCannotBeStored(t *testing.T) {
	account, err := Tell(&record.Batch{
		Manifest: &record.Manifest{BudgetUS: math.Inf(1)},
		Standing: &record.Standing{
			P99US: new(math.NaN()), BudgetUS: math.NaN(),
			Chains: []record.ChainStanding{{BudgetUS: math.Inf(1), P99US: new(math.NaN())}},
		},
	}, time.Now())
	if _, jsonErr := json.Marshal(account); err != nil || jsonErr != nil {
		t.Error(err, jsonErr)
	}
	lowerings := []record.Standing{{Frames: -1}, {Missing: -1}, {Chains: []record.ChainStanding{{Misses: -1}}}}
	for _, lowering := range lowerings {
		if _, err = Tell(&record.Batch{Standing: &lowering}, time.Now()); !errors.Is(err, record.ErrBadBatch) {
			t.Errorf("%+v would lower the totals: %v", lowering, err)
		}
	}
}

func TestARunShowsItsLatestStandingAndWithdrawnPeriodsHideNoLaterOnes(t *testing.T) {
	var board Board
	board.Admit(Run{ID: "a"})
	for seq, standing := range []record.Standing{
		{Doubt: &record.Doubt{Text: "nothing was cut"}},
		{Frames: 10, Missing: 30},
		{Frames: 20, Doubt: &record.Doubt{Text: "lidar has another rate"}},
		{Frames: 30, Missing: 4},
	} {
		account, _ := Tell(&record.Batch{Run: "a", Seq: uint64(seq), Standing: &standing}, time.Unix(1e9, 0))
		board.Add(account)
		latest := board.View(fleet.ID{}, false).Latest
		if latest == nil || latest.Missing != standing.Missing || (latest.Doubt == "") != (standing.Doubt == nil) {
			t.Errorf("after %+v, it shows %+v", standing, latest)
		}
	}
	if got := board.View(fleet.ID{}, false); got.Missing != 4 || got.Withdrawn != 30 {
		t.Errorf("%d missing in all, and %d withdrawn", got.Missing, got.Withdrawn)
	}
}

func TestABoardsTextIsKeptShortAndPrintable(t *testing.T) {
	for text, want := range map[string]string{
		"Jetson Orin Nano":       "Jetson Orin Nano",
		"a\x1b[2J\n":             `a\x1b[2J\n`,
		strings.Repeat("時", 100): strings.Repeat("時", 66) + "...",
	} {
		if got := Clip(text); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestARunOfOnlyChainsIsShownAndAddsNoFrames(t *testing.T) {
	var board Board
	board.Admit(Run{ID: "a"})
	standing := &record.Standing{Chains: []record.ChainStanding{{Name: "a\nb", BudgetUS: 9, Frames: 50, Misses: 2}}}
	account, _ := Tell(&record.Batch{Run: "a", Standing: standing}, time.Unix(1e9, 0))
	board.Add(account)
	got := board.View(fleet.ID{}, false)
	want := record.ChainStanding{Name: `a\nb`, BudgetUS: 9, Frames: 50, Misses: 2}
	if got.Frames != 0 || got.Misses != 0 || got.Latest == nil || got.Latest.Chains[0] != want {
		t.Errorf("%+v, with the run %+v", got, got.Latest)
	}
}

func TestABoardIsStoppedOnlyIfItsLastRunAndItsAgentEnded(t *testing.T) {
	type run struct {
		command, boot string
		ended         bool
	}
	for _, c := range []struct {
		want fleet.State
		runs []run // in the order in which they begin, and are heard of
	}{
		{fleet.Silent, []run{{"agent", "a", false}, {"run", "a", true}}},
		{fleet.Silent, []run{{"run", "a", true}, {"agent", "a", false}}},
		{fleet.Silent, []run{{"run", "a", true}, {"probe", "a", false}}},
		{fleet.Stopped, []run{{"probe", "a", true}}},
		{fleet.Stopped, []run{{"agent", "a", true}, {"run", "a", true}}},
		{fleet.Stopped, []run{{"agent", "a", false}, {"agent", "a", true}}},
		{fleet.Stopped, []run{{"agent", "a", false}, {"run", "b", true}}},
	} {
		var board Board
		now := time.Unix(1e9, 0)
		for i, r := range c.runs {
			now = now.Add(time.Hour)
			account := Run{ID: fmt.Sprint(i), FirstSeen: now, LastSeen: now, Ended: r.ended}
			account.About = &About{Command: r.command, Boot: r.boot, OriginUS: int64(i) * 1e6}
			if r.command == "run" {
				account.Counted.Frames = 10
			}
			board.Admit(Run{ID: account.ID})
			board.Add(account)
		}
		view := board.View(fleet.ID{}, false)
		if got := view.State(now.Add(2 * time.Minute)); got != c.want {
			t.Errorf("after %+v it is %s, want %s", c.runs, got, c.want)
		}
	}
}

func TestAnOldFileTakesItsPlaceInThePast(t *testing.T) {
	now := time.Date(2026, 3, 20, 12, 0, 0, 0, time.UTC)
	type run struct {
		id, command string
		age         time.Duration
	}
	const day = 24 * time.Hour
	present := run{"present", "run", time.Second}
	week, month, agent := run{"week", "run", 7 * day}, run{"month", "run", 30 * day}, run{"agent", "agent", 40 * day}
	for _, sent := range [][]run{
		{present, month, week, agent}, {month, agent, present, week}, {week, agent, month, present},
	} {
		var board Board
		for i, r := range sent {
			at := now.Add(time.Duration(i) * time.Second)
			account, _ := Tell(&record.Batch{
				Run: r.id, Kind: record.KindEnd, Standing: &record.Standing{Frames: 10},
				Manifest: &record.Manifest{
					Command: r.command, Host: record.Host{BootID: r.id}, Labels: map[string]string{"release": r.id},
					Started: at.Add(-r.age).Format(time.RFC3339),
				},
			}, at)
			board.Admit(Run{ID: r.id})
			board.Add(account)
		}
		var order []string
		for _, r := range board.List(nil) {
			order = append(order, r.ID)
		}
		view := board.View(fleet.ID{}, false)
		if view.Latest.ID != "present" || view.Labels["release"] != "present" ||
			strings.Join(order, " ") != "present week month agent" {
			t.Errorf("after %v, the runs are %v, and the board is %+v", sent, order, view)
		}
	}
}
