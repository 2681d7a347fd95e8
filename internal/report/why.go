package report

import (
	"errors"
	"io"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/causes"
	"jetlag/internal/record"
	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/termtext"
)

var errNoCauses = errors.New(
	"a probe or a sweep has no one series of frames: give a file of jetlag run or jetlag watch")

// explanation is what jetlag why prints as JSON. Its keys are a contract.
type explanation struct {
	Manifest *record.Manifest    `json:"manifest,omitempty"`
	Covers   *analysis.Span      `json:"span,omitempty"`
	Frames   int64               `json:"frames"`
	Misses   int64               `json:"misses"`
	Missing  int64               `json:"missing,omitempty"`
	Doubts   []analysis.Doubt    `json:"doubts,omitempty"`
	Live     *analysis.LiveInput `json:"live,omitempty"`
	analysis.Integrity
	causes.Diagnosis
	Chains []chainExplanation `json:"chains,omitempty"`
}

type chainExplanation struct {
	Name      string            `json:"name"`
	BudgetUS  float64           `json:"budget_us,omitempty"`
	Frames    int64             `json:"frames"`
	Misses    int64             `json:"misses"`
	Missing   int64             `json:"missing"`
	Causes    []causes.Cause    `json:"causes"`
	Incidents []causes.Incident `json:"incidents"`
}

// Why prints the causes of the file's misses, with so many of the worst incidents.
func (f File) Why(printer termtext.Printer, worst int) error {
	s, err := f.summarize(errNoCauses)
	if unknown, isUnknown := errors.AsType[*analysis.UnknownSeriesError](err); isUnknown {
		return errors.Join(explain(printer, unknown.Whole, worst), unknown)
	}
	if err != nil {
		return err
	}
	return explain(printer, s, worst)
}

func explain(printer termtext.Printer, s *analysis.Summary, worst int) error {
	return printer.Result(explanationOf(s, worst), func(w io.Writer) error { return textreport.Why(w, s) })
}

// explanationOf leaves the summary with only so many of its worst incidents.
func explanationOf(s *analysis.Summary, worst int) explanation {
	s.Diagnosis.Incidents = s.Diagnosis.Incidents[:min(len(s.Diagnosis.Incidents), worst)]
	result := explanation{
		Manifest:  s.Manifest,
		Covers:    s.Covers,
		Frames:    s.Frames,
		Misses:    s.Misses,
		Missing:   s.MissingFrames(),
		Doubts:    s.Doubts,
		Live:      s.Live,
		Integrity: s.Integrity,
		Diagnosis: s.Diagnosis,
	}
	for _, c := range s.MainChains() {
		c.Diagnosis.Incidents = c.Diagnosis.Incidents[:min(len(c.Diagnosis.Incidents), worst)]
		result.Chains = append(result.Chains, chainExplanation{
			Name:      c.Name,
			BudgetUS:  c.BudgetUS,
			Frames:    c.Frames,
			Misses:    c.Misses,
			Missing:   c.Missing,
			Causes:    c.Causes,
			Incidents: c.Diagnosis.Incidents,
		})
	}
	return result
}
