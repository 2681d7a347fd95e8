package cut

import (
	"cmp"
	"slices"
	"time"

	"jetlag/internal/sys/stats"
)

// SteadyPeriod returns the period of a source whose intervals are these, or zero if it has none.
// A source that drops some of its inputs still has one: its intervals are whole multiples of it.
func SteadyPeriod(intervals []time.Duration) time.Duration {
	const fewest, few = 4, 12
	if len(intervals) < fewest {
		return 0
	}
	sorted := slices.Sorted(slices.Values(intervals))
	singles, _ := slices.BinarySearch(sorted, stats.Percentile(sorted, 250)*3/2+1)
	base := stats.Median(sorted[:max(singles, 1)])
	if base <= 0 {
		return 0
	}
	var near, ones int
	var total, periods time.Duration
	for _, interval := range intervals {
		n := (interval + base/2) / base
		if n == 0 || (interval-n*base).Abs() > base/5 {
			continue
		}
		near++
		if n == 1 {
			ones++
		}
		// A long gap may hold a period more or less than it seems to.
		if n <= 4 {
			total += interval
			periods += n
		}
	}
	// Few intervals fit a period by chance too easily.
	if len(intervals) < few && (near < len(intervals) || 5*ones < 3*len(intervals)) {
		return 0
	}
	if 5*near < 4*len(intervals) || 3*ones < len(intervals) {
		return 0
	}
	return total / periods
}

// keepsInStep reports whether frames come once in each period, however unevenly. Where many are late, their intervals
// show no period. Frames on demand may have the same mean, but wander ever further from any schedule.
func keepsInStep(intervals []time.Duration, period time.Duration) bool {
	mean := meanInterval(intervals)
	var offset, earliest, latest time.Duration
	for _, interval := range intervals {
		offset += interval - mean
		earliest = min(earliest, offset)
		latest = max(latest, offset)
	}
	return (mean-period).Abs() <= period/20 && latest-earliest <= period*5/4
}

// meanInterval is zero if there are too few intervals to tell.
func meanInterval(intervals []time.Duration) time.Duration {
	const fewest = 12
	if len(intervals) < fewest {
		return 0
	}
	var total time.Duration
	for _, interval := range intervals {
		total += interval
	}
	return total / time.Duration(len(intervals))
}

func intervalsOf(times []time.Duration) (intervals []time.Duration) {
	for i := 1; i < len(times); i++ {
		intervals = append(intervals, times[i]-times[i-1])
	}
	return intervals
}

// isRegular reports whether most intervals are alike, with no multiples among them.
func isRegular(intervals []time.Duration) bool {
	if len(intervals) < 2 {
		return false
	}
	off := slices.Sorted(slices.Values(deviations(intervals)))
	return stats.Percentile(off, 750) <= median(intervals)/10
}

func median[T cmp.Ordered](values []T) T {
	sorted := slices.Clone(values)
	slices.Sort(sorted)
	return stats.Median(sorted)
}

func deviations(values []time.Duration) []time.Duration {
	middle := median(values)
	all := make([]time.Duration, len(values))
	for i, v := range values {
		all[i] = (v - middle).Abs()
	}
	return all
}

// spread is the mean distance from the median.
func spread(values []time.Duration) (mean time.Duration) {
	for _, d := range deviations(values) {
		mean += d / time.Duration(len(values))
	}
	return mean
}

// medianSpread is like spread, and takes no notice of a few outliers.
func medianSpread(values []time.Duration) time.Duration { return median(deviations(values)) }
