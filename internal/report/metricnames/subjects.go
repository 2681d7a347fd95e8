package metricnames

import (
	"slices"
	"time"
)

// OfSubject is like [New], for a family that has samples for each pipeline and chain.
func OfSubject(name, help string) Family { return New(name, help, "kind", "name") }

// The families of each pipeline and chain.
var (
	EndToEnd = OfSubject("end_to_end_seconds",
		"The latency of a pipeline's frames or a chain's messages, without warm-up.")
	EndToEndMisses  = OfSubject("end_to_end_misses_total", "Those of them that missed their budget.")
	EndToEndMissing = OfSubject("end_to_end_missing_total", "Periods with no frame, and messages that never arrived.")
	RecentFaults    = OfSubject("recent_fault_ratio",
		"The share of the last 5 minutes' periods that had a miss, or no frame.")
	RecentBudget = OfSubject("recent_budget_seconds", "The budget of a pipeline or a chain.")
)

// Bounds are the upper edges of the buckets of [EndToEnd], in order. They double from 16 µs to 4 s, with a step
// between where most budgets lie. Each is an edge of a stats.Coarse, so the counts are exact.
var Bounds = func() (bounds []time.Duration) {
	for bound := time.Millisecond >> 6; bound <= time.Millisecond<<12; bound *= 2 {
		bounds = append(bounds, bound)
	}
	for bound := 750 * time.Microsecond; bound <= 192*time.Millisecond; bound *= 2 {
		bounds = append(bounds, bound)
	}
	slices.Sort(bounds)
	return bounds
}()

// Seconds converts a bound with one rounding, so that its label is short.
func Seconds(d time.Duration) float64 { return float64(d) / float64(time.Second) }
