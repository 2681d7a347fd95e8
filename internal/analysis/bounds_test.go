package analysis

import (
	"compress/gzip"
	"encoding/csv"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"jetlag/internal/record"
	"jetlag/internal/testkit/testenv"
)

// withMisses sums up a run of so many frames, of which these missed.
func withMisses(frames int64, misses []int64) *Summary {
	var r series
	for _, frame := range misses {
		r.patterns.add(frame, 1, false)
	}
	s := &Summary{Frames: frames, Integrity: Integrity{Complete: true}}
	r.addMissCounts(s, ending{served: frames})
	return s
}

func judgeMisses(frames int64, misses []int64, limit float64) *Summary {
	s := withMisses(frames, misses)
	s.Judge(limit)
	return s
}

// wrongBounds counts the runs whose bounds would make them fail one limit, or pass another.
type wrongBounds struct{ runs, fails, passes float64 }

func (w *wrongBounds) add(s *Summary, failLimit, passLimit float64) {
	lower, upper := s.missRate(s.Frames)
	w.runs++
	if lower > failLimit {
		w.fails++
	}
	if upper <= passLimit {
		w.passes++
	}
}

func (w *wrongBounds) percent() (fails, passes float64) {
	return 100 * w.fails / w.runs, 100 * w.passes / w.runs
}

func framesWhere(frames int64, is func(int64) bool) (found []int64) {
	for i := range frames {
		if is(i) {
			found = append(found, i)
		}
	}
	return found
}

func TestBoundsOfLoneMissesAreThoseOfPoisson(t *testing.T) {
	// One-sided 95% limits of a Poisson mean, from the chi-square table.
	for misses, want := range map[int64][2]float64{
		0:   {0, 2.996},
		1:   {0.0513, 4.744},
		10:  {5.425, 16.96},
		100: {84.14, 118.08},
	} {
		evenly := func(i int64) bool { return misses > 0 && i%(10_000/misses) == 0 }
		s := summarize(run(10_000, record.End{}, missing(evenly)))
		s.Judge(1)
		got := [2]float64{100 * s.Gate.Lower, 100 * s.Gate.Upper}
		if math.Abs(got[0]-want[0]) > want[0]/1000 || math.Abs(got[1]-want[1]) > want[1]/1000 {
			t.Errorf("%d misses: got %v, want %v", misses, got, want)
		}
	}
}

func TestShortRunsAgainstFivePercent(t *testing.T) {
	for name, c := range map[string]struct {
		frames int64
		missed func(int64) bool
		want   Verdict
	}{
		"clean":             {120, func(int64) bool { return false }, Pass},
		"a stray miss":      {120, func(i int64) bool { return i == 60 }, Pass},
		"every 8th":         {150, func(i int64) bool { return i%8 == 5 }, Fail},
		"every 8th of 172":  {172, func(i int64) bool { return i%8 == 0 }, Fail},
		"every 5th":         {150, func(i int64) bool { return i%5 == 2 }, Fail},
		"every other":       {150, func(i int64) bool { return i%2 == 1 }, Fail},
		"a growing backlog": {150, func(i int64) bool { return i >= 30 }, Fail},
		"19 in one stall":   {150, func(i int64) bool { return i >= 40 && i < 59 }, Inconclusive},
		"12 in one spell":   {150, func(i int64) bool { return i >= 36 && i < 60 && i%2 == 0 }, Inconclusive},
	} {
		if s := judgeMisses(c.frames, framesWhere(c.frames, c.missed), 5); s.Verdict != c.want {
			t.Errorf("%s: %s, %+v", name, s.Verdict, s.Gate)
		}
	}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		misses := framesWhere(150, func(int64) bool { return random.IntN(3) == 0 })
		if s := judgeMisses(150, misses, 5); s.Verdict != Fail {
			t.Errorf("a random third, seed %d: %s, %+v", seed, s.Verdict, s.Gate)
		}
	}
}

func TestOneStallIsOneObservationWhereverItFalls(t *testing.T) {
	want := -math.Log(0.95) * 100 * 200 / 3000 // the lower limit of a Poisson mean after one event
	for from := int64(0); from <= 2800; from += 35 {
		s := judgeMisses(3000, framesWhere(3000, func(i int64) bool { return i >= from && i < from+200 }), 1)
		if s.Verdict != Inconclusive || math.Abs(s.Gate.Lower-want) > 1e-6 {
			t.Errorf("from frame %d: %s, %+v", from, s.Verdict, s.Gate)
		}
	}
}

func TestPatternsAreTheSameInBulkAndOneByOne(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	var bulk, single missPatterns
	inBlocksOf64 := map[int64]float64{}
	for frame := int64(0); frame < 3e5; frame += random.Int64N(40) {
		count := 1 + random.Int64N(1<<random.IntN(13))
		bulk.add(frame, count, false)
		for range count {
			single.add(frame, 1, false)
			inBlocksOf64[frame/64]++
			frame++
		}
		if bulk.upper.bursts != single.upper.bursts || bulk.lower.bursts != single.lower.bursts {
			t.Fatalf("%+v in bulk, %+v one by one", bulk, single)
		}
	}
	for i, sums := range bulk.lower.blocks {
		if want := single.lower.blocks[i].squares; sums.squares != want {
			t.Errorf("blocks of %d: %v in bulk, %v one by one", blockLengths[i], sums.squares, want)
		}
	}
	var want float64
	for _, misses := range inBlocksOf64 {
		want += misses * misses
	}
	if got := bulk.lower.blocks[slices.Index(blockLengths[:], 64)].squares; got != want {
		t.Errorf("blocks of 64 have the squares %v, want %v", got, want)
	}
}

// A source whose true rate is the limit itself must seldom pass or fail. Each of these meets ten bad spells
// or more in a run, since no bound can see a spell that did not happen.
func TestVerdictKeepsItsConfidenceUnderBursts(t *testing.T) {
	const trials = 1000
	random := rand.New(rand.NewPCG(3, 3))
	geometric := func(mean float64) int64 { return 1 + int64(math.Log(1-random.Float64())/math.Log(1-1/mean)) }
	for _, c := range []struct {
		frames    int64
		rate      float64
		meanSpell float64 // in frames
		density   float64 // the chance that a frame in a spell misses
		most      float64 // percent of runs with either verdict
	}{
		{200, 0.05, 1, 1, 5},
		{200_000, 0.01, 1, 1, 5},
		{200_000, 0.01, 5, 1, 5},
		{200_000, 0.01, 50, 1, 5},
		{200_000, 0.01, 200, 1, 5},
		{3000, 0.05, 20, 0.3, 5},
		{100_000, 0.01, 100, 0.3, 5},
		// Only the blocks show spells this thin, and the longer ones reach across blocks.
		{100_000, 0.002, 300, 0.02, 7},
	} {
		var wrong wrongBounds
		meanGap := c.meanSpell * (c.density/c.rate - 1)
		for range trials {
			var misses []int64
			for frame := geometric(meanGap); frame < c.frames; frame += geometric(meanGap) {
				for end := min(frame+geometric(c.meanSpell), c.frames); frame < end; frame++ {
					if random.Float64() < c.density {
						misses = append(misses, frame)
					}
				}
			}
			wrong.add(withMisses(c.frames, misses), 100*c.rate, 100*c.rate)
		}
		fails, passes := wrong.percent()
		t.Logf("%+v: %.1f%% fail, and %.1f%% pass", c, fails, passes)
		if max(fails, passes) > c.most {
			t.Errorf("%+v: too many verdicts", c)
		}
	}
}

// orinLatencies reads the end_to_end of a trace from a real Orin Nano, in µs.
func orinLatencies(t *testing.T, name string) (latencies []float64) {
	t.Helper()
	file, err := os.Open(testenv.Shared(t, "orin/results/"+name))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(unpacked).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	column := slices.Index(rows[0], "response_us")
	for _, row := range rows[1:] {
		us, err := strconv.ParseFloat(row[column], 64)
		if err != nil {
			t.Fatal(err)
		}
		latencies = append(latencies, us)
	}
	return latencies
}

// Each stretch of a real trace is judged as a run of its own, with a budget that a known share of the whole trace
// misses. The rate drifts over minutes, so the bounds miss the whole trace's more often than in a simulation.
// The ceilings are the shares that docs/performance.md gives.
func TestVerdictsOnStretchesOfARealOrin(t *testing.T) {
	const stretch = 3000
	for _, name := range []string{"campaign_g2/partB/emc2133_adv2_mobilenet.csv.gz", "baseline.csv.gz"} {
		latencies := orinLatencies(t, name)
		sorted := slices.Sorted(slices.Values(latencies))
		for _, c := range []struct {
			rate          float64
			atRate, apart [2]float64 // the most that fail and pass, in percent
		}{
			{5, [2]float64{13, 13}, [2]float64{3, 5}},
			{1, [2]float64{14, 40}, [2]float64{5, 21}},
			{0.1, [2]float64{7, 82}, [2]float64{4, 0}},
		} {
			budget := sorted[len(sorted)-1-int(c.rate/100*float64(len(sorted)))]
			var atRate, apart wrongBounds
			for from := 0; from+stretch <= len(latencies); from += stretch / 10 {
				missed := func(i int64) bool { return latencies[from+int(i)] > budget }
				s := withMisses(stretch, framesWhere(stretch, missed))
				atRate.add(s, c.rate, c.rate)
				apart.add(s, 2*c.rate, c.rate/2)
			}
			check := func(limits string, wrong wrongBounds, most [2]float64) {
				if fails, passes := wrong.percent(); fails > most[0] || passes > most[1] {
					t.Errorf("%s at %g%%, against %s: %.1f%% fail, %.1f%% pass", name, c.rate, limits, fails, passes)
				}
			}
			check("that rate", atRate, c.atRate)
			check("double and half", apart, c.apart)
		}
	}
}

func TestARealOrinsBurstsWidenBothBounds(t *testing.T) {
	latencies := orinLatencies(t, "campaign_g2/partB/emc2133_adv2_mobilenet.csv.gz")
	misses := framesWhere(int64(len(latencies)), func(i int64) bool { return latencies[i] > 5500 })
	g := judgeMisses(int64(len(latencies)), misses, 1).Gate
	// So many lone misses would give 0.238% to 0.292%.
	if len(misses) != 264 || g.Lower > 0.18 || g.Lower < 0.05 || g.Upper < 0.4 || g.Upper > 1 {
		t.Errorf("%d misses: %+v", len(misses), g)
	}
}
