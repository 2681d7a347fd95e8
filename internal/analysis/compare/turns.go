package compare

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"jetlag/internal/sys/stats"
)

// FewestTurns are the first to be judged. Two could agree by luck to any degree.
const FewestTurns = 3

// Turns says how far a comparison in turns has come. A turn is one run of each side.
type Turns struct {
	Taken       int  `json:"taken"`
	Most        int  `json:"most"`
	Interrupted bool `json:"interrupted,omitempty"`
	// These say what the sides are, and where their runs are kept.
	Old    string `json:"old"`
	New    string `json:"new"`
	Folder string `json:"folder"`
}

// InTurns compares runs that were made in pairs. The caller may ask after every turn up to the most, and stop at the
// first verdict that is not inconclusive: the risk is divided between all those looks.
func InTurns(before, after []*Run, margins Margins, turns Turns) (*Result, error) {
	m := method{Margins: margins, risk: oneSidedRisk, paired: true}
	r, err := m.among(turns.Most - FewestTurns + 1).compare([][]*Run{before, after})
	if err != nil {
		return nil, err
	}
	turns.Taken = len(before)
	r.Turns = &turns
	return r, nil
}

// ofEachRun returns the logarithm of each run's own percentile.
func (s *samples) ofEachRun(perMille int64) (logs []float64) {
	for run := range s.cuts[0].units() {
		logs = append(logs, s.log(s.cuts[0].only(run).percentile(perMille)))
	}
	return logs
}

// typical returns the geometric mean of the runs' percentiles, so that two of those differ as the pairs do.
func (s *samples) typical(perMille int64) time.Duration {
	if s.percentile(perMille) == 0 {
		return 0
	}
	return time.Duration(math.Round(math.Exp(stat.Mean(s.ofEachRun(perMille), nil))))
}

// hasShortRun reports whether any run has no sample beyond the percentile.
func (s *samples) hasShortRun(perMille int64) bool {
	return slices.ContainsFunc(s.cuts[0].upTo, func(upTo []int64) bool {
		return upTo[len(upTo)-1]*(1000-perMille) < 1000
	})
}

// ofPairs is Student's interval of the pairs' log ratios, from which whatever both runs of a pair met has dropped out.
func (m method) ofPairs(before, after *samples, perMille int64) interval {
	share := medianShare
	if perMille > stats.P50 {
		share = tailShare
	}
	estimate, reach := m.difference(before.ofEachRun(perMille), after.ofEachRun(perMille), share)
	i := rounded(before, after, before.typical(perMille), after.typical(perMille))
	i.estimate = estimate
	i.below = reach
	i.above = reach
	return i
}
