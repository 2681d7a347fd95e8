package compare

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/testkit/testenv"
)

var (
	seed  = flag.Uint64("seed", 1, "of the simulated runs")
	pairs = flag.Int("pairs", 200, "how many to simulate from each source")
	hard  = flag.Bool("hard", false, "add more sources, and those that show the method's limits")
)

type trial struct {
	name         string
	source       source
	runs, frames int
	promised     bool // whether the rates must hold, or are only logged
}

// TestRates logs the table in docs/performance.md.
func TestRates(t *testing.T) {
	if testenv.Race {
		t.Skip("too slow under the race detector, and nothing here is shared")
	}
	trials := []trial{
		{"processes 6%", perProcess(0.06), 1, 1000, true},
		{"spells", slowStretches(0.1, 100), 1, 3000, true},
		{"stalls", stalls, 1, 3000, true},
		{"processes 2%", perProcess(0.02), 5, 200, true},
	}
	if *hard {
		trials = append(trials,
			trial{"correlated", correlated(0.15, 0.9), 1, 3000, true},
			trial{"drift", drifting, 1, 3000, true},
			trial{"very correlated", correlated(0.15, 0.99), 1, 3000, false},
			trial{"long spells", slowStretches(0.2, 500), 1, 3000, false},
			trial{"waves", waves, 1, 3000, false},
			trial{"processes 6%", perProcess(0.06), 5, 1000, false},
			trial{"processes 15%", perProcess(0.15), 1, 1000, false},
			trial{"processes 15%", perProcess(0.15), 5, 1000, false})
	}
	for _, c := range trials {
		t.Run(fmt.Sprintf("%s,%dx%d", c.name, c.runs, c.frames), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(*seed, 0))
			runs := func(factor float64) []*Run {
				return side(c.source, c.frames, random, slices.Repeat([]float64{factor}, c.runs)...)
			}
			shift := 1.1
			if c.runs == 1 {
				shift = 1.5
			}
			alike := map[Change]int{}
			up := map[Change]int{}
			down := map[Change]int{}
			for range *pairs {
				one := runs(1)
				other := runs(1)
				slow := runs(shift)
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

// slowFrom is 70% slower from a frame on, as a host is whose neighbour has woken up.
func slowFrom(frame int) source {
	return func(random *rand.Rand) func() float64 {
		next := steady(random)
		count := 0
		return func() float64 {
			count++
			if count > frame {
				return 1.7 * next()
			}
			return next()
		}
	}
}

func TestARunThatHadTheOthersPaceForAWhileIsNotCalledDifferent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	quick := side(steady, 3000, random, 1)
	for from, want := range map[int][2]Change{0: {Slower, Faster}, 300: {Inconclusive, Inconclusive}} {
		slow := side(slowFrom(from), 3000, random, 1)
		if got := [2]Change{mustCompare(t, quick, slow).Change, mustCompare(t, slow, quick).Change}; got != want {
			t.Errorf("slow from frame %d on: %v", from, got)
		}
	}
}

// The times are like those of real runs on an H200, whose host changed its pace from one run to the next.
func TestAChangeThatTheWakeUpSharesIsTheHosts(t *testing.T) {
	plain := func(input string, wake, work time.Duration) []*Run {
		r := newReader("")
		batch := &record.Batch{Run: fmt.Sprint(input, wake, work), Frames: record.NewColumns(time.Microsecond)}
		batch.Manifest = &record.Manifest{Input: record.Input{Name: input}}
		batch.End = &record.End{}
		for i := range 3000 {
			due := time.Duration(i) * time.Millisecond
			batch.Frames.Append(&record.Frame{Index: int64(i), Due: due, Wake: wake * 1000, Work: work * 1000})
		}
		r.add(batch)
		run, _ := r.finish("run") // It has frames.
		return []*Run{run}
	}
	quick := plain("scene", 13, 31)
	for name, c := range map[string]struct {
		other []*Run
		want  Change
	}{
		"both moved":             {plain("scene", 28, 50), Inconclusive},
		"only the work moved":    {plain("scene", 14, 64), Slower},
		"the wake-up is a fault": {plain("scene", 200, 31), Slower},
		"the setup differs":      {plain("other", 28, 50), Slower},
	} {
		back := mustCompare(t, c.other, quick).Change
		if got := mustCompare(t, quick, c.other).Change; got != c.want || (back == Faster) != (got == Slower) {
			t.Errorf("%s: %s, and back again %s", name, got, back)
		}
	}
}
