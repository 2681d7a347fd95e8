package search

import (
	"math"
	"math/rand/v2"
	"testing"

	"jetlag/internal/record"
	"jetlag/tegra"
)

func steps(count int, size tegra.Hertz) (all []tegra.Hertz) {
	for i := range count {
		all = append(all, tegra.Hertz(i+1)*size*1e6)
	}
	return all
}

// A world is a program on a board, and a verdict of its own: Poisson's exact bounds, at a limit of 0.1%.
type world struct {
	Space
	time   func(Setting) float64 // as a share of the budget
	misses func(s Setting, frames int64) int64

	trials []Trial
	pools  map[Setting]Result
	isOld  map[Setting]bool // it has had a round that was no screening
	pick   *Setting
}

func poissonAtMost(count int64, mean float64) (sum float64) {
	term := math.Exp(-mean)
	for i := range count + 1 {
		sum += term
		term *= mean / float64(i+1)
	}
	return sum
}

func (w *world) measure(t Trial) (Result, bool) {
	const limit = 0.001
	w.trials = append(w.trials, t)
	r := w.pools[t.Setting]
	if t.Stage != record.StageScreen && !w.isOld[t.Setting] {
		w.isOld[t.Setting] = true
		r = Result{}
	}
	r.Limit = limit
	r.Frames += t.Frames
	r.Median = w.time(t.Setting)
	r.Tail = r.Median
	if r.Median > 1 {
		r.Bad += t.Frames
	} else if w.misses != nil {
		r.Bad += w.misses(t.Setting, t.Frames)
	}
	allowed := limit * float64(r.Frames)
	r.OverLimit = float64(r.Bad) > allowed
	r.Failed = r.Bad > 0 && poissonAtMost(r.Bad-1, allowed) > 0.95
	r.Passed = t.Stage == record.StageConfirm && poissonAtMost(r.Bad, allowed/t.Strictness) < 0.05
	if r.Passed && t.RoundsLeft == 1 {
		w.pick = &t.Setting
	}
	w.pools[t.Setting] = r
	return r, len(w.trials) < 1000
}

func (w *world) search(t *testing.T) {
	w.pools = map[Setting]Result{}
	w.isOld = map[Setting]bool{}
	Run(Options{Space: w.Space, Rounds: 5, Measure: w.measure})
	if len(w.trials) >= 1000 || w.pools[fastest].Frames == 0 || w.pools[governors].Frames == 0 {
		t.Fatalf("%d trials, from %v", len(w.trials), w.trials[:2])
	}
}

// byGPU gives k/clock + b, on a board whose governors are too slow.
func byGPU(k, b, topMHz float64) func(Setting) float64 {
	return func(s Setting) float64 {
		switch s {
		case governors:
			return 2
		case fastest:
			return k/topMHz + b
		}
		return k/s.GPU.MHz() + b
	}
}

func TestItFindsTheLowestStepInFewTrials(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		b := 0.9 * random.Float64()
		edge := 1200 * random.Float64()
		w := &world{Space: Space{GPU: steps(120, 10)}, time: byGPU(edge*(1-b), b, 1200)}
		w.search(t)
		if want := math.Ceil(edge/10) * 10; w.pick == nil || w.pick.GPU.MHz() != want || len(w.pools) > 14 {
			t.Errorf("seed %d: %v after %d settings, want %v MHz", seed, w.pick, len(w.pools), want)
		}
	}
}

func TestASlowerMemoryIsTriedThoughMaxFails(t *testing.T) {
	w := &world{Space: Space{GPU: steps(8, 100), EMC: steps(3, 1000)}}
	w.time = func(s Setting) float64 {
		if s.EMC == 2000e6 {
			return 650 / s.GPU.MHz()
		}
		return 1.5
	}
	w.search(t)
	if w.pick == nil || *w.pick != (Setting{GPU: 700e6, EMC: 2000e6}) {
		t.Errorf("got %v", w.pick)
	}
}

func TestClocksAreLoweredBeneathMaxIfIdlingFails(t *testing.T) {
	w := &world{Space: Space{GPU: steps(8, 100)}}
	w.time = func(s Setting) float64 {
		if s.Base != Max {
			return 3
		}
		return byGPU(350, 0, 800)(s)
	}
	w.search(t)
	if w.pick == nil || *w.pick != (Setting{Base: Max, GPU: 400e6}) {
		t.Errorf("got %v", w.pick)
	}
}

func randomMisses(random *rand.Rand, rate float64, frames int64) (count int64) {
	for at := random.ExpFloat64() / rate; at < float64(frames); at += random.ExpFloat64() / rate {
		count++
	}
	return count
}

// countPasses searches many times, on a board where each setting misses at one rate.
func countPasses(t *testing.T, searches uint64, rate float64) (passes int) {
	for seed := range searches {
		random := rand.New(rand.NewPCG(seed, 0))
		w := &world{Space: Space{GPU: steps(12, 100), CPU: steps(20, 100)}, time: byGPU(150, 0.2, 1200)}
		w.misses = func(_ Setting, frames int64) int64 { return randomMisses(random, rate, frames) }
		w.search(t)
		if w.pick != nil {
			passes++
		}
	}
	t.Logf("at a rate of %g%%, %d of %d searches passed", 100*rate, passes, searches)
	return passes
}

func TestTryingSeveralDoesNotAddUpToAFalsePass(t *testing.T) {
	if passes := countPasses(t, 2000, 0.001); passes > 100 {
		t.Errorf("%d passes are over 5%%", passes)
	}
}

func TestRareMissesDoNotKeepItFromAnAnswer(t *testing.T) {
	if passes := countPasses(t, 200, 0.0002); passes < 198 {
		t.Errorf("%d passes", passes)
	}
}

func TestItEndsWhenMeasuringDoes(t *testing.T) {
	for most := 1; most < 40; most++ {
		w := &world{time: byGPU(300, 0.2, 800), pools: map[Setting]Result{}, isOld: map[Setting]bool{}}
		space := Space{GPU: steps(8, 100), CPU: steps(9, 100)}
		Run(Options{Space: space, Rounds: 5, Measure: func(t Trial) (Result, bool) {
			r, _ := w.measure(t)
			return r, len(w.trials) < most
		}})
		if len(w.trials) > most {
			t.Errorf("%d trials, and %d were allowed", len(w.trials), most)
		}
	}
}
