package compare

import (
	"fmt"
	"math"
	"slices"

	"jetlag/internal/record"
	"jetlag/internal/sys/stats"
)

// judge sets the verdict, from the median and the tail of end_to_end, the rate and the missing frames.
func (c *Comparison) judge(before Side, m method) {
	stage := c.Stages[record.EndToEnd.String()]
	median := stage.P50.Change
	tail := stage.P99.Change
	missesMore := c.New.missLower > before.missUpper && haveOneBudget(before, c.New)
	c.Change = Inconclusive
	all := slices.Concat(before.runs, c.New.runs)
	outdated := outdatedRun(all)
	partial := slices.IndexFunc(all, func(r *Run) bool { return r.Summary.AsRecorded != nil })
	shortfall := c.New.shortfall(before)
	// Same is a claim about every figure, and so is a gate's pass. Otherwise faster is only about the one that fell.
	wantsProof := m.Gate || median != Faster && tail != Faster
	switch {
	case outdated != nil:
		c.Reason = "the runs were recorded by releases of jetlag that define a frame differently; " +
			"record " + outdated.Path + " again with the newer one"
		return
	case partial >= 0:
		c.Reason = all[partial].Path + " has only some of its run's frames, and those may be the worst; " +
			"get the whole run"
		return
	case m.paired && len(before.runs) < FewestTurns:
		c.Reason = fmt.Sprintf("it takes at least %d turns", FewestTurns)
		return
	case median == Slower:
		c.Change = Slower
		c.Reason = "the median rose"
	case tail == Slower:
		c.Change = Slower
		c.Reason = "the tail rose"
	case c.Missing.is(Slower):
		c.Change = Slower
		c.Reason = fmt.Sprintf("the missing frames rose from %.3g%% to %.3g%%", c.Missing.Old, c.Missing.New)
	case c.Rate.is(Slower):
		c.Change = Slower
		c.Reason = fmt.Sprintf("the rate fell from %.1f to %.1f Hz", c.Rate.Old, c.Rate.New)
	case shortfall != "":
		c.Reason = "no rise was shown, but " + shortfall
	case median == Inconclusive:
		c.Reason = "the median is unsettled; " + c.remedy(m, before, stage.P50)
	case missesMore:
		c.Reason = "the median did not rise, but more frames missed or never came"
	case stage.P999.Change == Slower:
		c.Reason = "the median did not rise, but p99.9 did"
	case c.Missing.isOpen(wantsProof):
		c.Reason = "the median did not rise, but more frames may be missing; " + m.moreRuns()
	case c.Rate.isOpen(wantsProof):
		c.Reason = "the median did not rise, but the rate may have fallen; " + m.moreRuns()
	case m.Gate && c.Rate == nil:
		c.Reason = "the median did not rise, but a run does not show its rate; record it again"
	case m.Gate && tail == Inconclusive && !stage.P99.notWorse:
		c.Reason = "the median did not rise, but the tail is unsettled; " + c.remedy(m, before, stage.P99)
	case median == Faster:
		c.Change = Faster
		c.Reason = "the median fell"
	case tail == Faster:
		c.Change = Faster
		c.Reason = "the median held, and the tail fell"
	case tail == Inconclusive:
		c.Reason = "the median held, but the tail is unsettled; " + c.remedy(m, before, stage.P99)
	case c.Rate.is(Faster):
		c.Change = Faster
		c.Reason = fmt.Sprintf("the times held, and the rate rose from %.1f to %.1f Hz", c.Rate.Old, c.Rate.New)
	default:
		c.Change = Same
		c.Reason = fmt.Sprintf("the median is within %g%%, and the tail within %g%%", m.Median, m.Tail)
	}
	// The misses may have moved beyond doubt while the times are still open, and they are what the user came for.
	if c.misses = trendOfMisses(before, c.New); c.misses != missesUnsettled {
		joint := "; "
		if c.Change == Inconclusive && median == Inconclusive && shortfall == "" {
			joint = ", but "
		}
		c.Reason = c.describeMisses(before) + joint + c.Reason
	}
}

func (m method) moreRuns() string {
	if m.paired {
		return "more --turns may settle it"
	}
	return "run both in turns to settle it"
}

// remedy says what would settle a shift, and sets the frames or runs needed.
func (c *Comparison) remedy(m method, before Side, s Shift) string {
	const mostNarrowing = 100 // This much takes ten thousand times the frames.
	const firstRuns = 5       // So many show how many more it takes.
	runs := min(len(before.runs), len(c.New.runs))
	switch {
	case s.tooFew:
		// A run that is too short for the median is too short for the tail, which a verdict of same needs.
		c.FramesNeeded = fewestSamples(stats.P99)
		if runs == 1 {
			c.FramesNeeded = max(c.FramesNeeded, before.runs[0].fewestFrames, c.New.runs[0].fewestFrames)
		}
		return fmt.Sprintf("there are too few frames, and it takes at least %d in each run", c.FramesNeeded)
	case s.isHosts:
		c.RunsNeeded = firstRuns
		return fmt.Sprintf("the wake-up moved with it, so the machine itself has changed its pace; "+
			"run both in turns, or record %d of each for --old and --new", c.RunsNeeded)
	case s.isPartial && s.narrowing < 1:
		c.RunsNeeded = firstRuns
		return fmt.Sprintf("it moved in only part of the run, as when the machine itself changes its pace, "+
			"so run both in turns, or record %d of each for --old and --new", c.RunsNeeded)
	case s.needsRuns:
		c.RunsNeeded = firstRuns
		return fmt.Sprintf("one run a side cannot tell a change of this size from how identical runs differ, "+
			"so run both in turns, or record %d of each for --old and --new", c.RunsNeeded)
	case math.IsInf(s.narrowing, 1):
		return "rounding alone leaves it open, so record with a finer --resolution, or give another margin"
	case s.narrowing > mostNarrowing:
		return "it varies too much, or is too near the margin, for longer runs to settle it"
	case runs == 1:
		// The bare estimate would fall short half of the time, and more often where the blocks must also come apart.
		reserve := 2.0
		if s.isPartial {
			reserve = 4
		}
		c.FramesNeeded = roundUp(reserve * float64(max(before.Frames, c.New.Frames)) * s.narrowing * s.narrowing)
		return fmt.Sprintf("about %d frames in each run may settle it", c.FramesNeeded)
	}
	width := func(runs int) float64 { return m.widening(runs) / math.Sqrt(float64(runs)) }
	target := width(runs) / s.narrowing
	c.RunsNeeded = runs + 1
	for width(c.RunsNeeded) > target {
		c.RunsNeeded += 1 + c.RunsNeeded/10
	}
	if m.paired {
		return fmt.Sprintf("about %d turns may settle it", c.RunsNeeded)
	}
	return fmt.Sprintf("about %d runs on each side may settle it", c.RunsNeeded)
}

// roundUp keeps two significant digits.
func roundUp(n float64) int64 {
	unit := math.Pow10(int(math.Log10(n)) - 1)
	return int64((math.Floor(n/unit) + 1) * unit)
}
