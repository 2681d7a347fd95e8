// Package report turns a run file of any kind into its report: that of a run, a probe or a sweep.
// The command and the hub both go through it, and so cannot disagree.
package report

import (
	"cmp"
	"errors"
	"io"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/probestats"
	"jetlag/internal/analysis/sweepstats"
	"jetlag/internal/record"
	"jetlag/internal/report/htmlreport"
	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/termtext"
)

// sweepMaxMiss is what holding the budget means, in percent of frames, unless --max-miss says otherwise.
const sweepMaxMiss = 0.1

// Digest takes a file's batches in order. Its size does not grow with the run's length.
type Digest struct {
	// Charts keeps what the HTML report draws, which takes most of the memory.
	Charts bool

	run      analysis.Analyzer
	probe    probestats.Analyzer
	sweep    sweepstats.Analyzer
	timeline htmlreport.Timeline
}

// Add does not keep the batch's frames.
func (d *Digest) Add(b *record.Batch) {
	// Each analyzer reads until the file proves to be another's: only at its end, if its first batch is damaged.
	if !d.probe.IsProbe() && !d.sweep.IsSweep() {
		d.run.Add(b)
	}
	if d.probe.Manifest == nil || d.probe.IsProbe() {
		d.probe.Add(b)
	}
	if d.sweep.Manifest == nil || d.sweep.IsSweep() {
		d.sweep.Add(b)
	}
	if d.Charts {
		d.timeline.Add(b)
	}
}

// Report is a file's result, whatever its kind.
type Report struct {
	Verdict analysis.Verdict
	Caveats []string // what a table of the frames does not show

	summary any
	text    func(io.Writer) error
	html    func(w io.Writer, name string) error
}

// Report covers the named pipeline, or all of them. Without maxMiss, it judges by the limit that the run had.
func (d *Digest) Report(pipeline string, maxMiss *float64) (*Report, error) {
	switch {
	case pipeline != "" && (d.sweep.IsSweep() || d.probe.IsProbe()):
		return nil, analysis.ErrNoSeries
	case d.sweep.IsSweep():
		s := Sweep(&d.sweep, maxMiss)
		return &Report{
			summary: s, Verdict: s.Verdict, Caveats: textreport.Caveats(s.Integrity, 0),
			text: func(w io.Writer) error { return textreport.SweepText(w, s, true) },
			html: func(w io.Writer, name string) error { return htmlreport.Sweep(w, name, s) },
		}, nil
	case d.probe.IsProbe() && maxMiss != nil:
		return nil, errors.New("a probe has no budget to judge: leave out --max-miss")
	case d.probe.IsProbe():
		s := d.probe.Summary()
		return &Report{
			summary: s, Caveats: textreport.Caveats(s.Integrity, 0),
			text: func(w io.Writer) error { return textreport.ProbeText(w, s, true) },
			html: func(w io.Writer, name string) error { return htmlreport.Probe(w, name, s) },
		}, nil
	}
	s, err := d.run.Summary().Only(pipeline)
	if err != nil {
		return nil, err
	} else if maxMiss != nil && s.Manifest != nil && s.Manifest.BudgetUS == 0 {
		return nil, errors.New("this run had no budget, so it has no misses to judge: record it with --budget")
	}
	Judge(s, maxMiss)
	return &Report{
		summary: s, Verdict: s.Verdict, Caveats: textreport.Caveats(s.Integrity, s.Unserved),
		text: func(w io.Writer) error { return textreport.Text(w, s, true) },
		html: func(w io.Writer, name string) error { return htmlreport.Run(w, name, s, &d.timeline) },
	}, nil
}

// Judge gives a verdict against the limit on the command line, or else the one that the run had.
func Judge(s *analysis.Summary, maxMiss *float64) {
	if maxMiss == nil && s.Manifest != nil {
		maxMiss = s.Manifest.MaxMiss
	}
	if maxMiss != nil {
		s.Judge(*maxMiss)
	}
}

// Sweep ranks a sweep's profiles by the limit that [Judge] would take, or else by the default.
func Sweep(a *sweepstats.Analyzer, maxMiss *float64) *sweepstats.Summary {
	if maxMiss == nil && a.Manifest != nil {
		maxMiss = a.Manifest.MaxMiss
	}
	return a.Summary(*cmp.Or(maxMiss, new(sweepMaxMiss)))
}

// Write takes the format text, json or html. The name is the page's.
func (r *Report) Write(w io.Writer, format, name string) error {
	switch format {
	case "json":
		return termtext.JSON(w, r.summary)
	case "html":
		return r.html(w, name)
	}
	return r.text(w)
}
