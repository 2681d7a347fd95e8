package htmlreport

import (
	"cmp"
	"slices"
)

// A bucket sums up the values of a stretch of time. It keeps both extremes, so no spike is lost.
type bucket struct {
	from, to        int64 // µs, of its first value and its last
	min, max, sum   float64
	peakAt, peak    int64 // the time of max, and its frame
	count           int64
	misses, missing int64
}

func single(at int64, value float64) bucket {
	return bucket{from: at, to: at, min: value, max: value, sum: value, peakAt: at, count: 1}
}

func (b *bucket) absorb(other *bucket) {
	if other.max > b.max {
		b.max = other.max
		b.peakAt = other.peakAt
		b.peak = other.peak
	}
	if other.min < b.min {
		b.min = other.min
	}
	b.from = min(b.from, other.from)
	b.to = max(b.to, other.to)
	b.sum += other.sum
	b.count += other.count
	b.misses += other.misses
	b.missing += other.missing
}

// buckets sum up any number of values: whenever there are too many buckets, they become twice as wide.
// The zero value is ready.
type buckets struct {
	list  []bucket // in order of time
	shift uint     // each covers 1<<shift µs
}

func (s *buckets) add(b *bucket, most int) {
	// Most values belong to the last bucket, which spares the search.
	at := len(s.list) - 1
	found := true
	if at < 0 || s.list[at].from>>s.shift != b.from>>s.shift {
		byStart := func(other bucket, key int64) int { return cmp.Compare(other.from>>s.shift, key) }
		at, found = slices.BinarySearchFunc(s.list, b.from>>s.shift, byStart)
	}
	if found {
		s.list[at].absorb(b)
		return
	}
	s.list = slices.Insert(s.list, at, *b)
	s.limit(most)
}

func (s *buckets) limit(most int) {
	for len(s.list) > most {
		s.shift++
		wider := s.list[:1]
		for _, b := range s.list[1:] {
			if last := &wider[len(wider)-1]; last.from>>s.shift == b.from>>s.shift {
				last.absorb(&b)
			} else {
				wider = append(wider, b)
			}
		}
		s.list = wider
	}
}
