package report

import (
	"errors"
	"os"

	"jetlag/internal/analysis"
	"jetlag/internal/report/perfetto"
	"jetlag/internal/report/wording"
	"jetlag/internal/sys/termtext"
)

var errNoTrace = errors.New("a trace shows a file of jetlag run or watch, not a probe or a sweep")

// Around names the frame around which a trace is cut. With neither field set, the trace has the whole run.
type Around struct {
	Miss  *int64 // by rank, where 1 is the worst
	Frame *int64 // by number
}

// Trace prints the file for Perfetto. One pass summarizes the run, one finds the part to show, and one writes that.
func (f File) Trace(printer termtext.Printer, around Around) error {
	switch {
	case around.Miss != nil && around.Frame != nil:
		return errors.New("give --miss or --frame, not both")
	case f.MaxMiss != nil:
		return errors.New("a trace has no verdict: leave out --max-miss")
	}
	if info, err := os.Stat(f.Path); f.judged == nil && err == nil && info.Mode()&os.ModeNamedPipe != 0 {
		return errors.New("a trace takes several passes over the run: give a file, not a pipe")
	}
	summary, err := f.summarize(errNoTrace)
	if err != nil {
		return err
	}
	window, err := f.traceWindow(printer, summary, around)
	if err != nil {
		return err
	}
	printer.Warn(wording.RunCaveats(summary)...)
	writer := perfetto.NewWriter(printer.Out, summary, window)
	readErr := f.read(writer.Add)
	closeErr := writer.Close() // also after an error, so that what was written is valid JSON
	if readErr != nil {
		return readErr
	}
	return closeErr
}

func (f File) traceWindow(printer termtext.Printer, s *analysis.Summary, around Around) (perfetto.Window, error) {
	var subject *perfetto.Subject
	var err error
	switch {
	case around.Miss != nil:
		subject, err = perfetto.Miss(s, *around.Miss)
	case around.Frame != nil:
		subject, err = perfetto.Frame(s, *around.Frame)
	default:
		return perfetto.Whole, nil
	}
	if err != nil {
		return perfetto.Window{}, err
	}
	if around.Miss != nil && !perfetto.HasMiss(s) {
		printer.Warn("no frame missed, so the trace is around one of the slowest")
	}
	if err := f.read(subject.Add); err != nil {
		return perfetto.Window{}, err
	}
	return subject.Window()
}
