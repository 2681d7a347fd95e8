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
	Manifest *record.Manifest `json:"manifest,omitempty"`
	Frames   int64            `json:"frames"`
	Misses   int64            `json:"misses"`
	Missing  int64            `json:"missing,omitempty"`
	Doubts   []analysis.Doubt `json:"doubts,omitempty"`
	analysis.Integrity
	causes.Diagnosis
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
	s.Diagnosis.Incidents = s.Diagnosis.Incidents[:min(len(s.Diagnosis.Incidents), worst)]
	result := explanation{
		Manifest:  s.Manifest,
		Frames:    s.Frames,
		Misses:    s.Misses,
		Missing:   s.MissingFrames(),
		Doubts:    s.Doubts,
		Integrity: s.Integrity,
		Diagnosis: s.Diagnosis,
	}
	return printer.Result(result, func(w io.Writer) error { return textreport.Why(w, s) })
}
