package analysis

import (
	"fmt"

	"jetlag/internal/record"
)

// excerpt returns nil unless the file is one.
func (l *Ledger) excerpt() *record.Excerpt {
	if l.Manifest == nil {
		return nil
	}
	return l.Manifest.Excerpt
}

// describeExcerpt is the first problem of an excerpt. What was left out on purpose is no damage, so this takes the
// place of all that is said of a file that lacks batches, frames or an end mark.
func (l *Ledger) describeExcerpt(e *record.Excerpt) string {
	if l.batches < e.Batches {
		const format = "this excerpt of run %s lost %d of its %d batches on the way: print the dump again"
		return fmt.Sprintf(format, e.Of, e.Batches-l.batches, e.Batches)
	}
	text := fmt.Sprintf("this is a part of run %s, and it arrived as it was sent", e.Of)
	switch {
	case l.End == nil && l.Kind == record.AgentRun:
		text += ". That run has no end: the agent was still running, or it or the board stopped without warning"
	case l.End == nil:
		text += ". That run has no end: it was still going, or was killed, or the board stopped without warning"
	}
	return text
}

// excerptProblems tell of the excerpt, and of what its run already lacked.
func (l *Ledger) excerptProblems(e *record.Excerpt) []string {
	problems := []string{l.describeExcerpt(e)}
	if e.LackedBatches > 0 || e.LackedFrames > 0 {
		const format = "on the board, the run already lacked %d of its batches and %d of its frames"
		problems = append(problems, fmt.Sprintf(format, e.LackedBatches, e.LackedFrames))
	}
	return problems
}

// isExcerptAsSent reports whether the file is an excerpt that has lost nothing.
func (l *Ledger) isExcerptAsSent() bool {
	e := l.excerpt()
	return e != nil && l.batches >= e.Batches
}
