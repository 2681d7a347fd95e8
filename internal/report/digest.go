// Package report turns a run file of any kind into its report: that of a run, a probe or a sweep.
// The command and the hub both go through it, and so cannot disagree.
//
// Package wording puts the figures into the blocks of package block, which textreport and htmlreport render.
package report

import (
	"cmp"
	"errors"
	"io"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/probestats"
	"jetlag/internal/analysis/sweepstats"
	"jetlag/internal/record"
	"jetlag/internal/report/cireport"
	"jetlag/internal/report/htmlreport"
	"jetlag/internal/report/textreport"
	"jetlag/internal/report/wording"
	"jetlag/internal/sys/termtext"
)

// sweepMaxMiss is what holding the budget means, in percent of frames, unless --max-miss says otherwise.
const sweepMaxMiss = 0.1

// Digest takes a file's batches in order. Its size does not grow with the run's length.
type Digest struct {
	// Charts keeps what the HTML report draws, which takes most of the memory.
	Charts bool

	kind     record.RunKind
	run      analysis.Analyzer // it also reads a file until its kind is known
	probe    probestats.Analyzer
	sweep    sweepstats.Analyzer
	timeline htmlreport.Timeline
}

// Add gives the batch to the analyzer of the file's kind. It does not keep the batch's frames.
func (d *Digest) Add(b *record.Batch) {
	// If the first batch is lost, the kind shows later. What came until then had no frames, so a ledger holds it all.
	before := d.ledger()
	d.kind.Learn(b)
	if now := d.ledger(); now != before {
		*now = *before
	}
	switch d.kind {
	case record.SweepRun:
		d.sweep.Add(b)
	case record.ProbeRun:
		d.probe.Add(b)
	default:
		d.run.Add(b)
	}
	if d.Charts && d.kind != record.SweepRun {
		d.timeline.Add(b)
	}
}

// ledger returns that of the analyzer which is reading the file.
func (d *Digest) ledger() *analysis.Ledger {
	switch d.kind {
	case record.SweepRun:
		return &d.sweep.Ledger
	case record.ProbeRun:
		return &d.probe.Ledger
	}
	return &d.run.Ledger
}

// Report is a file's result, whatever its kind.
type Report struct {
	Verdict analysis.Verdict
	Caveats []string // what a table of the frames does not show

	summary any
	text    func(io.Writer) error
	html    func(w io.Writer, name string) error
	checks  func() wording.Checks // nil if it has no budget
}

// Report covers the named series, or all of them. Without maxMiss, it judges by the limit that the run had.
func (d *Digest) Report(series string, maxMiss *float64) (*Report, error) {
	switch {
	case series != "" && d.kind.Compares():
		return nil, analysis.ErrNoSeries
	case d.kind == record.SweepRun:
		return sweepReport(Sweep(&d.sweep, maxMiss)), nil
	case d.kind != record.ProbeRun:
		return d.runReport(d.run.Summary(), series, maxMiss)
	case d.probe.Manifest == nil:
		// Only its manifest tells what a probe's cases were. What is left reads as a run that has lost its frames.
		rest := analysis.Analyzer{Ledger: d.probe.Ledger}
		return d.runReport(rest.Summary(), series, maxMiss)
	case maxMiss != nil:
		return nil, errors.New("a probe has no budget to judge: leave out --max-miss")
	}
	return probeReport(d.probe.Summary()), nil
}

func (d *Digest) runReport(whole *analysis.Summary, series string, maxMiss *float64) (*Report, error) {
	s, err := whole.Only(series)
	if err != nil {
		return nil, err
	}
	return d.reportOn(s, maxMiss)
}

func (d *Digest) reportOn(s *analysis.Summary, maxMiss *float64) (*Report, error) {
	if maxMiss != nil && s.Manifest != nil && !s.Manifest.HasBudget() {
		return nil, errors.New("this run had no budget, so it has no misses to judge: give --budget or --budgets")
	}
	Judge(s, maxMiss)
	return &Report{
		Verdict: s.Verdict,
		Caveats: wording.RunCaveats(s),
		summary: s,
		text:    func(w io.Writer) error { return textreport.Text(w, s, true) },
		html:    func(w io.Writer, name string) error { return htmlreport.Run(w, name, s, &d.timeline) },
		checks:  func() wording.Checks { return wording.RunChecks(termtext.ASCIISigns, s) },
	}, nil
}

func probeReport(s *probestats.Summary) *Report {
	return &Report{
		Caveats: wording.Caveats(s.Integrity, 0),
		summary: s,
		text:    func(w io.Writer) error { return textreport.ProbeText(w, s, true) },
		html:    func(w io.Writer, name string) error { return htmlreport.Probe(w, name, s) },
	}
}

func sweepReport(s *sweepstats.Summary) *Report {
	return &Report{
		Verdict: s.Verdict,
		Caveats: wording.Caveats(s.Integrity, 0),
		summary: s,
		text:    func(w io.Writer) error { return textreport.SweepText(w, s, true) },
		html:    func(w io.Writer, name string) error { return htmlreport.Sweep(w, name, s) },
		checks:  func() wording.Checks { return wording.SweepChecks(termtext.ASCIISigns, s) },
	}
}

// Judge gives a verdict against the limit on the command line, or else those that the run had.
func Judge(s *analysis.Summary, maxMiss *float64) { s.JudgeIfLimited(maxMiss) }

// Sweep ranks a sweep's profiles by the [SweepLimit].
func Sweep(a *sweepstats.Analyzer, maxMiss *float64) *sweepstats.Summary {
	return a.Summary(SweepLimit(a.Manifest, maxMiss))
}

// SweepLimit returns the limit that [Judge] would take, or else the default.
func SweepLimit(m *record.Manifest, maxMiss *float64) float64 {
	return *cmp.Or(analysis.Limit(m, maxMiss), new(sweepMaxMiss))
}

// Write takes the format text, json, html, junit or markdown. The name is the page's.
func (r *Report) Write(w io.Writer, format, name string) error {
	if r.checks == nil && (format == "junit" || format == "markdown") {
		return errors.New("a probe has no budget to judge: give --format text, json, html or csv")
	}
	switch format {
	case "junit":
		return cireport.JUnit(w, r.checks())
	case "markdown":
		return cireport.Markdown(w, r.checks())
	case "json":
		return termtext.JSON(w, r.summary)
	case "html":
		return r.html(w, name)
	}
	return r.text(w)
}
