// Package textreport lays blocks out for a terminal of 80 columns, in ASCII. The words are package wording's.
package textreport

import (
	"io"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/compare"
	"jetlag/internal/analysis/probestats"
	"jetlag/internal/analysis/sweepstats"
	"jetlag/internal/report/wording"
	"jetlag/internal/sys/inventory"
	"jetlag/internal/sys/termtext"
	"jetlag/pipeline/events"
	"jetlag/profiles"
)

// Text writes [wording.Run].
func Text(w io.Writer, s *analysis.Summary, detail bool) error {
	return Render(w, wording.Run(termtext.ASCIISigns, s, detail)...)
}

// Why writes [wording.Why].
func Why(w io.Writer, s *analysis.Summary) error {
	return Render(w, wording.Why(termtext.ASCIISigns, s)...)
}

// ProbeText writes [wording.Probe].
func ProbeText(w io.Writer, s *probestats.Summary, detail bool) error {
	return Render(w, wording.Probe(termtext.ASCIISigns, s, detail)...)
}

// SweepText writes [wording.Sweep].
func SweepText(w io.Writer, s *sweepstats.Summary, detail bool) error {
	return Render(w, wording.Sweep(termtext.ASCIISigns, s, detail)...)
}

// CompareText writes [wording.Comparison].
func CompareText(w io.Writer, r *compare.Result) error {
	return Render(w, wording.Comparison(termtext.ASCIISigns, r)...)
}

// Recording writes [wording.Recording].
func Recording(w io.Writer, s events.Summary) error {
	return Render(w, wording.Recording(termtext.ASCIISigns, s)...)
}

// Inventory writes [wording.Inventory].
func Inventory(w io.Writer, inv *inventory.Inventory) error {
	return Render(w, wording.Inventory(inv)...)
}

// Choices writes [wording.Choices].
func Choices(w io.Writer, known []profiles.Profile, inv *inventory.Inventory) error {
	return Render(w, wording.Choices(known, inv)...)
}

// Changes writes [wording.Changes].
func Changes(w io.Writer, heading string, changes []wording.Change) error {
	return Render(w, wording.Changes(termtext.ASCIISigns, heading, changes)...)
}
