package compare

import (
	"strings"
	"testing"
)

func TestTheReasonTellsOfMissesThatMovedBeyondDoubt(t *testing.T) {
	// A frame that takes over 1,000 µs misses.
	fifth, tenth, rare := every(5, 1100, steady), every(10, 1100, steady), every(400, 1100, steady)
	for name, c := range map[string]struct {
		before, after source
		change        func(after *Run)
		begins        string
	}{
		"fell":           {fifth, steady, nil, "the misses fell from 20% to 0%, but the median is unsettled"},
		"rose":           {steady, fifth, nil, "the misses rose from 0% to 20%, but the median is unsettled"},
		"alike":          {fifth, fifth, nil, "the median"},
		"as runs differ": {fifth, tenth, nil, "the median"},
		"by chance":      {rare, steady, nil, "the median"},
		"other budget":   {fifth, steady, func(r *Run) { r.BudgetUS = 2000 }, "the median"},
		"job not done":   {fifth, steady, func(r *Run) { r.Summary.Wrong = 1 }, "no rise was shown"},
	} {
		random := seeded()
		before, after := side(c.before, 800, random, 1), side(c.after, 800, random, 1)
		before[0].BudgetUS = 1000
		after[0].BudgetUS = 1000
		if c.change != nil {
			c.change(after[0])
		}
		got := mustCompare(t, before, after)
		if got.Change != Inconclusive || !strings.HasPrefix(got.Reason, c.begins) {
			t.Errorf("%s: %s, because %s", name, got.Change, got.Reason)
		}
	}
}
