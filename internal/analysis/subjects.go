package analysis

import (
	"cmp"
	"slices"
)

// A Subject is a chain or a series, for a view that lists both alike.
type Subject struct {
	Name     string
	BudgetUS float64
	*Summary
	Rhythm
	// Missing is zero where it counts for nothing.
	Missing int64
	// It has one of these.
	Chain  *Chain
	Series *Series
}

// IsChain reports whether its frames are messages.
func (s Subject) IsChain() bool { return s.Chain != nil }

// IsFailing reports whether anything missed, or is missing.
func (s Subject) IsFailing() bool { return s.Misses+s.Missing > 0 }

// HasSeveral reports whether the run has a chain or several series, and so no one latency.
func (s *Summary) HasSeveral() bool {
	return s.Watched != nil && (len(s.Series) > 1 || len(s.Chains) > 0)
}

// Subjects returns the main chains and all the series. Those that fail come first: the chains, and the worst leading.
// Then come those with a budget, the other chains, and the series through which a chain goes.
func (s *Summary) Subjects() (all []Subject) {
	isHop := map[int]bool{}
	for _, c := range s.MainChains() {
		subject := Subject{Name: c.Name, BudgetUS: c.BudgetUS, Summary: c.Summary, Rhythm: c.Rhythm, Chain: c}
		if c.BudgetUS > 0 {
			subject.Missing = c.Missing
		}
		all = append(all, subject)
		for _, hop := range c.Hops {
			isHop[hop.SeriesID] = true
		}
	}
	for _, own := range s.AllSeries() {
		subject := Subject{Name: own.Name, BudgetUS: own.BudgetUS, Summary: own.Summary, Rhythm: own.Rhythm, Series: own}
		if !own.NotJudged {
			subject.Missing = own.Missing
		}
		if s.Watched == nil && s.Manifest != nil {
			subject.BudgetUS = s.Manifest.BudgetUS
		}
		all = append(all, subject)
	}
	badShare := func(x Subject) float64 { return float64(x.Misses+x.Missing) / float64(max(x.Frames+x.Missing, 1)) }
	rank := func(x Subject) int {
		switch {
		case x.IsFailing() && x.IsChain():
			return 0
		case x.IsFailing():
			return 1
		case x.IsChain() && x.BudgetUS > 0:
			return 2
		case x.BudgetUS > 0:
			return 3
		case x.IsChain():
			return 4
		case isHop[x.Series.ID]:
			return 5
		}
		return 6
	}
	slices.SortStableFunc(all, func(x, y Subject) int {
		return cmp.Or(cmp.Compare(rank(x), rank(y)), cmp.Compare(badShare(y), badShare(x)))
	})
	return all
}
