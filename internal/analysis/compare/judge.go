package compare

import (
	"fmt"
	"math"
	"slices"

	"jetlag/internal/record"
	"jetlag/internal/sys/stats"
)

// judge sets the verdict, from the median and the tail of end_to_end.
func (c *Comparison) judge(before Side, margins Margins) {
	stage := c.Stages[record.EndToEnd.String()]
	median := stage.P50.Change
	tail := stage.P99.Change
	missesRose := c.New.missLower > before.missUpper && haveOneBudget(before, c.New)
	c.Change = Inconclusive
	all := slices.Concat(before.runs, c.New.runs)
	outdated := outdatedRun(all)
	partial := slices.IndexFunc(all, func(r *Run) bool { return r.Summary.AsRecorded != nil })
	shortfall := c.New.shortfall(before)
	switch {
	case outdated != nil:
		c.Reason = "the runs were recorded by releases of jetlag that define a frame differently; " +
			"record " + outdated.Path + " again with the newer one"
	case partial >= 0:
		c.Reason = all[partial].Path + " has only some of its run's frames, and those may be the worst; " +
			"get the whole run"
	case median == Slower:
		c.Change = Slower
		c.Reason = "the median rose"
	case tail == Slower:
		c.Change = Slower
		c.Reason = "the tail rose"
	case shortfall != "":
		c.Reason = "no rise was shown, but " + shortfall
	case median == Inconclusive:
		c.Reason = "the median is unsettled; " + c.remedy(before, stage.P50)
	case missesRose:
		c.Reason = "the median did not rise, but the miss rate did"
	case stage.P999.Change == Slower:
		c.Reason = "the median did not rise, but p99.9 did"
	case median == Faster:
		c.Change = Faster
		c.Reason = "the median fell"
	case tail == Faster:
		c.Change = Faster
		c.Reason = "the median held, and the tail fell"
	case tail == Inconclusive:
		c.Reason = "the median held, but the tail is unsettled; " + c.remedy(before, stage.P99)
	default:
		c.Change = Same
		c.Reason = fmt.Sprintf("the median is within %g%%, and the tail within %g%%", margins.Median, margins.Tail)
	}
}

// remedy says what would settle a shift, and sets the frames or runs needed.
func (c *Comparison) remedy(before Side, s Shift) string {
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
	case s.needsRuns:
		c.RunsNeeded = firstRuns
		return fmt.Sprintf("one run a side cannot tell a change of this size from how identical runs differ, "+
			"so record %d of each in turn, for --old and --new", c.RunsNeeded)
	case math.IsInf(s.narrowing, 1):
		return "rounding alone leaves it open, so record with a finer --resolution, or give another margin"
	case s.narrowing > mostNarrowing:
		return "it varies too much, or is too near the margin, for longer runs to settle it"
	case runs == 1:
		// This is twice the bare estimate, which would fall short half of the time.
		c.FramesNeeded = roundUp(2 * float64(max(before.Frames, c.New.Frames)) * s.narrowing * s.narrowing)
		return fmt.Sprintf("about %d frames in each run may settle it", c.FramesNeeded)
	}
	width := func(runs int) float64 { return widening(runs) / math.Sqrt(float64(runs)) }
	target := width(runs) / s.narrowing
	c.RunsNeeded = runs + 1
	for width(c.RunsNeeded) > target {
		c.RunsNeeded += 1 + c.RunsNeeded/10
	}
	return fmt.Sprintf("about %d runs on each side may settle it", c.RunsNeeded)
}

// roundUp keeps two significant digits.
func roundUp(n float64) int64 {
	unit := math.Pow10(int(math.Log10(n)) - 1)
	return int64((math.Floor(n/unit) + 1) * unit)
}
