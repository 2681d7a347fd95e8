package compare

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"jetlag/internal/record"
	"jetlag/internal/sys/stats"
)

// So much lies beyond each end of a 95% interval.
const (
	riskPerMille = 25
	oneSidedRisk = riskPerMille / 1000.0
)

// One run a side cannot show how processes differ, so its intervals allow for these factors. On a real GPU the medians
// of identical runs varied by about 6%, which puts 95% of pairs within a factor of 1.2. Tails vary far more.
const (
	MedianAllowance = 1.25
	TailAllowance   = 2
)

// samples is one figure on one side.
type samples struct {
	cuts     []*pool // the same samples, cut into units in different ways
	lone     bool    // whether they are of one run, so that the units are its blocks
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
	if len(runs) == 1 {
		blocks := runs[0].blocks[figure]
		// Longer blocks show slower disturbances, and shorter ones are less a matter of luck.
		s.cuts = []*pool{newPool(blocks), newPool(regroup(blocks, blocksPerRun/2))}
		s.lone = true
	} else {
		s.cuts = []*pool{newPool(wholeRuns)}
	}
	return &s
}

func (s *samples) count() int64 { return s.cuts[0].count() }

func (s *samples) percentile(perMille int64) time.Duration { return s.cuts[0].percentile(perMille) }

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
	below, above float64 // what chance adds on either side, as far as the runs show it
	allowance    float64 // what it adds between processes, where the runs do not show that
}

func (i interval) low() float64  { return i.least - math.Hypot(i.below, i.allowance) }
func (i interval) high() float64 { return i.most + math.Hypot(i.above, i.allowance) }

// rounded returns the interval that two times have for their rounding alone.
func rounded(before, after *samples, from, to time.Duration) interval {
	fromLeast, fromMost := before.logBounds(from)
	toLeast, toMost := after.logBounds(to)
	return interval{estimate: after.log(to) - before.log(from), least: toLeast - fromMost, most: toMost - fromLeast}
}

// bootstrap returns the widest interval that any of the cuts gives.
func (m method) bootstrap(before, after *samples, perMille int64) interval {
	i := rounded(before, after, before.percentile(perMille), after.percentile(perMille))

	// The seeds are fixed, so that the same files always give the same answer.
	fromSeed, toSeed := uint64(1), uint64(2)
	if before.lone {
		// The input's load rises and falls alike in both runs, which must not pass for chance.
		// So blocks are drawn from the same places in both.
		toSeed = fromSeed
		i.allowance = m.allowance(MedianAllowance)
		if perMille > stats.P50 {
			i.allowance = m.allowance(TailAllowance)
		}
	}
	for cut, fromPool := range before.cuts {
		toPool := after.cuts[cut]
		froms := fromPool.resample(perMille, fromSeed)
		tos := toPool.resample(perMille, toSeed)
		deviations := make([]float64, len(froms))
		for draw := range deviations {
			deviations[draw] = after.log(tos[draw]) - before.log(froms[draw]) - i.estimate
		}
		slices.Sort(deviations)
		widen := m.widening(min(fromPool.units(), toPool.units()))
		i.below = max(i.below, -widen*stats.Percentile(deviations, riskPerMille))
		i.above = max(i.above, widen*stats.Percentile(deviations, 1000-riskPerMille))
	}
	return i
}

// widening makes up for a bootstrap of few units, which understates the variance and takes it as known.
// It also stretches the middle 95% of the draws to the method's risk.
func (m method) widening(units int) float64 {
	n := float64(units)
	return math.Sqrt(n/(n-1)) * student(m.risk, units) / distuv.UnitNormal.Quantile(1-oneSidedRisk)
}
