package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestAPercentileIsByNearestRank(t *testing.T) {
	sorted := []int{15, 20, 35, 40, 50}
	for perMille, want := range map[int64]int{50: 15, 300: 20, 400: 20, 401: 35, P50: 35, P999: 50, 1000: 50} {
		if got := Percentile(sorted, perMille); got != want {
			t.Errorf("per mille %d is %d, want %d", perMille, got, want)
		}
	}
}

func TestTheMedianIsTheUpperOfTwoMiddleValues(t *testing.T) {
	if got := Median([]int{1, 2, 3}); got != 2 {
		t.Errorf("of three: %d", got)
	}
	even := []int{1, 2, 3, 4}
	if Median(even) != 3 || Percentile(even, P50) != 2 {
		t.Errorf("of four: the median is %d, and p50 is %d", Median(even), Percentile(even, P50))
	}
}

func TestMergedHistogramsGiveThePercentilesOfAllTheirTimes(t *testing.T) {
	var low, high, empty, all Histogram
	for i := range time.Duration(50) {
		low.Add((1 + i) * time.Microsecond)
		high.Add((51 + i) * time.Microsecond)
	}
	high.Add(2 * Longest)
	for _, part := range []*Histogram{&high, &empty, &low} {
		all.Merge(part)
	}
	if all.Count() != 101 || all.Max() != 2*Longest || low.Count() != 50 {
		t.Errorf("%d times up to %v, of which %d are low", all.Count(), all.Max(), low.Count())
	}
	wants := map[int64]time.Duration{P50: 51 * time.Microsecond, P99: 100 * time.Microsecond, P999: 2 * Longest}
	for perMille, want := range wants {
		if got := all.Percentile(perMille, time.Microsecond); got != want {
			t.Errorf("per mille %d is %v, want %v", perMille, got, want)
		}
	}
}

func TestAHistogramIsWithinAThousandthOfSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(20, 2))
	for range 200 {
		var h Histogram
		times := make([]time.Duration, 1+random.IntN(300))
		for i := range times {
			times[i] = time.Duration(random.Int64N(1 << random.IntN(51)))
			h.Add(times[i])
		}
		slices.Sort(times)
		for perMille := int64(1); perMille <= 1000; perMille += 37 {
			want := times[int(math.Ceil(float64(perMille)*float64(len(times))/1000))-1]
			if got := h.Percentile(perMille, 1); got < want || got > want+want/1000 {
				t.Fatalf("per mille %d of %d times is %d, want %d", perMille, len(times), got, want)
			}
		}
	}
}

func TestAHistogramOfLikeTimesIsSmall(t *testing.T) {
	var h Histogram
	for value := 8 * time.Millisecond; value < 16*time.Millisecond; value += time.Microsecond {
		h.Add(value)
	}
	if h.Size() > 12_000 {
		t.Errorf("it takes %d bytes", h.Size())
	}
}

func TestABucketsTopIsWhatAHistogramGives(t *testing.T) {
	for _, value := range []time.Duration{0, 1, 2047, 2048, 4095, 4096, 1_000_000, time.Second, 24 * time.Hour} {
		var h Histogram
		h.Add(value)
		h.Add(Longest)
		if got, want := BucketTop(value, 1), h.Percentile(P50, 1); got != want {
			t.Errorf("the top for %d is %d, want %d", value, got, want)
		}
	}
	// Buckets around a second are 2^19 ns wide, and this one ends at 1,908 times that.
	if got := BucketTop(time.Second, time.Microsecond); got != 1_000_341*time.Microsecond {
		t.Errorf("the top for a second is %v", got)
	}
	if got := BucketTop(math.MaxInt64-5, 1); got != math.MaxInt64 {
		t.Errorf("the last top is %d", got)
	}
}

func TestSelectAgreesWithSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(21, 2))
	for range 500 {
		values := make([]int, 1+random.IntN(100))
		distinct := 1 + random.IntN(200)
		for i := range values {
			values[i] = random.IntN(distinct)
		}
		index := random.IntN(len(values))
		if got, want := Select(slices.Clone(values), index), slices.Sorted(slices.Values(values))[index]; got != want {
			t.Fatalf("at %d of %v: got %d, want %d", index, values, got, want)
		}
	}
}

func TestAddingAllAtOnceCountsEachMeasuredTime(t *testing.T) {
	random := rand.New(rand.NewPCG(22, 2))
	times := make([]time.Duration, 20_000) // So many overflow each bucket's byte several times.
	for i := range times {
		times[i] = time.Duration(random.IntN(11)-1) * 200 * time.Microsecond
	}
	var h Histogram
	h.AddAll(times)
	times = slices.DeleteFunc(times, func(value time.Duration) bool { return value < 0 })
	slices.Sort(times)
	if h.Count() != int64(len(times)) || h.Max() != 1800*time.Microsecond {
		t.Errorf("%d times up to %v, of %d", h.Count(), h.Max(), len(times))
	}
	for perMille := int64(1); perMille <= 1000; perMille++ {
		if got, want := h.Percentile(perMille, 200*time.Microsecond), Percentile(times, perMille); got != want {
			t.Fatalf("per mille %d is %v, want %v", perMille, got, want)
		}
	}
}
