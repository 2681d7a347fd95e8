package compare

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"jetlag/internal/sys/sensorname"
)

// This file compares the figures of which a run has one value.

// MissingMargin is the change in the share of missing frames that counts as none, in percentage points.
const MissingMargin = 1.0

// The verdicts on power and energy, which never decide a comparison's own.
const (
	More Change = "more"
	Less Change = "less"
)

// Measure is how one of those figures moved: in percent, or for the missing frames in percentage points.
// With too few turns or frames, both bounds are absent.
type Measure struct {
	Old    float64  `json:"old"`
	New    float64  `json:"new"`
	By     float64  `json:"by"`
	Low    *float64 `json:"low,omitempty"`
	High   *float64 `json:"high,omitempty"`
	Change Change   `json:"change"`

	looksWorse bool // whether the estimate is beyond the margin, on the bad side
	notWorse   bool // whether the whole interval is short of that
}

// Measures has those that every run has.
type Measures struct {
	Rate    *Measure `json:"rate_hz,omitempty"`
	Missing *Measure `json:"missing_percent,omitempty"`
	Power   *Measure `json:"watts,omitempty"`
	Energy  *Measure `json:"millijoules_per_frame,omitempty"`
}

// A reading is a run's value of a figure, with the standard error of its logarithm as far as the run shows that.
// A value that is not above zero is unknown.
type reading func(*Run) (value, spread float64)

func hertz(r *Run) (value, spread float64) { return r.rate.hertz, r.rate.spread }

func watts(r *Run) (value, spread float64) { return r.Summary.Telemetry[sensorname.TotalPower].Mean, 0 }

// millijoules is all that the board took in the time of one frame.
func millijoules(r *Run) (value, spread float64) {
	if r.rate.hertz == 0 {
		return 0, 0
	}
	power, _ := watts(r)
	return 1000 * power / r.rate.hertz, r.rate.spread
}

func (m method) measures(before, after Side) Measures {
	return Measures{
		Rate:    m.ratio(before, after, hertz, Faster, Slower),
		Missing: m.missing(before, after),
		Power:   m.ratio(before, after, watts, More, Less),
		Energy:  m.ratio(before, after, millijoules, More, Less),
	}
}

// ratio compares a figure that varies by factors. It returns nil unless every run has it.
func (m method) ratio(before, after Side, read reading, rise, fall Change) *Measure {
	var logs [2][]float64
	var spread float64
	for side, runs := range [][]*Run{before.runs, after.runs} {
		for _, run := range runs {
			value, own := read(run)
			if known := value > 0 && !math.IsInf(value, 1); !known {
				return nil
			}
			logs[side] = append(logs[side], math.Log(value))
			spread = math.Hypot(spread, own)
		}
	}
	from := stat.Mean(logs[0], nil)
	to := stat.Mean(logs[1], nil)
	inPercent := func(logRatio float64) float64 { return 100 * math.Expm1(min(logRatio, math.Log(1e9))) }
	figure := newMeasure(math.Exp(from), math.Exp(to), inPercent(to-from))
	if m.tooShort(before, after) {
		return figure
	}
	reach := math.Hypot(spread*student(m.risk*measureShare, blocksPerRun), m.allowance(MedianAllowance))
	if len(before.runs) > 1 {
		_, reach = m.difference(logs[0], logs[1], measureShare)
	}
	figure.judge(inPercent(to-from-reach), inPercent(to-from+reach), m.Median, rise, fall)
	return figure
}

// missing compares the shares of the frames that never came. It returns nil if none is missing, or if a side cannot
// tell how many should have come. One run that showed no rhythm does not hide what the others lack.
func (m method) missing(before, after Side) *Measure {
	var shares [2][]float64
	for side, runs := range [][]*Run{before.runs, after.runs} {
		if !slices.ContainsFunc(runs, func(run *Run) bool { return !run.hasNoPeriod }) {
			return nil
		}
		for _, run := range runs {
			if run.missingPercent == nil {
				return nil
			}
			shares[side] = append(shares[side], *run.missingPercent)
		}
	}
	if slices.Max(slices.Concat(shares[:]...)) == 0 {
		return nil
	}
	from := stat.Mean(shares[0], nil)
	to := stat.Mean(shares[1], nil)
	figure := newMeasure(from, to, to-from)
	if m.tooShort(before, after) {
		return figure
	}
	var reach float64
	if len(before.runs) > 1 {
		_, reach = m.difference(shares[0], shares[1], measureShare)
	} else {
		// Frames that go missing in one spell show as an uneven rate, and may as well not have.
		spread := math.Hypot(min(100*before.runs[0].rate.spread, from), min(100*after.runs[0].rate.spread, to))
		allowed := min(from, to) * math.Expm1(m.allowance(TailAllowance))
		reach = math.Hypot(spread*student(m.risk*measureShare, blocksPerRun), allowed)
	}
	figure.judge(max(to-from-reach, -100), min(to-from+reach, 100), MissingMargin, Slower, Faster)
	return figure
}

// tooShort reports whether the runs are too few or too brief for any interval.
func (m method) tooShort(before, after Side) bool {
	if m.paired {
		return len(before.runs) < FewestTurns
	}
	return before.brief() || after.brief()
}

func newMeasure(from, to, by float64) *Measure {
	return &Measure{Old: thousandths(from), New: thousandths(to), By: thousandths(by), Change: Inconclusive}
}

// judge gives the verdict as for a percentile.
func (f *Measure) judge(low, high, margin float64, rise, fall Change) {
	f.Low = new(thousandths(low))
	f.High = new(thousandths(high))
	switch {
	case f.By > margin && low > 0:
		f.Change = rise
	case f.By < -margin && high < 0:
		f.Change = fall
	case low >= -margin && high <= margin:
		f.Change = Same
	}
	if fall == Slower {
		f.looksWorse = f.By < -margin
		f.notWorse = low >= -margin
	} else {
		f.looksWorse = f.By > margin
		f.notWorse = high <= margin
	}
}

func (f *Measure) is(change Change) bool { return f != nil && f.Change == change }

// isOpen reports whether the figure keeps new from being called the same or faster. Where proof is wanted, only an
// interval clears it. One that the runs do not have stands in nobody's way.
func (f *Measure) isOpen(wantsProof bool) bool {
	return f != nil && (f.looksWorse || wantsProof && !f.notWorse)
}

func thousandths(x float64) float64 { return math.Round(1000*x)/1000 + 0 } // Adding zero turns -0 into 0.
