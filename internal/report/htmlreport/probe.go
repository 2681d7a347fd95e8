package htmlreport

import (
	"io"
	"slices"

	"jetlag/internal/analysis/probestats"
	"jetlag/internal/record"
	"jetlag/internal/report/wording"
)

// Probe writes the page of a probe, under a name such as its file's.
func Probe(w io.Writer, name string, s *probestats.Summary) error {
	d := &document{
		Kind:     record.ProbeRun.Command(),
		Name:     name,
		Manifest: s.Manifest,
		Answer:   wording.ProbeAnswer(notation, s),
	}
	d.setOutcome(wording.ProbeOutcome(s))
	for _, advice := range s.AdviceIn(notation) {
		d.Steps = append(d.Steps, wording.Step{Text: advice})
	}
	for _, question := range s.Sections {
		d.add(probeSection(question))
	}
	d.addSetup("What was measured", wording.ProbeSetup(notation, s), s.Manifest)
	d.add(section{Title: "Sensors", Parts: partsOf(wording.Sensors(s.Conditions))})
	return d.writeTo(w)
}

func probeSection(question *probestats.Section) section {
	s := section{Title: question.Question, Parts: partsOf(wording.ProbeSection(notation, question, true))}
	if slices.ContainsFunc(s.Parts, func(p part) bool { return p.Table != nil }) {
		s.Note = "Times are medians, unless a column says otherwise."
	}
	return s
}
