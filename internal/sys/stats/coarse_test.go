package stats

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestPackedPartsGiveThePercentilesOfAllTheTimes(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		usual := math.Exp(8 + 14*random.Float64())
		var all []time.Duration
		var whole Coarse
		for range 1 + random.IntN(20) {
			var part Coarse
			for range 1 + random.IntN(500) {
				value := time.Duration(usual * math.Exp(random.NormFloat64()*random.Float64()))
				all = append(all, value)
				part.Add(value)
			}
			whole.AddPacked(part.Pack())
		}
		slices.Sort(all)
		for _, perMille := range []int64{1, P50, P99, P999, 1000} {
			got, want := whole.Percentile(perMille), Percentile(all, perMille)
			if math.Abs(float64(got-want)) > 0.016*float64(want) || whole.Count() != int64(len(all)) {
				t.Errorf("seed %d: %v at %d of %d times, want %v of %d",
					seed, got, perMille, whole.Count(), want, len(all))
			}
		}
	}
}

func TestABucketHoldsItsUpperEdge(t *testing.T) {
	for _, edge := range []time.Duration{15625, 750 * time.Microsecond, time.Millisecond, 24 * time.Millisecond} {
		var h Coarse
		for _, value := range []time.Duration{0, edge - 1, edge, edge + 1, 1000 * time.Hour} {
			h.Add(value)
		}
		if got := h.AtMost(edge); got != 3 {
			t.Errorf("%d times are at most %v", got, edge)
		}
	}
}

func TestThePackedFormStaysAsHubsStoredIt(t *testing.T) {
	var h Coarse
	h.Add(time.Millisecond + 1) // 14 octaves of 32 buckets lie beneath it.
	h.Add(2 * time.Millisecond)
	h.Add(2 * time.Millisecond)
	if got, want := h.Pack(), []byte{448%128 + 128, 448 / 128, 1, 31, 2}; !bytes.Equal(got, want) {
		t.Errorf("%v, want %v", got, want)
	}
}

func FuzzAddPacked(f *testing.F) {
	f.Add([]byte{192, 3, 1, 31, 2})
	f.Fuzz(func(t *testing.T, packed []byte) {
		var first, second Coarse
		first.AddPacked(packed[:min(len(packed), 4096)])
		second.Merge(&first)
		if !bytes.Equal(first.Pack(), second.Pack()) || first.Percentile(P99) < 0 {
			t.Errorf("%v became %v", first.Pack(), second.Pack())
		}
	})
}
