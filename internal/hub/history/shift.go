package history

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"jetlag/internal/analysis/compare"
	"jetlag/internal/hub/fleet"
)

// bucketError is the standard deviation that the width of its bucket gives the logarithm of a ratio of percentiles.
// Boards that are much alike share their buckets, so more of them do not make it smaller.
const bucketError = 0.01

// pairedShift is Student's interval for the mean of some logarithms of ratios.
func pairedShift(ratios []float64, margin float64) *fleet.Shift {
	mean, variance := stat.MeanVariance(ratios, nil)
	n := float64(len(ratios))
	s := shiftOf(mean, variance/n, n-1, margin)
	s.Paired = true
	s.Boards = len(ratios)
	return s
}

// unpairedShift is that for the difference of two means, with the degrees of freedom of the smaller sample.
func unpairedShift(logs [2][]float64, margin float64) *fleet.Shift {
	oldMean, oldVariance := stat.MeanVariance(logs[before], nil)
	newMean, newVariance := stat.MeanVariance(logs[later], nil)
	oldCount, newCount := float64(len(logs[before])), float64(len(logs[later]))
	s := shiftOf(newMean-oldMean, oldVariance/oldCount+newVariance/newCount, min(oldCount, newCount)-1, margin)
	s.Boards = len(logs[before]) + len(logs[later])
	return s
}

func shiftOf(mean, variance, freedom, margin float64) *fleet.Shift {
	byBoards := distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(0.975) * math.Sqrt(variance)
	half := math.Hypot(byBoards, 2*bucketError)
	const widest = 20 // Beyond it the bounds say nothing, and could overflow.
	half = min(half, widest)
	s := &fleet.Shift{Ratio: math.Exp(mean), Low: math.Exp(mean - half), High: math.Exp(mean + half)}
	verdict := compare.Inconclusive
	switch limit := 1 + margin/100; {
	case s.Low > limit:
		verdict = compare.Slower
	case s.High < 1/limit:
		verdict = compare.Faster
	case s.Low > 1/limit && s.High < limit:
		verdict = compare.Same
	}
	s.Verdict = string(verdict)
	return s
}
