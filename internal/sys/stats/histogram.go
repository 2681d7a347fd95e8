package stats

import (
	"math"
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

// A page counts in single bytes, until a bucket overflows. Most pages are of the tails, and never need more.
type page struct {
	total  int64
	small  [bucketsPerPage]uint8
	excess *[bucketsPerPage]int64 // what each bucket has beyond its byte, or nil
}

func (p *page) at(i int) int64 {
	if p.excess == nil {
		return int64(p.small[i])
	}
	return int64(p.small[i]) + p.excess[i]
}

// Histogram gives the percentiles of any number of times. It takes memory only near the times that occur, since a
// program has a dozen for each of its pipelines: 1 to 9 kB for an octave, and 400 kB at most. The zero value is ready.
type Histogram struct {
	pages []*page // One with no time in it is nil.
	size  int     // of the pages, in bytes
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

// addTo adds to a bucket's count.
func (h *Histogram) addTo(bucket int, count int64) {
	const pageSize, excessSize = 288, 8 * bucketsPerPage
	i, j := bucket/bucketsPerPage, bucket%bucketsPerPage
	if i >= len(h.pages) {
		h.pages = append(h.pages, make([]*page, i+1-len(h.pages))...)
	}
	if h.pages[i] == nil {
		h.pages[i] = new(page)
		h.size += pageSize
	}
	p := h.pages[i]
	h.count += count
	p.total += count
	if count+int64(p.small[j]) <= math.MaxUint8 {
		p.small[j] += uint8(count)
		return
	}
	if p.excess == nil {
		p.excess = new([bucketsPerPage]int64)
		h.size += excessSize
	}
	p.excess[j] += count
}

// Add counts a time, which must not be negative.
func (h *Histogram) Add(value time.Duration) {
	h.addTo(bucketOf(min(value, Longest)), 1)
	h.max = max(h.max, value)
}

// Merge counts the times of another histogram too.
func (h *Histogram) Merge(other *Histogram) {
	for i, from := range other.pages {
		if from == nil {
			continue
		}
		for j := range bucketsPerPage {
			h.addTo(i*bucketsPerPage+j, from.at(j))
		}
	}
	h.max = max(h.max, other.max)
}

// Count returns how many times were added.
func (h *Histogram) Count() int64 { return h.count }

// Max returns the longest time exactly.
func (h *Histogram) Max() time.Duration { return h.max }

// Size returns about how many bytes it takes.
func (h *Histogram) Size() int { return 8*len(h.pages) + h.size }

// Percentile returns the time at a percentile's [Rank], at most 0.1% high. The times must be multiples of the unit.
func (h *Histogram) Percentile(perMille int64, unit time.Duration) time.Duration {
	rank := Rank(h.count, perMille)
	if rank == h.count {
		return h.max
	}
	for i, p := range h.pages {
		if p == nil {
			continue
		}
		if p.total < rank {
			rank -= p.total
			continue
		}
		for j := range bucketsPerPage {
			rank -= p.at(j)
			if rank <= 0 {
				return min(BucketTop(bottomOf(i*bucketsPerPage+j), unit), h.max)
			}
		}
	}
	return h.max
}
