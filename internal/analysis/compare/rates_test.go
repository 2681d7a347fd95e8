package compare

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	"jetlag/internal/testkit/testenv"
)

var (
	seed  = flag.Uint64("seed", 1, "of the simulated runs")
	pairs = flag.Int("pairs", 200, "how many to simulate from each source")
	hard  = flag.Bool("hard", false, "add longer runs, and sources that show the method's limits")
)

type trial struct {
	name         string
	source       source
	runs, frames int
	promised     bool // whether the rates must hold, or are only logged
}

// TestRates logs the table in docs/compare.md.
func TestRates(t *testing.T) {
	if testenv.Race {
		t.Skip("too slow under the race detector, and nothing here is shared")
	}
	trials := []trial{
		{"correlated", correlated(0.15, 0.9), 1, 3000, true},
		{"spells", slowStretches(0.1, 100), 1, 3000, true},
		{"stalls", stalls, 1, 3000, true},
		{"processes 2%", perProcess(0.02), 5, 200, true},
	}
	if *hard {
		for _, short := range trials[:3] {
			trials = append(trials, trial{short.name, short.source, 1, 10_000, true})
		}
		for _, frames := range []int{3000, 10_000} {
			trials = append(trials,
				trial{"drift", drifting, 1, frames, true},
				trial{"very correlated", correlated(0.15, 0.99), 1, frames, false},
				trial{"many spells", slowStretches(0.2, 100), 1, frames, false},
				trial{"long spells", slowStretches(0.2, 500), 1, frames, false},
				trial{"waves", waves, 1, frames, false})
		}
		for _, runs := range []int{2, 3, 5} {
			trials = append(trials, trial{"processes 15%", perProcess(0.15), runs, 1000, false})
		}
	}
	for _, c := range trials {
		t.Run(fmt.Sprintf("%s,%dx%d", c.name, c.runs, c.frames), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(*seed, 0))
			side := func(factor float64) (runs []*Run) {
				for range c.runs {
					runs = append(runs, simulate(scaled(c.source, factor), c.frames, random))
				}
				return runs
			}
			alike := map[Change]int{}
			up := map[Change]int{}
			down := map[Change]int{}
			for range *pairs {
				one := side(1)
				other := side(1)
				slow := side(1.1)
				alike[mustCompare(t, one, other).Change]++
				up[mustCompare(t, one, slow).Change]++
				down[mustCompare(t, slow, other).Change]++
			}
			share := func(n int) float64 { return 100 * float64(n) / float64(*pairs) }
			falseAlarms := share(alike[Faster] + alike[Slower])
			overlooked := share(max(up[Same], down[Same]))
			t.Logf("identical: %.1f%% differ, %.1f%% same; shifted: %.1f%% slower, %.1f%% faster, %.1f%% same",
				falseAlarms, share(alike[Same]), share(up[Slower]), share(down[Faster]), overlooked)
			if c.promised && (falseAlarms > 5 || overlooked > 5 || share(min(up[Slower], down[Faster])) < 90) {
				t.Fail()
			}
		})
	}
}

func mustCompare(t *testing.T, before, after []*Run) *Comparison {
	t.Helper()
	r, err := Sides([][]*Run{before, after}, DefaultMargins)
	if err != nil {
		t.Fatal(err)
	}
	return r.Comparisons[0]
}
