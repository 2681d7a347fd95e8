package stats

import (
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// Longest is the range of a [Histogram]. A longer time counts as this long, except in the maximum.
const Longest = 30 * 24 * time.Hour

// significantDigits makes a bucket at most 0.1% wide.
const significantDigits = 3

// Histogram gives the percentiles of any number of times, in a third of a megabyte.
// The zero value is ready, and takes no memory until its first time.
type Histogram struct {
	buckets *hdrhistogram.Histogram
	max     time.Duration
}

func (h *Histogram) allocate() {
	if h.buckets == nil {
		h.buckets = hdrhistogram.New(1, int64(Longest), significantDigits)
	}
}

// Add counts a time, which must not be negative.
func (h *Histogram) Add(value time.Duration) {
	h.allocate()
	_ = h.buckets.RecordValue(int64(min(value, Longest))) // It fails only out of range.
	h.max = max(h.max, value)
}

// Merge counts the times of another histogram too.
func (h *Histogram) Merge(other *Histogram) {
	if other.Count() == 0 {
		return
	}
	h.allocate()
	h.buckets.Merge(other.buckets)
	h.max = max(h.max, other.max)
}

// Count returns how many times were added.
func (h *Histogram) Count() int64 {
	if h.buckets == nil {
		return 0
	}
	return h.buckets.TotalCount()
}

// Max returns the longest time exactly.
func (h *Histogram) Max() time.Duration { return h.max }

// Percentile returns the time at a percentile's [Rank], at most 0.1% high. The times must be multiples of the unit.
func (h *Histogram) Percentile(perMille int64, unit time.Duration) time.Duration {
	count := h.Count()
	rank := Rank(count, perMille)
	if rank == count {
		return h.max
	}
	// The library would round a rank down as well as up, which flatters the tail of a short run.
	// So it is asked for the percentile that falls exactly on this rank.
	top := time.Duration(h.buckets.ValueAtPercentile(100 * float64(rank) / float64(count)))
	return min(top.Truncate(unit), h.max)
}

// bucketLayout is only asked which values share a bucket, and that does not depend on its range.
var bucketLayout = hdrhistogram.New(1, 2, significantDigits)

// BucketTop returns the highest multiple of the unit that shares a [Histogram]'s bucket with a time.
// Times that are counted by it have the same percentiles as in a Histogram, which may be too large to keep many of.
func BucketTop(value, unit time.Duration) time.Duration {
	// The values in a bucket differ only in their low bits, so the top has all of those set.
	top := int64(value)
	for {
		higher := top | (top + 1)
		if higher < 0 || !bucketLayout.ValuesAreEquivalent(top, higher) {
			return time.Duration(top).Truncate(unit)
		}
		top = higher
	}
}
