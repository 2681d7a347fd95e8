package analysis

import (
	"cmp"
	"math"
	"slices"

	"jetlag/internal/record"
)

// Tightest returns the series whose times stand for a run that has several, since no percentile pools unlike loops.
// It is the one whose p99 takes the most of its budget, or else is the longest. It is nil if none has a time.
func Tightest(all []*Series) *Series {
	endToEnd := func(own *Series) Percentiles { return own.Latency[record.EndToEnd.String()] }
	used := func(own *Series) float64 {
		if own.BudgetUS <= 0 {
			return 0
		}
		return max(endToEnd(own).P99, math.SmallestNonzeroFloat32) / own.BudgetUS
	}
	timed := slices.DeleteFunc(slices.Clone(all), func(own *Series) bool { return endToEnd(own).Count == 0 })
	if len(timed) == 0 {
		return nil
	}
	return slices.MaxFunc(timed, func(x, y *Series) int {
		return cmp.Or(cmp.Compare(used(x), used(y)), cmp.Compare(endToEnd(x).P99, endToEnd(y).P99))
	})
}

// takeTimes gives a run the times of its only series, or of the tightest of several.
func (s *Summary) takeTimes(parts []*Series) {
	s.Latency = map[string]Percentiles{}
	tightest := Tightest(parts)
	if tightest == nil {
		return
	}
	s.Latency = tightest.Latency
	s.Histogram = tightest.Histogram
	if len(parts) > 1 {
		s.LatencyOf = tightest.Name
	}
}
