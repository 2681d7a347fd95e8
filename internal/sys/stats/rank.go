// Package stats finds percentiles.
package stats

// Rank returns the place of a percentile among so many values, from 1: the nearest rank.
func Rank(count, perMille int64) int64 { return (count*perMille + 999) / 1000 }

// Percentile returns the value of that rank. There must be one.
func Percentile(sorted []float64, perMille int64) float64 {
	return sorted[Rank(int64(len(sorted)), perMille)-1]
}
