package compare

import (
	"fmt"
	"slices"
)

// A missTrend says which way the miss rate moved, if that is beyond doubt. The graver ones are greater.
type missTrend int

const (
	missesUnsettled missTrend = iota
	missesFell
	missesRose
)

// trendOfMisses decides no verdict. A side that did not do its job gets no credit for missing less.
func trendOfMisses(before, after Side) missTrend {
	switch {
	case !before.HasBudget() || !after.HasBudget() || !haveOneBudget(before, after):
		return missesUnsettled
	case after.missesFarMoreThan(before):
		return missesRose
	case before.missesFarMoreThan(after) && after.shortfall(before) == "":
		return missesFell
	}
	return missesUnsettled
}

// missesFarMoreThan reports whether the miss rate of each of its runs is above that of each of the other's, by more
// than both of their bounds and what the tails of identical runs differ by.
func (s Side) missesFarMoreThan(other Side) bool {
	var highest float64
	for _, run := range other.runs {
		_, upper := run.Summary.MissRate()
		highest = max(highest, upper)
	}
	return !slices.ContainsFunc(s.runs, func(run *Run) bool {
		lower, _ := run.Summary.MissRate()
		return lower <= TailAllowance*highest
	})
}

// describeMisses returns a clause for a trend that is settled.
func (c *Comparison) describeMisses(before Side) string {
	percent := func(s Side) float64 { return 100 * float64(s.Misses+s.Missing) / float64(s.Frames+s.Missing) }
	what := "the misses"
	if before.Missing+c.New.Missing > 0 {
		what = "the misses and missing frames"
	}
	way := "fell"
	if c.misses == missesRose {
		way = "rose"
	}
	return fmt.Sprintf("%s %s from %.3g%% to %.3g%%", what, way, percent(before), percent(c.New))
}
