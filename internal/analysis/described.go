package analysis

import (
	"slices"

	"jetlag/internal/record"
)

// Terms say how a series or a chain is judged, for a reader that follows a run without an [Analyzer].
type Terms struct {
	BudgetUS float64
	// CountsMissing says that its missing frames or messages are faults, and MayStop that it may cease for good.
	CountsMissing, MayStop bool
	Doubts                 []record.Doubt
}

// TermsOfSeries takes a description as it was recorded. The manifest may be nil.
func TermsOfSeries(m *record.Manifest, d *record.Series) Terms {
	a := Analyzer{Ledger: Ledger{Manifest: m}}
	d = a.excused(&record.Batch{Series: d}).Series
	entry := m.Budgets().For(d.Name, d.Owner)
	return Terms{
		BudgetUS:      m.BudgetOf(d),
		CountsMissing: a.isJudged(d),
		MayStop:       !a.isJudged(d) || entry != nil && entry.Optional,
		Doubts:        slices.Concat(d.Doubts, a.impliedDoubts(d)),
	}
}

// TermsOfChain is like [TermsOfSeries].
func TermsOfChain(m *record.Manifest, d *record.Chain) Terms {
	if d.BudgetUS <= 0 {
		return Terms{MayStop: true}
	}
	entry := m.Budgets().ForChain(d.From, d.To)
	return Terms{
		BudgetUS:      d.BudgetUS,
		CountsMissing: true,
		MayStop:       entry != nil && entry.Optional,
		Doubts:        excusedChain(*d, entry).Doubts,
	}
}

// impliedDoubts leaves out what does not matter in a series with no budget.
func (a *Analyzer) impliedDoubts(d *record.Series) []record.Doubt {
	if !a.isJudged(d) {
		return WithoutDoubts(impliedDoubts(d), record.DoubtOtherRate)
	}
	return impliedDoubts(d)
}
