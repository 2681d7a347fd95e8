// Package stats finds percentiles. Every figure that jetlag shows as one is by the definition here.
package stats

// The percentiles that reports show, in parts per thousand.
const (
	P50  = 500
	P99  = 990
	P999 = 999
)

// Rank returns the place of a percentile among so many values, from 1: the nearest rank.
func Rank(count, perMille int64) int64 { return (count*perMille + 999) / 1000 }

// Percentile returns the value of that rank. There must be one.
func Percentile[T any](sorted []T, perMille int64) T {
	return sorted[Rank(int64(len(sorted)), perMille)-1]
}

// Median returns the middle value, of which there must be one. It serves to estimate what is usual.
// Of two middle values it returns the upper, where the percentile [P50] is the lower.
func Median[T any](sorted []T) T { return sorted[len(sorted)/2] }
