package compare

import (
	"math/bits"
	"time"
)

// histogram counts times by the top of their bucket. It is sparse, because a run has hundreds of them.
type histogram map[time.Duration]int64

// add uses the buckets of package analysis, 0.1% wide, so that both give the same percentiles.
func (h histogram) add(value, unit time.Duration) {
	const keptBits = 11
	dropped := max(bits.Len64(uint64(value))-keptBits, 0)
	h[(value|(1<<dropped-1)).Truncate(unit)]++
}

func merge(parts []histogram) histogram {
	all := histogram{}
	for _, part := range parts {
		for value, count := range part {
			all[value] += count
		}
	}
	return all
}

// regroup merges neighbours into n groups of about as many each.
func regroup(parts []histogram, n int) []histogram {
	groups := make([]histogram, n)
	for i := range groups {
		groups[i] = merge(parts[i*len(parts)/n : (i+1)*len(parts)/n])
	}
	return groups
}

// mostPieces bounds memory, and leaves at least two pieces for each block.
const mostPieces = 4 * blocksPerRun

// series cuts one figure's samples into pieces as they come, not knowing how many will.
// The zero value is ready.
type series struct {
	pieces    []histogram
	doublings int // each piece holds 1<<doublings samples
	count     int64
	max       time.Duration
}

func (s *series) add(value, unit time.Duration) {
	if s.count == mostPieces<<s.doublings {
		s.pieces = regroup(s.pieces, mostPieces/2)
		s.doublings++
	}
	if s.count>>s.doublings == int64(len(s.pieces)) {
		s.pieces = append(s.pieces, histogram{})
	}
	s.pieces[len(s.pieces)-1].add(value, unit)
	s.count++
	s.max = max(s.max, value)
}

// blocks ends the series. It returns blocksPerRun blocks, or one for each sample if those are fewer.
func (s *series) blocks() []histogram {
	blocks := regroup(s.pieces, min(len(s.pieces), blocksPerRun))
	for _, block := range blocks {
		for top, count := range block {
			if top > s.max { // no percentile may exceed the maximum
				delete(block, top)
				block[s.max] += count
			}
		}
	}
	return blocks
}
