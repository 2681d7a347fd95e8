package report

import (
	"io"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/compare"
	"jetlag/internal/report/htmlreport"
	"jetlag/internal/report/textreport"
)

// Comparison reads the named runs one at a time, and reports on each later side against the first.
// Its page is named after the runs, whatever name it is given.
func Comparison(
	names [][]string,
	read func(name string) (*compare.Run, error),
	margins compare.Margins,
) (*Report, error) {
	sides := make([][]*compare.Run, len(names))
	for side := range names {
		for _, name := range names[side] {
			run, err := read(name)
			if err != nil {
				return nil, err
			}
			sides[side] = append(sides[side], run)
		}
	}
	result, err := compare.Sides(sides, margins)
	if err != nil {
		return nil, err
	}
	return Compared(result), nil
}

// Compared reports on a comparison. Its verdict is that of a gate against a slowdown.
func Compared(result *compare.Result) *Report {
	verdict := analysis.Inconclusive
	switch result.Change {
	case compare.Slower:
		verdict = analysis.Fail
	case compare.Same, compare.Faster:
		verdict = analysis.Pass
	}
	return &Report{
		Verdict: verdict,
		summary: result,
		text:    func(w io.Writer) error { return textreport.CompareText(w, result) },
		html:    func(w io.Writer, _ string) error { return htmlreport.Comparison(w, result) },
	}
}
