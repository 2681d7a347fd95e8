package compare

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"jetlag/internal/record"
)

// oneSidedRisk leaves 95% within an interval.
const oneSidedRisk = 0.025

// samples is one figure on one side.
type samples struct {
	cuts     []*pool // the same samples, cut into units in different ways
	paired   bool    // whether a unit is drawn together with the other side's in the same place
	rounding float64 // how far a time may be from the truth, in ns
}

// samplesOf returns nil unless every run has the figure.
func samplesOf(runs []*Run, figure record.Figure) *samples {
	var s samples
	var wholeRuns []histogram
	for _, run := range runs {
		if len(run.blocks[figure]) == 0 {
			return nil
		}
		wholeRuns = append(wholeRuns, merge(run.blocks[figure]))
		s.rounding = max(s.rounding, float64(run.unit)/2)
	}
	if blocks := runs[0].blocks[figure]; len(runs) == 1 {
		// Longer blocks show slower disturbances, and shorter ones are less a matter of luck.
		s.cuts = []*pool{newPool(blocks), newPool(regroup(blocks, blocksPerRun/2))}
		// The input's load rises and falls alike in both runs, which must not pass for chance.
		s.paired = true
	} else {
		s.cuts = []*pool{newPool(wholeRuns)}
	}
	return &s
}

func (s *samples) count() int64 { return s.cuts[0].count() }

func (s *samples) percentile(at perMille) time.Duration { return s.cuts[0].percentile(at) }

// log takes a time that was rounded to zero as the most that it may have been.
func (s *samples) log(value time.Duration) float64 { return math.Log(max(float64(value), s.rounding)) }

// logBounds returns what a rounded time may have been.
func (s *samples) logBounds(value time.Duration) (least, most float64) {
	return math.Log(max(float64(value)-s.rounding, 0)), math.Log(float64(value) + s.rounding)
}

// interval is the logarithm of new over old, at 95% confidence.
type interval struct {
	estimate     float64
	least, most  float64 // what the estimate may be for rounding alone; these can be infinite
	below, above float64 // what chance adds on either side
}

func (i interval) low() float64  { return i.least - i.below }
func (i interval) high() float64 { return i.most + i.above }

// bootstrap returns the widest interval that any of the cuts gives.
func bootstrap(before, after *samples, at perMille) interval {
	from := before.percentile(at)
	to := after.percentile(at)
	fromLeast, fromMost := before.logBounds(from)
	toLeast, toMost := after.logBounds(to)
	i := interval{estimate: after.log(to) - before.log(from), least: toLeast - fromMost, most: toMost - fromLeast}

	fromSeed := uint64(1)
	toSeed := uint64(2) // the same files always give the same answer
	if before.paired {
		toSeed = fromSeed
	}
	for cut, fromPool := range before.cuts {
		toPool := after.cuts[cut]
		froms := fromPool.resample(at, fromSeed)
		tos := toPool.resample(at, toSeed)
		errs := make([]float64, len(froms))
		for draw := range errs {
			errs[draw] = after.log(tos[draw]) - before.log(froms[draw]) - i.estimate
		}
		slices.Sort(errs)
		widen := widening(min(fromPool.units(), toPool.units()))
		i.below = max(i.below, -widen*stat.Quantile(oneSidedRisk, stat.Empirical, errs, nil))
		i.above = max(i.above, widen*stat.Quantile(1-oneSidedRisk, stat.Empirical, errs, nil))
	}
	return i
}

// widening makes up for a bootstrap of few units, which understates the variance and takes it as known.
func widening(units int) float64 {
	n := float64(units)
	student := distuv.StudentsT{Sigma: 1, Nu: n - 1}
	return math.Sqrt(n/(n-1)) * student.Quantile(oneSidedRisk) / distuv.UnitNormal.Quantile(oneSidedRisk)
}
