package session

import (
	"errors"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/report"
	"jetlag/internal/report/live"
	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/termtext"
)

// A watchView is the part of a measurement that shows a watched program, whoever has started that.
type watchView struct {
	program  Program
	series   string
	progress *live.Progress
	verdict  analysis.Verdict
	saved    *summaryFile
}

func newWatchView(o Options, p Program, series string) watchView {
	return watchView{program: p, series: series, verdict: analysis.Inconclusive, saved: o.createSummaryFile()}
}

func (m *watchView) kind() record.RunKind { return record.WatchRun }

func (m *watchView) take(_ *session, b *record.Batch) { m.progress.Add(b) }

// show leaves standard output to the program, unless JSON is wanted.
func (m *watchView) show(s *session) error {
	summary, err := s.analyzer.Summary().Only(m.series)
	if unknown, isUnknown := errors.AsType[*analysis.UnknownSeriesError](err); isUnknown {
		s.Printer.Warn(unknown.Error())
		summary = unknown.Whole
	} else if err != nil {
		return err
	}
	report.Judge(summary, m.program.Watch.MaxMiss)
	m.verdict = summary.Verdict
	m.saved.fill(summary)
	if s.Printer.JSON {
		return termtext.JSON(s.Printer.Out, summary)
	}
	return textreport.Text(s.Printer.Err, summary, false)
}
