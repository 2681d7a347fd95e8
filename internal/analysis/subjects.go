package analysis

import (
	"cmp"
	"slices"
)

// A Subject is a chain or a series, for whatever treats both alike.
type Subject struct {
	Name     string
	BudgetUS float64
	*Summary
	Rhythm
	// It has one of these.
	Chain  *Chain
	Series *Series
}

func (c *Chain) subject() Subject {
	return Subject{Name: c.Name, BudgetUS: c.BudgetUS, Summary: c.Summary, Rhythm: c.Rhythm, Chain: c}
}

func (s *Series) subject() Subject {
	return Subject{Name: s.Name, BudgetUS: s.BudgetUS, Summary: s.Summary, Rhythm: s.Rhythm, Series: s}
}

// Missing returns its periods with no frame, or its messages that never arrived, unless those count for nothing.
func (s Subject) Missing() int64 {
	if s.IsChain() && s.BudgetUS == 0 {
		return 0
	}
	return s.missing
}

// IsChain reports whether its frames are messages.
func (s Subject) IsChain() bool { return s.Chain != nil }

// IsFailing reports whether anything missed, or is missing.
func (s Subject) IsFailing() bool { return s.Misses+s.Missing() > 0 }

// HasSeveral reports whether the run has a chain or several series, and so no one latency.
func (s *Summary) HasSeveral() bool {
	return s.Watched != nil && (len(s.Series) > 1 || len(s.Chains) > 0)
}

// Subjects returns the main chains and all the series. Those that fail come first: the chains, and the worst leading.
// Then come those with a budget, the other chains, and the series through which a chain goes.
func (s *Summary) Subjects() (all []Subject) {
	isHop := map[int]bool{}
	for _, c := range s.MainChains() {
		all = append(all, c.subject())
		for _, hop := range c.Hops {
			isHop[hop.SeriesID] = true
		}
	}
	for _, own := range s.AllSeries() {
		subject := own.subject()
		if s.Watched == nil && s.Manifest != nil {
			subject.BudgetUS = s.Manifest.BudgetUS
		}
		all = append(all, subject)
	}
	badShare := func(x Subject) float64 { return float64(x.Misses+x.Missing()) / float64(max(x.periods(), 1)) }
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
