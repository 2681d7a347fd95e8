package stats

import (
	"math/bits"
	"time"
)

// Longest is the range of a [Histogram]. A longer time counts as this long, except in the maximum.
const Longest = 30 * 24 * time.Hour

const (
	// Times that agree in their leading bits share a bucket, which so many make at most 0.1% wide.
	leadingBits      = 11
	bucketsPerOctave = 1 << (leadingBits - 1)
	bucketsPerPage   = 256
)

type page [bucketsPerPage]int64

// Histogram gives the percentiles of any number of times. It takes memory only near the times that occur, since a
// program has a dozen for each of its pipelines: 8 kB for an octave, and 350 kB at most. The zero value is ready.
type Histogram struct {
	pages []*page // One with no time in it is nil.
	used  int     // pages
	count int64
	max   time.Duration
}

// droppedBits returns how many low bits of a time do not count towards its bucket.
func droppedBits(value time.Duration) int { return max(bits.Len64(uint64(value))-leadingBits, 0) }

func bucketOf(value time.Duration) int {
	dropped := droppedBits(value)
	return dropped*bucketsPerOctave + int(value>>dropped)
}

// bottomOf returns the least time in a bucket.
func bottomOf(bucket int) time.Duration {
	dropped := max(bucket/bucketsPerOctave-1, 0)
	return time.Duration(bucket-dropped*bucketsPerOctave) << dropped
}

// BucketTop returns the highest multiple of the unit that shares a [Histogram]'s bucket with a time.
// Times that are counted by it have the same percentiles as in a Histogram.
func BucketTop(value, unit time.Duration) time.Duration {
	return (value | (1<<droppedBits(value) - 1)).Truncate(unit)
}

// pageAt returns a page, which it adds if need be.
func (h *Histogram) pageAt(i int) *page {
	if i >= len(h.pages) {
		h.pages = append(h.pages, make([]*page, i+1-len(h.pages))...)
	}
	if h.pages[i] == nil {
		h.pages[i] = new(page)
		h.used++
	}
	return h.pages[i]
}

// Add counts a time, which must not be negative.
func (h *Histogram) Add(value time.Duration) {
	bucket := bucketOf(min(value, Longest))
	h.pageAt(bucket / bucketsPerPage)[bucket%bucketsPerPage]++
	h.count++
	h.max = max(h.max, value)
}

// Merge counts the times of another histogram too.
func (h *Histogram) Merge(other *Histogram) {
	for i, from := range other.pages {
		if from == nil {
			continue
		}
		to := h.pageAt(i)
		for j, count := range from {
			to[j] += count
		}
	}
	h.count += other.count
	h.max = max(h.max, other.max)
}

// Count returns how many times were added.
func (h *Histogram) Count() int64 { return h.count }

// Max returns the longest time exactly.
func (h *Histogram) Max() time.Duration { return h.max }

// Size returns about how many bytes it takes.
func (h *Histogram) Size() int { return 8 * (len(h.pages) + h.used*bucketsPerPage) }

// Percentile returns the time at a percentile's [Rank], at most 0.1% high. The times must be multiples of the unit.
func (h *Histogram) Percentile(perMille int64, unit time.Duration) time.Duration {
	rank := Rank(h.count, perMille)
	if rank == h.count {
		return h.max
	}
	for i, counts := range h.pages {
		if counts == nil {
			continue
		}
		for j, count := range counts {
			rank -= count
			if rank <= 0 {
				return min(BucketTop(bottomOf(i*bucketsPerPage+j), unit), h.max)
			}
		}
	}
	return h.max
}
