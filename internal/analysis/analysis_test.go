package analysis

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"jetlag/internal/record"
)

const us = time.Microsecond

// run builds the batches of a run at 1 kHz, a thousand frames in each.
func run(frames int, end record.End, change func(f *record.Frame)) []*record.Batch {
	batches := []*record.Batch{{Manifest: &record.Manifest{BudgetUS: 1000}}}
	for i := range frames {
		if i%1000 == 0 {
			batches = append(batches, &record.Batch{Frames: record.NewColumns(100)})
		}
		f := record.Frame{
			Index:  int64(i),
			Due:    time.Duration(i) * time.Millisecond,
			Events: 10,
			Wake:   5 * us,
			Work:   50 * us,
		}
		change(&f)
		if f.Wake+f.Work > time.Millisecond {
			f.Flags |= record.Miss
		}
		batches[len(batches)-1].Frames.Append(&f)
	}
	last := &record.Batch{End: &end, Tally: &record.Tally{Served: int64(frames)}, Manifest: batches[0].Manifest}
	batches = append(batches, last)
	for seq, b := range batches {
		b.Seq = uint64(seq)
	}
	return batches
}

func summarize(batches []*record.Batch) *Summary {
	var a Analyzer
	for _, b := range batches {
		a.Add(b)
	}
	return a.Summary()
}

func clean(*record.Frame) {}

func missing(is func(index int64) bool) func(*record.Frame) {
	return func(f *record.Frame) {
		if is(f.Index) {
			f.Work = 1100 * us
		}
	}
}

func TestPercentilesAgreeWithSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, n := range []int{1, 2, 99, 600, 1001, 20_000} {
		var values []float64
		s := summarize(run(n, record.End{}, func(f *record.Frame) {
			f.Work = time.Duration(math.Exp(11+2*random.NormFloat64())) / 100 * 100
			values = append(values, float64(f.Work)/1000)
		}))
		slices.Sort(values)
		got := s.Latency["work"]
		for p, value := range map[float64]float64{500: got.P50, 990: got.P99, 999: got.P999} {
			if want := values[int(math.Ceil(p*float64(n)/1000))-1]; value < want || value > want*1.001 {
				t.Errorf("%d frames: per mille %v is %v, want %v", n, p, value, want)
			}
		}
		var binned int64
		for _, bin := range s.Histogram {
			binned += bin.Frames
		}
		if got.Max != values[n-1] || got.Count != int64(n) || binned != int64(n) {
			t.Errorf("%d frames: %+v, and %d in the histogram", n, got, binned)
		}
		if _, ok := s.Latency["device"]; ok || len(s.Latency) != 3 {
			t.Errorf("figures that were not measured: %v", s.Latency)
		}
	}
}

func TestDeviceFiguresAndTheStampsCost(t *testing.T) {
	s := summarize(run(1000, record.End{}, func(f *record.Frame) {
		f.Split = true
		f.Stage = 4 * us
		f.Submit = 16 * us
		if f.Index%100 == 50 {
			f.Flags = record.Stamped
			f.Work = 62 * us
			f.CopyIn = 10 * us
			f.Kernels = 20 * us
			f.CopyOut = 3 * us
			f.Running = 7 * us
		}
	}))
	for figure, want := range map[string]float64{
		"end_to_end": 55,
		"wait":       30,
		"device":     33,
		"running":    7,
		"overhead":   62 - 4 - 33,
	} {
		if got := s.Latency[figure].P50; got != want {
			t.Errorf("%s is %v, want %v", figure, got, want)
		}
	}
	if s.Latency["device"].Count != 10 || *s.StampCost != 12 || !reflect.DeepEqual(s.Histogram, []Bin{{50, 70, 1000}}) {
		t.Errorf("%d stamps that cost %v; bins %v", s.Latency["device"].Count, *s.StampCost, s.Histogram)
	}
}

func TestWarmupIsCountedApart(t *testing.T) {
	batches := run(2000, record.End{}, missing(func(i int64) bool { return i < 1000 }))
	batches[1].Frames.Warmup = true
	batches[2].Frames.First = 0
	batches[3].Tally.Served = 1000
	s := summarize(batches)
	if s.Frames != 1000 || s.Misses != 0 || s.Events != 10_000 || s.Latency["work"].Max != 50 || !s.Complete ||
		s.Warmup.Frames != 1000 || s.Warmup.Latency["work"].P50 != 1100 {
		t.Errorf("got %+v", s)
	}
}

func TestAStallIsManyMissesAndOneWorstFrame(t *testing.T) {
	s := summarize(run(3000, record.End{Unserved: 7}, func(f *record.Frame) {
		switch {
		case f.Index >= 900 && f.Index < 1100:
			f.Wake = time.Duration(1100-f.Index) * time.Millisecond
		case f.Index == 10 || f.Index == 2999:
			f.Work = 1000*us + time.Duration(f.Index)*100
		}
	}))
	if s.Frames != 3007 || s.Misses != 200+2+7 || s.LongestMissRun != 200 {
		t.Errorf("got %+v", s)
	}
	w := s.Worst
	if len(w) != 5 || w[0].Frame != 900 || w[1].Frame != 2999 || w[2].Frame != 10 ||
		w[0].Latency["end_to_end"] != 200_050 {
		t.Errorf("got %+v", w)
	}
	s = summarize(run(10, record.End{Unserved: 7}, missing(func(i int64) bool { return i >= 8 })))
	if s.LongestMissRun != 9 {
		t.Errorf("a run of %d into the unserved frames, want 9", s.LongestMissRun)
	}
}

func TestAnyMissingBatchIsNoticedAndCostsOnlyItself(t *testing.T) {
	for seq, lost := range []int64{0, 1000, 1000, 500, 0} {
		s := summarize(slices.Delete(run(2500, record.End{}, clean), seq, seq+1))
		s.Judge(50)
		if s.Complete || s.Lost != lost || s.Frames != 2500-lost || s.Manifest == nil || s.Verdict != Inconclusive {
			t.Errorf("without batch %d: %+v", seq, s)
		}
	}
}

func TestVerdicts(t *testing.T) {
	every := func(n int64) func(*record.Frame) { return missing(func(i int64) bool { return i%n == 0 }) }
	starved := func(f *record.Frame) { // once, and never catches up
		every(1)(f)
		if f.Index == 0 {
			f.Flags = record.Starved
		}
	}
	for name, c := range map[string]struct {
		batches []*record.Batch
		limit   float64
		want    Verdict
		reason  string
	}{
		"enough clean frames": {run(3000, record.End{}, clean), 0.1, Pass, "at most 0.0999%"},
		"too few":             {run(100, record.End{}, clean), 0.1, Inconclusive, "about 3000 frames"},
		"none":                {run(0, record.End{}, clean), 100, Inconclusive, "no frames never passes"},
		"scattered misses":    {run(20_000, record.End{}, every(200)), 1, Pass, "within the limit"},
		"as many in a burst": {
			run(20_000, record.End{}, missing(func(i int64) bool { return i < 100 })),
			1, Inconclusive, "frames would settle it",
		},
		"too many":            {run(3000, record.End{}, every(30)), 1, Fail, "above the limit"},
		"all":                 {run(5000, record.End{}, every(1)), 25, Fail, "above the limit"},
		"unserved":            {run(10, record.End{Unserved: 1e12}, clean), 99, Fail, "above the limit"},
		"on the limit":        {run(3000, record.End{}, every(100)), 1, Inconclusive, "too near the limit"},
		"a limit of 0, held":  {run(3000, record.End{}, clean), 0, Inconclusive, "small limit"},
		"a limit of 0, not":   {run(3000, record.End{}, every(5000)), 0, Fail, "above the limit"},
		"a failed run":        {run(3000, record.End{Error: "x"}, clean), 1, Inconclusive, "never passes"},
		"interrupted":         {run(3000, record.End{Interrupted: true}, clean), 1, Inconclusive, "interrupted"},
		"interrupted and bad": {run(3000, record.End{Interrupted: true}, every(30)), 1, Fail, "above the limit"},
		"behind its input":    {run(3000, record.End{Unserved: 5000}, starved), 1, Inconclusive, "decode the input"},
		"starved to its end": {
			run(10, record.End{Unserved: 5000, Starved: true}, clean),
			1, Inconclusive, "decode the input",
		},
		"excess events": {
			run(3000, record.End{}, func(f *record.Frame) { f.Excess = 1 }),
			1, Inconclusive, "more events than fit",
		},
		"a wrong result": {
			append(run(3000, record.End{}, clean), &record.Batch{Seq: 5, Tally: &record.Tally{Wrong: 1}}),
			1, Fail, "wrong",
		},
	} {
		s := summarize(c.batches)
		s.Judge(c.limit)
		if s.Verdict != c.want || !strings.Contains(s.Gate.Reason, c.reason) {
			t.Errorf("%s: %s, %+v", name, s.Verdict, s.Gate)
		}
	}
}
