package htmlreport

import (
	"fmt"
	"io"
	"slices"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/span"
	"jetlag/internal/report/block"
	"jetlag/internal/report/wording"
)

// Span writes the page of a span of a board. It is that of the charted run, which may be nil, between the span's own
// answer and the other runs.
func Span(w io.Writer, s *span.Summary, charted *span.RunSummary, t *Timeline) error {
	d := new(document)
	lead := []section{{Title: "What happened", Parts: partsOf(wording.SpanEvents(s))}}
	if charted != nil {
		d = runDocument("", charted.Summary, t)
		// The span lists the notes of all its runs.
		d.Sections = slices.DeleteFunc(d.Sections, func(s section) bool { return s.Note == notesNote })
		own := section{Title: wording.RunTitle(charted), Parts: answerParts(d.Answer)}
		own.Note = "The next step above, and the figures and charts, are of this run."
		lead = append(lead, own)
	}
	ofRun := d.Sections
	d.Sections = nil
	for _, s := range slices.Concat(lead, ofRun) {
		d.add(s)
	}
	d.Kind = "agent"
	d.Name = wording.Covered(s)
	d.Answer = wording.SpanAnswer(notation, s)
	outcome := spanOutcome(s)
	d.setOutcome(outcome)
	if outcome == wording.Inconclusive && (len(s.Runs) == 0 || s.Runs[0].Verdict == analysis.Pass) {
		d.Steps = nil // Those of a run that passed would say that nothing needs fixing.
	}
	for i, r := range s.Runs {
		if r != charted {
			d.add(otherRun(r, i < wording.MostRunsInFull))
		}
	}
	return d.writeTo(w)
}

// spanOutcome is that of the worst run, unless the span has a verdict, or lacks what that run does not show.
func spanOutcome(s *span.Summary) wording.Outcome {
	switch {
	case s.Verdict == analysis.Pass:
		return wording.Passed
	case s.Verdict == analysis.Fail:
		return wording.Failed
	case s.Verdict == analysis.Inconclusive || len(s.Runs) == 0:
		return wording.Inconclusive
	}
	outcome := wording.RunOutcome(s.Runs[0].Summary)
	if outcomeTones[outcome] != bad && (s.Thinned || len(s.Gaps) > 0) {
		return wording.Incomplete
	}
	return outcome
}

func answerParts(answer []block.Block) (parts []part) {
	for _, b := range answer {
		switch b := b.(type) {
		case block.Headline:
			parts = append(parts, part{Text: string(b)})
		case block.Warning:
			parts = append(parts, part{Text: string(b)})
		default:
			parts = append(parts, partsOf([]block.Block{b})...)
		}
	}
	return parts
}

func otherRun(r *span.RunSummary, inFull bool) section {
	s := section{
		Title: wording.RunTitle(r),
		Note:  fmt.Sprintf("For its charts, add --run %.8s.", r.ID),
		Parts: answerParts(wording.RunAnswer(notation, r.Summary)),
	}
	if !inFull {
		return s
	}
	incidents := incidentsSection(r.Summary).Parts
	for _, p := range incidents {
		for i := range p.Table.Rows {
			p.Table.Rows[i].Frame = nil // The chart is of another run.
		}
	}
	s.Parts = slices.Concat(s.Parts, causesSection(r.Summary).Parts, incidents)
	return s
}
