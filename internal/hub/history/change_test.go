package history_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"jetlag/internal/hub/fleet"
	"jetlag/internal/hub/fleet/fleettest"
	"jetlag/internal/record"
)

// rollout gives boards of different speeds two releases. Each run is off by a share, as processes are.
func rollout(t *testing.T, seed uint64, boards int, noise float64, factor func(board int) float64) *book {
	k := newBook(t)
	random := rand.New(rand.NewPCG(seed, 0))
	for i := range boards {
		usual := float64(6*ms) * (1 + random.Float64())
		about := func(d float64) time.Duration { return time.Duration(d * math.Exp(noise*random.NormFloat64())) }
		began := now.Add(time.Duration(i)*time.Second - time.Hour)
		k.live(fmt.Sprint("bot-", i), service("1.4", began, 5, about(usual)))
		k.live(fmt.Sprint("bot-", i), service("1.5", began.Add(58*time.Minute), 5, about(usual*factor(i))))
	}
	return k
}

func worse(c fleet.Change) (boards []string) {
	for _, w := range c.Worse {
		boards = append(boards, w.Board.Name+" "+w.By)
	}
	slices.Sort(boards)
	return boards
}

func TestJustTheBoardsThatGotSlowerAreNamed(t *testing.T) {
	for seed := range uint64(10) {
		k := rollout(t, seed, 50, 0.02, func(i int) float64 { return map[bool]float64{true: 1.3, false: 1}[i%20 == 3] })
		change := k.Change(all, release, "1.4", "1.5")
		if !slices.Equal(worse(change), []string{"bot-23 p50", "bot-3 p50", "bot-43 p50"}) || change.Compared != 50 {
			t.Errorf("seed %d: %v of %d", seed, worse(change), change.Compared)
		}
	}
}

func TestAnUpdateThatSlowsHalfOrAllIsNotTakenForChance(t *testing.T) {
	for _, slowed := range []int{10, 20} {
		k := rollout(t, 1, 20, 0.02, func(i int) float64 { return map[bool]float64{true: 1.4, false: 1}[i < slowed] })
		change := k.Change(all, release, "1.4", "1.5")
		if shift := change.Subjects[0].P50; len(change.Worse) != slowed || shift.Verdict != "slower" || !shift.Paired {
			t.Errorf("%d named of %d; %s", len(change.Worse), slowed, text(shift))
		}
	}
}

func TestTheIntervalHoldsTheTrueRatioAndNoisyBoardsAreSeldomNamed(t *testing.T) {
	const fleets, boards = 100, 12
	var held, named int
	for seed := range uint64(fleets) {
		change := rollout(t, seed, boards, 0.06, func(int) float64 { return 1 }).Change(all, release, "1.4", "1.5")
		if shift := change.Subjects[0].P50; shift.Low < 1 && shift.High > 1 {
			held++
		}
		named += len(change.Worse)
	}
	if held < 90 || named > fleets*boards/100 {
		t.Errorf("%d of %d intervals hold it, and %d boards were named", held, fleets, named)
	}
}

func TestDifferentBoardsAreComparedAsTwoSamples(t *testing.T) {
	k := newBook(t)
	for i := range 8 {
		median := time.Duration(8000+4000*(i%2)+50*i) * time.Microsecond
		k.live(fmt.Sprint(i), service([]string{"1.4", "1.5"}[i%2], now, 5, median))
	}
	change := k.Change(all, release, "1.4", "1.5")
	if shift := change.Subjects[0].P50; shift.Paired || shift.Boards != 8 || !isNear(&shift.Ratio, 1.49, 0.03) {
		t.Error(text(change))
	}
}

func TestMoreMissingFramesAreWorseAndAnotherDefinitionIsNotCompared(t *testing.T) {
	k := newBook(t)
	for _, board := range []string{"gaps", "upgraded"} {
		service("1.4", now.Add(-time.Hour), 20, 8*ms).Play(func(b *record.Batch, _ time.Duration) {
			if board == "upgraded" && b.Manifest != nil {
				b.Manifest.Watch.Definition = 0
			}
			k.Add(board, b, now)
		})
	}
	gaps := service("1.5", now, 20, 8*ms)
	gaps.Loops[0].GapEvery = 10
	k.live("gaps", gaps)
	k.live("upgraded", service("1.5", now, 20, 16*ms))
	change := k.Change(all, release, "1.4", "1.5")
	if !slices.Equal(worse(change), []string{"gaps misses"}) || change.Uncompared != 1 {
		t.Error(text(change))
	}
	if recent := k.Recent(fleet.ID{Name: "upgraded"}, now); recent.Subjects[0].Slower != nil {
		t.Error(text(recent))
	}
}

func (k *book) ranked(at time.Time, names ...string) (ranked []*fleet.Board) {
	for _, name := range names {
		ranked = append(ranked, &fleet.Board{Name: name, Recent: k.Recent(fleet.ID{Name: name}, at)})
	}
	fleet.Sort(ranked, "misses")
	return ranked
}

func TestABoardThatGotSlowerWithinItsBudgetComesFirst(t *testing.T) {
	for _, labels := range [][2]string{{"1.4", "1.5"}, {"", ""}} {
		k := newBook(t)
		for name, medians := range map[string][2]time.Duration{
			"a": {8 * ms, 8 * ms}, "b": {20 * ms, 20 * ms}, "c": {8 * ms, 14 * ms},
			"d": {16 * ms, 17 * ms}, "e": {9 * ms, 5 * ms},
		} {
			k.live(name, service(labels[0], now.Add(-time.Minute), 10, medians[0]))
			k.live(name, service(labels[1], now.Add(-30*time.Second), 10, medians[1]))
		}
		boards := k.ranked(now, "a", "b", "c", "d", "e")
		slower := boards[0].Recent.Subjects[0].Slower
		if boards[0].Name != "c" || !isNear(&slower.FromUS, 8000, 0.03) || !isNear(&slower.ToUS, 14000, 0.03) ||
			fleet.Total(boards, now).Slower != 1 {
			t.Error(text(boards))
		}
	}
}

func TestTheWorstRestsOnTheLastMinutesOfAllThatRuns(t *testing.T) {
	k := newBook(t)
	failing := service("", now.Add(-time.Minute), 60, 8*ms)
	failing.Loops[0].SlowEvery = 2
	clean := service("", now.Add(-50*time.Second), 50, ms)
	clean.Loops = []fleettest.Loop{{Name: "lidar", Median: ms, Budget: 10 * ms, Frames: 1000}}
	k.live("two services", failing)
	k.live("two services", clean)

	failing.Began = now.Add(-20 * time.Minute)
	k.live("mended", failing)
	k.live("mended", service("", now.Add(-19*time.Minute), 19*60, 8*ms))

	some := service("", now.Add(-time.Minute), 60, 8*ms)
	some.Loops[0].SlowEvery = 100
	k.live("some misses", some)

	for _, at := range []time.Time{now, now.Add(time.Hour)} {
		boards := k.ranked(at, "mended", "some misses", "two services")
		if boards[0].Name != "two services" || !isNear(boards[0].Recent.Subjects[0].MissShare, 0.5, 0) ||
			boards[2].Name != "mended" || boards[2].Recent.Subjects[0].Misses > 0 {
			t.Error(text(boards))
		}
	}
}

func TestATrendMarksEachChangeOnceForAllItsBoards(t *testing.T) {
	k := newBook(t)
	for i := range 3 {
		update := now.Add(-5*day + time.Duration(i)*time.Hour)
		old := service("1.4", update.Add(-5*day), 5*24, 8*ms)
		fresh := service("1.5", update, 4*24, 12*ms)
		old.Every, fresh.Every = time.Hour, time.Hour
		old.Watts, fresh.Watts = 10, 15
		fresh.Manifest.Profile = &record.Profile{Name: "max"}
		k.live(fmt.Sprint(i), old)
		k.live(fmt.Sprint(i), fresh)
	}
	k.save(now)
	update := now.Add(-5 * day)
	want := []fleet.Mark{
		{At: update, Property: "label:release", Value: "1.5", Boards: 3},
		{At: update, Property: "profile", Value: "max", Boards: 3},
	}
	trend := k.Trend(all, detector, now)
	first, last := trend.Points[0], trend.Points[len(trend.Points)-1]
	if !slices.Equal(trend.Marks, want) || len(trend.Points) != 10 || first.Boards != 3 ||
		!isNear(first.P50US, 8000, 0.03) || !isNear(last.P50US, 12000, 0.03) || !isNear(last.Watts, 15, 1e-9) {
		t.Error(text(trend))
	}
	trend = k.Trend(fleet.Selection{Board: fleet.ID{Name: "0"}, Since: now.Add(-36 * time.Hour)}, detector, now)
	if trend.StepS != 3600 || len(trend.Points) != 12 || len(trend.Marks) > 0 {
		t.Error(text(trend))
	}
}
