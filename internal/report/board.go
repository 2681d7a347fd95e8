package report

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"jetlag/internal/analysis/span"
	"jetlag/internal/report/cireport"
	"jetlag/internal/report/htmlreport"
	"jetlag/internal/report/rows"
	"jetlag/internal/report/textreport"
	"jetlag/internal/report/wording"
	"jetlag/internal/sys/termtext"
)

// Board is a span of all that an agent has recorded.
type Board struct {
	// File says how each run is judged and shown. Its path is not used.
	File  File
	Boots []*span.Boot
	Query span.Query
}

func (b Board) summarize() (*span.Summary, error) {
	return span.Summarize(b.Boots, b.Query, b.File.Series, b.File.Terms)
}

// fileOf returns one run's share of the span.
func (b Board) fileOf(r *span.RunSummary) File {
	f := b.File
	f.Path = "run " + r.ID
	f.judged = r.Batches
	return f
}

// boardExplanation is what jetlag why prints as JSON of a span. Its keys are a contract.
type boardExplanation struct {
	*span.Summary
	Runs []runExplanation `json:"runs"`
}

type runExplanation struct {
	ID    string      `json:"run"`
	Boot  int         `json:"boot"`
	Began span.Moment `json:"began"`
	explanation
}

// Why is like [File.Why], for each run.
func (b Board) Why(printer termtext.Printer, worst int) error {
	s, err := b.summarize()
	if err != nil {
		return err
	}
	result := boardExplanation{Summary: s, Runs: []runExplanation{}}
	for _, r := range s.Runs {
		own := runExplanation{ID: r.ID, Boot: r.Boot, Began: r.Began, explanation: explanationOf(r.Summary, worst)}
		result.Runs = append(result.Runs, own)
	}
	return printer.Result(result, func(w io.Writer) error {
		return textreport.Render(w, wording.SpanWhy(termtext.ASCIISigns, s)...)
	})
}

// Show is like [File.Show].
func (b Board) Show(printer termtext.Printer, format string) error {
	if format == "csv" || format == "mcap" {
		if err := b.File.checkExport(printer, format); err != nil {
			return err
		}
	}
	s, err := b.summarize()
	if err != nil {
		return err
	}
	s.Judge(b.File.MaxMiss)
	if err := b.write(printer, format, s); err != nil {
		return err
	}
	return b.File.gate(s.Verdict)
}

func (b Board) write(printer termtext.Printer, format string, s *span.Summary) error {
	switch format {
	case "json":
		return termtext.JSON(printer.Out, s)
	case "junit":
		return cireport.JUnit(printer.Out, wording.SpanChecks(termtext.ASCIISigns, s))
	case "markdown":
		return cireport.Markdown(printer.Out, wording.SpanChecks(termtext.ASCIISigns, s))
	case "html":
		return b.writePage(printer.Out, s)
	case "csv", "mcap":
		return b.export(printer, format, s)
	case "bench":
		f, err := b.worstRun(printer, s)
		if err != nil {
			return err
		}
		_, err = f.writeBench(printer)
		return err
	}
	return textreport.Render(printer.Out, wording.Span(termtext.ASCIISigns, s)...)
}

// writePage charts the worst run, or else the agent's latest readings.
func (b Board) writePage(w io.Writer, s *span.Summary) error {
	var charted *span.RunSummary
	if n := len(s.Agent); n > 0 {
		charted = s.Agent[n-1]
	}
	if len(s.Runs) > 0 {
		charted = s.Runs[0]
	}
	var timeline htmlreport.Timeline
	if charted != nil {
		if err := charted.Batches(timeline.Add); err != nil {
			return err
		}
	}
	return htmlreport.Span(w, s, charted, &timeline)
}

// export writes the runs one after the other, oldest first.
func (b Board) export(printer termtext.Printer, format string, s *span.Summary) error {
	all := slices.Concat(s.Runs, s.Agent)
	slices.SortStableFunc(all, func(x, y *span.RunSummary) int { return x.Began.Compare(y.Began) })
	caveats := wording.SpanCaveats(s)
	var runs []*rows.Run
	for _, r := range all {
		if r.Stored.IsAgents && format == "csv" && !b.File.Sensors {
			continue
		}
		f := b.fileOf(r)
		f.MaxMiss = nil // The span has been judged as a whole.
		run := &rows.Run{ID: r.ID}
		defer run.Close()
		result, err := f.gather(run)
		if err != nil {
			return err
		}
		runs = append(runs, run)
		for _, caveat := range result.Caveats {
			caveats = append(caveats, fmt.Sprintf("run %.8s: %s", r.ID, caveat))
		}
	}
	if len(runs) == 0 {
		runs = append(runs, &rows.Run{ID: "none"}) // A table keeps its columns.
	}
	return b.File.writeRows(printer, format, caveats, runs...)
}

// Trace is like [File.Trace], for the worst run.
func (b Board) Trace(printer termtext.Printer, around Around) error {
	s, err := b.summarize()
	if err != nil {
		return err
	}
	f, err := b.worstRun(printer, s)
	if err != nil {
		return err
	}
	return f.Trace(printer, around)
}

// worstRun is for a format that holds only one. It says what is left out.
func (b Board) worstRun(printer termtext.Printer, s *span.Summary) (File, error) {
	printer.Warn(wording.SpanCaveats(s)...)
	if len(s.Runs) == 0 {
		return File{}, errors.New("this span has no frames to show: give another --since, --until or --boot")
	}
	if len(s.Runs) > 1 {
		printer.Warn(fmt.Sprintf("this format holds one run, so it has the worst of %d, %.8s: "+
			"jetlag why lists the others, and --run takes one", len(s.Runs), s.Runs[0].ID))
	}
	return b.fileOf(s.Runs[0]), nil
}
