package compare

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"jetlag/internal/testkit/testenv"
)

// A pairing makes the two runs of a turn, the new one slower by a factor.
type pairing func(random *rand.Rand, factor float64) (before, after *Run)

// stacks are programs with so many pipelines, of which only the first is slowed. Each process differs by the spread,
// and the machine from one turn to the next by the drift.
func stacks(pipelines, frames int, spread, drift float64) pairing {
	return func(random *rand.Rand, factor float64) (before, after *Run) {
		machine := scaled(perProcess(spread), math.Exp(drift*random.NormFloat64()))
		stack := func(factor float64) *Run {
			whole := simulate(scaled(machine, factor), frames, random)
			whole.Summary.Manifest = nil // Looking for differences would take most of the time.
			if pipelines == 1 {
				return whole
			}
			parts := []*Run{whole}
			for len(parts) < pipelines {
				parts = append(parts, simulate(machine, frames, random))
			}
			for i, part := range parts {
				part.name = fmt.Sprint("/node", i)
			}
			return &Run{Parts: parts, id: whole.id}
		}
		return stack(1), stack(factor)
	}
}

// takeTurns looks after each turn, and stops at the first verdict.
func takeTurns(t *testing.T, next pairing, random *rand.Rand, factor float64, most int) (r *Result) {
	t.Helper()
	var before, after []*Run
	for range most {
		old, later := next(random, factor)
		before = append(before, old)
		after = append(after, later)
		var err error
		if r, err = InTurns(before, after, DefaultMargins, Turns{Most: most}); err != nil {
			t.Fatal(err)
		}
		if r.Change != Inconclusive {
			break
		}
	}
	return r
}

// TestRatesInTurns logs the second table in docs/reference/compare.md.
func TestRatesInTurns(t *testing.T) {
	if testenv.Race {
		t.Skip("too slow under the race detector, and nothing here is shared")
	}
	type trial struct {
		name     string
		next     pairing
		most     int
		promised bool // whether the shift must be found
	}
	// With so wide a spread, the margin hides no false alarm.
	trials := []trial{{"processes 30%", stacks(1, 30, 0.3, 0), 12, false}}
	count := *pairs / 2
	if *hard {
		count = *pairs
		trials = []trial{
			{"processes 1%", stacks(1, 200, 0.01, 0), 20, true},
			{"processes 6%", stacks(1, 200, 0.06, 0), 20, true},
			{"processes 6%, machine 20%", stacks(1, 200, 0.06, 0.2), 20, true},
			{"processes 15%", stacks(1, 200, 0.15, 0), 20, false},
			{"5 pipelines 6%", stacks(5, 200, 0.06, 0), 20, false},
		}
	}
	for _, c := range trials {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(*seed, 0))
			alike := map[Change]int{}
			shifted := map[Change]int{}
			turns := 0
			for range count {
				alike[takeTurns(t, c.next, random, 1, c.most).Change]++
				if *hard {
					r := takeTurns(t, c.next, random, 1.15, c.most)
					shifted[r.Change]++
					turns += r.Turns.Taken
				}
			}
			share := func(n int) float64 { return 100 * float64(n) / float64(count) }
			falseAlarms := share(alike[Faster] + alike[Slower])
			t.Logf("identical: %.1f%% differ, %.1f%% same; shifted: %.1f%% slower, %.1f%% same, in %.1f turns",
				falseAlarms, share(alike[Same]), share(shifted[Slower]), share(shifted[Same]), share(turns)/100)
			if falseAlarms > 5 || shifted[Same] > 0 || c.promised && share(shifted[Slower]) < 90 {
				t.Fail()
			}
		})
	}
}

func TestPairsSeeThroughAMachineThatDrifts(t *testing.T) {
	r := takeTurns(t, stacks(1, 200, 0.01, 0.3), seeded(), 1.15, 20)
	p50 := r.Comparisons[0].Stages["end_to_end"].P50
	if r.Change != Slower || r.Turns.Taken > 8 || *p50.Low > 15 || *p50.High < 15 {
		t.Errorf("%s after %d turns, from %v to %v", r.Change, r.Turns.Taken, *p50.Low, *p50.High)
	}
	sides := r.Runs()
	if unpaired := mustCompare(t, sides[0], sides[1]); unpaired.Change != Inconclusive {
		t.Errorf("without the pairing it is %s", unpaired.Change)
	}
}

func TestTurnsEndAsSoonAsTheyMay(t *testing.T) {
	for factor, want := range map[float64]Change{0.5: Faster, 2: Slower} {
		r := takeTurns(t, stacks(1, 1000, 0, 0), seeded(), factor, 20)
		if r.Change != want || r.Turns.Taken != 3 {
			t.Errorf("by %v: %s after %d turns", factor, r.Change, r.Turns.Taken)
		}
	}
	if r := takeTurns(t, stacks(1, 1000, 0, 0), seeded(), 1, 20); r.Change != Same {
		t.Errorf("identical: %s", r.Comparisons[0].Reason)
	}
}

// The pairs' log ratios are 0.1, 0.2 and 0.3, so their standard error is 0.0577. With two degrees of freedom,
// Student's t at the risk p is (1-2p)/sqrt(2p(1-p)).
func TestTheRiskIsDividedBetweenLooksAndPipelines(t *testing.T) {
	for _, c := range []struct{ most, pipelines int }{{3, 1}, {12, 1}, {3, 10}} {
		random := seeded()
		stack := func(logFactor float64) *Run {
			whole := &Run{id: fmt.Sprint(random.Uint64())}
			for i := range c.pipelines {
				whole.Parts = append(whole.Parts, simulate(constant(700*math.Exp(logFactor)), 20, random))
				whole.Parts[i].name = fmt.Sprint("/node", i)
				whole.Parts[i].unit = 0
			}
			return whole
		}
		before := []*Run{stack(0), stack(0), stack(0)}
		r, err := InTurns(before, []*Run{stack(0.1), stack(0.2), stack(0.3)}, DefaultMargins, Turns{Most: c.most})
		if err != nil {
			t.Fatal(err)
		}
		p := 0.025 * 0.6 / float64((c.most-2)*c.pipelines)
		want := 0.2 + 0.0577*(1-2*p)/math.Sqrt(2*p*(1-p))
		got := math.Log1p(*r.Comparisons[0].Stages["end_to_end"].P50.High / 100)
		if math.Abs(got/want-1) > 0.01 {
			t.Errorf("%+v: the interval ends at %v, want %v", c, got, want)
		}
	}
}
