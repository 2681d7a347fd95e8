package compare

import (
	"math"

	"jetlag/internal/record"
	"jetlag/internal/sys/stats"
)

// Change is a verdict on new against old.
type Change string

// The verdicts.
const (
	Same         Change = "same"
	Faster       Change = "faster"
	Inconclusive Change = "inconclusive"
	Slower       Change = "slower"
)

// Shift is how one percentile of one stage moved. A percentage is absent where it is infinite,
// because the old time was rounded to zero. With too few frames, both bounds are absent.
type Shift struct {
	Old     float64  `json:"old_us"`
	New     float64  `json:"new_us"`
	Percent *float64 `json:"percent,omitempty"`
	Low     *float64 `json:"low_percent,omitempty"`
	High    *float64 `json:"high_percent,omitempty"`
	Change  Change   `json:"change"`

	tooFew bool
	// narrowing is by how much chance must shrink for a verdict. It is infinite if none would bring one.
	narrowing float64
	// needsRuns says that the allowance for how processes differ leaves no room for a verdict.
	needsRuns bool
	isHosts   bool // the host's own pace moved as much
	isPartial bool // it moved in only some blocks of one run a side
	// notWorse says that the whole interval is short of a rise beyond the margin.
	notWorse bool
}

// HasTooFewFrames reports whether a side is too short for the percentile to mean much.
func (s Shift) HasTooFewFrames() bool { return s.tooFew }

// fewestSamples puts ten samples beyond a percentile.
func fewestSamples(perMille int64) int64 { return 10 * 1000 / (1000 - perMille) }

// shift takes the margin in percent. Runs that are too brief get no interval.
func (m method) shift(before, after *samples, perMille int64, margin float64, brief bool) Shift {
	from := before.percentile(perMille)
	to := after.percentile(perMille)
	if m.paired {
		from = before.typical(perMille)
		to = after.typical(perMille)
		brief = brief || before.hasShortRun(perMille) || after.hasShortRun(perMille)
	}
	s := Shift{Old: record.Microseconds(from), New: record.Microseconds(to), Change: Inconclusive}
	s.Percent = percent(math.Log(float64(to) / float64(from)))
	s.tooFew = brief || min(before.count(), after.count()) < fewestSamples(perMille)
	if s.tooFew {
		return s
	}
	find := m.bootstrap
	if m.paired {
		find = m.ofPairs
	}
	i := find(before, after, perMille)
	s.Low = percent(i.low())
	s.High = percent(i.high())

	// The estimate says which verdict is in reach, and the interval whether it is reached.
	reach := Same
	floor := math.Log1p(-min(margin, 100) / 100)
	ceiling := math.Log1p(margin / 100)
	s.notWorse = i.high() <= ceiling
	if i.estimate > ceiling {
		reach = Slower
		floor = 0
		ceiling = math.Inf(1)
	} else if i.estimate < floor {
		reach = Faster
		floor = math.Inf(-1)
		ceiling = 0
	}
	roomBelow, roomAbove := i.least-floor, ceiling-i.most
	s.narrowing = max(overshoot(i.below, i.allowance, roomBelow), overshoot(i.above, i.allowance, roomAbove))
	openByRounding := roomBelow <= 0 || roomAbove <= 0
	s.needsRuns = !openByRounding && math.IsInf(s.narrowing, 1)
	isLoneMedian := before.lone && perMille == stats.P50
	s.isPartial = isLoneMedian && reach != Same && !movesThroughout(before, after, reach, margin)
	if s.narrowing < 1 && !s.isPartial {
		s.Change = reach
	}
	return s
}

// allowForTheHostsPace takes a verdict back from one run a side of the built-in pipeline, where nothing was set up
// differently and the loop's wake-up moved with the median. That ends before a frame's work begins, so it is a control.
// A host changes its pace by about two at most: a greater change of the wake-up is a fault, such as a backlog.
func (c *Comparison) allowForTheHostsPace(before Side) {
	const mostPace = 2.5
	whole, wake := c.Stages[record.EndToEnd.String()], c.Stages[record.Wake.String()].P50
	isPlain := len(before.runs) == 1 && before.runs[0].Summary.Manifest.Kind() == record.PlainRun
	if !isPlain || len(c.Differences) > 0 || whole.P50.Change != Slower && whole.P50.Change != Faster {
		return
	}
	pace := wake.New / wake.Old
	if whole.P50.Change == Faster {
		pace = 1 / pace
	}
	if pace > MedianAllowance && pace < mostPace {
		whole.P50.Change = Inconclusive
		whole.P50.isHosts = true
		c.Stages[record.EndToEnd.String()] = whole
	}
}

// movesThroughout reports whether every block of the slower run is slower than the other run, by the margin.
// A host may change its pace by half for seconds at a time, and each run may then lie mostly in one state.
// Where the slower run had the other's pace for a while, two runs cannot tell that from a change in the program.
func movesThroughout(before, after *samples, to Change, margin float64) bool {
	if to == Faster {
		before, after = after, before
	}
	quick, slow := before.cuts[0], after.cuts[0]
	blocks := max(quick.units(), slow.units())
	for i := range blocks {
		// The load may be light at this place in both runs. A block in which the quicker run was held up shows nothing.
		from := min(quick.only(i*quick.units()/blocks).percentile(stats.P50), quick.percentile(stats.P50))
		rise := after.log(slow.only(i*slow.units()/blocks).percentile(stats.P50)) - before.log(from)
		if rise <= math.Log1p(margin/100) {
			return false
		}
	}
	return true
}

// overshoot returns how many times a width exceeds the room that an allowance leaves it.
func overshoot(width, allowance, room float64) float64 {
	switch {
	case math.IsNaN(room): // An infinite bound was set against no limit.
		return 0
	case room <= allowance:
		return math.Inf(1)
	}
	return width / math.Sqrt(room*room-allowance*allowance)
}

// percent turns the logarithm of a ratio into a change in percent, or nil if that is not finite.
func percent(logRatio float64) *float64 {
	if math.IsNaN(logRatio) || math.IsInf(logRatio, 1) {
		return nil
	}
	return new(math.Round(1e4*math.Expm1(logRatio))/100 + 0) // Adding zero turns -0 into 0.
}
