package rejudge

import (
	"fmt"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// This file has the doubts that depend on a series' budget.

// doubtsWithHandedOn finds anew whether a series and the one before it outlast a budget that may be for both.
func doubtsWithHandedOn(d *record.Series, sharesBudget bool) []record.Doubt {
	doubts := analysis.WithoutDoubts(d.Doubts, record.DoubtHandedOn)
	if !sharesBudget || d.BudgetUS == 0 || d.SlowestHandedOnUS <= d.BudgetUS {
		return doubts
	}
	return append(doubts, record.Doubt{
		ID: record.DoubtHandedOn,
		Text: fmt.Sprintf("%s may get its input from another pipeline, and together they may have taken up to %s",
			d.Name, termtext.Span(d.SlowestHandedOnUS)),
		Next: "Give each of them a budget of its own, with --budgets.",
	})
}

// doubtsWithAwaitsReply finds anew whether a series outlasts its budget, if its wait for a reply counts.
func doubtsWithAwaitsReply(d *record.Series) []record.Doubt {
	doubts := analysis.WithoutDoubts(d.Doubts, record.DoubtAwaitsReply)
	if d.BudgetUS == 0 || d.SlowestWithReplyUS <= d.BudgetUS {
		return doubts
	}
	return append(doubts, record.Doubt{
		ID: record.DoubtAwaitsReply,
		Text: fmt.Sprintf("%s waits for a reply before each frame, and with that wait it took up to %s",
			d.Name, termtext.Span(d.SlowestWithReplyUS)),
		Next: "Mark each frame with an NVTX range, and record it again with --frame nvtx:NAME.",
	})
}

// doubtsWithStoodStill finds anew whether a series with no period fell far behind, and caught up.
func doubtsWithStoodStill(d *record.Series) []record.Doubt {
	doubts := analysis.WithoutDoubts(d.Doubts, record.DoubtStoodStill)
	if !record.IsFarBehind(fromUS(d.SlowestLateUS), fromUS(d.BudgetUS), fromUS(d.PeriodUS)) {
		return doubts
	}
	return append(doubts, record.Doubt{
		ID: record.DoubtStoodStill,
		Text: fmt.Sprintf("%s stalled and then caught up, so that frames began up to %s late",
			d.Name, termtext.Span(d.SlowestLateUS)),
		Next: "Record it again with its period, so that each frame counts from when it was due.",
	})
}

// doubtsWithUsedElsewhere finds anew whether a series outlasts its budget, if the threads that take its results count.
func doubtsWithUsedElsewhere(d *record.Series) []record.Doubt {
	doubts := analysis.WithoutDoubts(d.Doubts, record.DoubtUsedElsewhere)
	if d.BudgetUS == 0 || d.SlowestUsedElsewhereUS <= d.BudgetUS {
		return doubts
	}
	return append(doubts, record.Doubt{
		ID: record.DoubtUsedElsewhere,
		Text: fmt.Sprintf("%s may go on with its results on another thread or after a sleep, and so take up to %s",
			d.Name, termtext.Span(d.SlowestUsedElsewhereUS)),
		Next: "Record it again with this budget, which shows how often that was.",
	})
}
