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

// bucketOf takes a time of at most [Longest], which a float64 holds exactly. The exponent and leading bits of that
// number the buckets, and are quicker to get than a count of bits is on some processors.
func bucketOf(value time.Duration) uint {
	if value < bucketsPerOctave {
		return uint(value)
	}
	const fractionBits, exponentOfOne = 52, 1023
	leading := math.Float64bits(float64(value)) >> (fractionBits - (leadingBits - 1))
	return uint(leading) - (exponentOfOne+leadingBits-2)*bucketsPerOctave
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

// pageOf returns the page of a bucket, which it adds if need be.
func (h *Histogram) pageOf(bucket uint) *page {
	const pageSize = 288
	i := int(bucket / bucketsPerPage)
	if i >= len(h.pages) {
		h.pages = append(h.pages, make([]*page, i+1-len(h.pages))...)
	}
	if h.pages[i] == nil {
		h.pages[i] = new(page)
		h.size += pageSize
	}
	return h.pages[i]
}

// addTo adds to a bucket's count.
func (h *Histogram) addTo(bucket uint, count int64) {
	const excessSize = 8 * bucketsPerPage
	p := h.pageOf(bucket)
	j := bucket % bucketsPerPage
	h.count += count
	p.total += count
	sum := count + int64(p.small[j])
	if sum <= math.MaxUint8 {
		p.small[j] = uint8(sum)
		return
	}
	if p.excess == nil {
		p.excess = new([bucketsPerPage]int64)
		h.size += excessSize
	}
	// The byte starts again, so that most times touch nothing else.
	p.excess[j] += sum
	p.small[j] = 0
}

// Add counts a time, which must not be negative.
func (h *Histogram) Add(value time.Duration) {
	h.addTo(bucketOf(min(value, Longest)), 1)
	h.max = max(h.max, value)
}

// AddAll counts those of the times that are not negative. It is several times as fast as [Histogram.Add].
func (h *Histogram) AddAll(values []time.Duration) {
	var counted int64
	longest := h.max
	for _, value := range values {
		if value < 0 {
			continue
		}
		longest = max(longest, value)
		bucket := bucketOf(min(value, Longest))
		if i := bucket / bucketsPerPage; i < uint(len(h.pages)) {
			if p := h.pages[i]; p != nil && p.small[bucket%bucketsPerPage] < math.MaxUint8 {
				p.small[bucket%bucketsPerPage]++
				p.total++
				counted++
				continue
			}
		}
		h.addTo(bucket, 1)
	}
	h.count += counted
	h.max = longest
}

// Merge counts the times of another histogram too.
func (h *Histogram) Merge(other *Histogram) {
	for i, from := range other.pages {
		if from == nil {
			continue
		}
		for j := range bucketsPerPage {
			h.addTo(uint(i*bucketsPerPage+j), from.at(j))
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
