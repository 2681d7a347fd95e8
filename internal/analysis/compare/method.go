package compare

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// A method is how one answer is reached.
type method struct {
	Margins
	// risk is the chance that the truth lies beyond one end of an interval.
	risk float64
	// paired says that each old run was made next to the new run in the same place.
	paired bool
}

// Each figure that can give a verdict gets a share of the risk. A bootstrap of blocks or runs is wider than it need be
// by more than the number of percentiles, so only the exact intervals of pairs divide it between those.
const (
	medianShare  = 0.6
	tailShare    = 0.2
	measureShare = 0.1 // for the rate, and for the missing frames
)

// among divides the risk between so many chances of a false alarm.
func (m method) among(chances int) method {
	m.risk /= float64(max(chances, 1))
	return m
}

// student returns how many standard errors an end lies from the estimate, with so many units to tell the error.
func student(risk float64, units int) float64 {
	return -distuv.StudentsT{Sigma: 1, Nu: float64(units - 1)}.Quantile(risk)
}

// allowance is the logarithm of a factor that holds at 95%, widened for a smaller risk.
func (m method) allowance(factor float64) float64 {
	return math.Log(factor) * distuv.UnitNormal.Quantile(m.risk) / distuv.UnitNormal.Quantile(oneSidedRisk)
}

// difference returns how far the mean of the new runs' values lies above that of the old, and what chance adds to
// either side of that. Each side has several.
func (m method) difference(before, after []float64, share float64) (estimate, reach float64) {
	estimate = stat.Mean(after, nil) - stat.Mean(before, nil)
	standardError := math.Hypot(errorOfMean(before), errorOfMean(after))
	if m.paired {
		within := make([]float64, len(before))
		for i := range within {
			within[i] = after[i] - before[i]
		}
		standardError = errorOfMean(within)
	}
	return estimate, standardError * student(m.risk*share, min(len(before), len(after)))
}

func errorOfMean(values []float64) float64 {
	return stat.StdDev(values, nil) / math.Sqrt(float64(len(values)))
}
