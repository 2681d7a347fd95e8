package stats

import (
	"encoding/binary"
	"math"
	"slices"
	"time"
)

// Coarse is a histogram that is small enough to keep by the hundred thousand. Each octave of milliseconds has 32
// buckets of one width, so a percentile is within 1.6%. The zero value is ready.
type Coarse struct {
	first  int // the bucket of counts[0]
	counts []int64
	count  int64
}

// These are part of the packed form, which hubs store. Bucket 0 begins at 2^-14 ms, and the last ends at 2^26 ms.
const (
	coarseBits     = 5
	lowestOctave   = -14
	coarseOctaves  = 40
	coarseBuckets  = coarseOctaves << coarseBits
	mantissaShift  = 52 - coarseBits
	lowestExponent = (1023 + lowestOctave) << coarseBits
)

// coarseBucket takes the leading bits of the time as a float. A bucket holds its upper edge, as Prometheus's do.
func coarseBucket(value time.Duration) int {
	milliseconds := float64(max(value-1, 0)) / float64(time.Millisecond)
	bucket := int(math.Float64bits(milliseconds)>>mantissaShift) - lowestExponent
	return min(max(bucket, 0), coarseBuckets-1)
}

// coarseEdge returns where a bucket begins, in nanoseconds.
func coarseEdge(bucket int) float64 {
	return math.Float64frombits(uint64(bucket+lowestExponent)<<mantissaShift) * float64(time.Millisecond)
}

func coarseMiddle(bucket int) time.Duration {
	return time.Duration((coarseEdge(bucket) + coarseEdge(bucket+1)) / 2)
}

func (h *Coarse) addTo(bucket int, count int64) {
	if len(h.counts) == 0 {
		h.first = bucket
	}
	if bucket < h.first {
		h.counts = slices.Insert(h.counts, 0, make([]int64, h.first-bucket)...)
		h.first = bucket
	}
	if lacking := bucket - h.first + 1 - len(h.counts); lacking > 0 {
		h.counts = append(h.counts, make([]int64, lacking)...)
	}
	h.counts[bucket-h.first] += count
	h.count += count
}

// Add counts a time.
func (h *Coarse) Add(value time.Duration) { h.addTo(coarseBucket(value), 1) }

// Merge counts the times of another histogram too.
func (h *Coarse) Merge(other *Coarse) {
	for i, count := range other.counts {
		h.addTo(other.first+i, count)
	}
}

// Pack returns two varints for each bucket in use: how far it is from the one before, and its count.
func (h *Coarse) Pack() []byte {
	var packed []byte
	last := 0
	for i, count := range h.counts {
		if count > 0 {
			packed = binary.AppendUvarint(packed, uint64(h.first+i-last))
			packed = binary.AppendUvarint(packed, uint64(count))
			last = h.first + i
		}
	}
	return slices.Clone(packed) // It is kept for long, so its spare room would add up.
}

// AddPacked counts the times that [Coarse.Pack] gave. It stops at what that cannot have made.
func (h *Coarse) AddPacked(packed []byte) {
	const mostCounted = 1 << 48
	for bucket := 0; len(packed) > 0; {
		step, stepSize := binary.Uvarint(packed)
		count, countSize := binary.Uvarint(packed[max(stepSize, 0):])
		if stepSize <= 0 || countSize <= 0 || step >= uint64(coarseBuckets-bucket) || count > mostCounted {
			return
		}
		packed = packed[stepSize+countSize:]
		bucket += int(step)
		h.addTo(bucket, int64(count))
	}
}

// Count returns how many times were added.
func (h *Coarse) Count() int64 { return h.count }

// AtMost returns how many times were no longer than a limit. That is exact where the limit is an edge of the buckets,
// as 1 ms and 1.5 ms are, and all their halves and doubles. Elsewhere a bucket counts by its middle.
func (h *Coarse) AtMost(limit time.Duration) (count int64) {
	last := coarseBucket(limit)
	if coarseMiddle(last) > limit {
		last--
	}
	for _, n := range h.counts[:min(max(last-h.first+1, 0), len(h.counts))] {
		count += n
	}
	return count
}

// Percentile returns the middle of the bucket with a percentile's [Rank], or zero if there is no time.
func (h *Coarse) Percentile(perMille int64) time.Duration {
	rank := Rank(h.count, perMille)
	for i, count := range h.counts {
		rank -= count
		if rank <= 0 {
			return coarseMiddle(h.first + i)
		}
	}
	return 0
}
