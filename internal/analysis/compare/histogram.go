package compare

import (
	"time"

	"jetlag/internal/sys/stats"
)

// histogram counts times by [stats.BucketTop], and so gives the same percentiles as a run's summary.
// It is sparse, because a run has hundreds of them.
type histogram map[time.Duration]int64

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

// timeline cuts one figure's samples into pieces as they come, not knowing how many will.
// The zero value is ready.
type timeline struct {
	pieces    []histogram
	doublings int // each piece holds 1<<doublings samples
	count     int64
	max       time.Duration
}

func (t *timeline) add(value, unit time.Duration) {
	if t.count == mostPieces<<t.doublings {
		t.pieces = regroup(t.pieces, mostPieces/2)
		t.doublings++
	}
	if t.count>>t.doublings == int64(len(t.pieces)) {
		t.pieces = append(t.pieces, histogram{})
	}
	last := t.pieces[len(t.pieces)-1]
	last[stats.BucketTop(value, unit)]++
	t.count++
	t.max = max(t.max, value)
}

// blocks ends the timeline. It returns blocksPerRun blocks, or one for each sample if those are fewer.
func (t *timeline) blocks() []histogram {
	blocks := regroup(t.pieces, min(len(t.pieces), blocksPerRun))
	for _, block := range blocks {
		for top, count := range block {
			if top > t.max { // No percentile may exceed the maximum.
				delete(block, top)
				block[t.max] += count
			}
		}
	}
	return blocks
}
