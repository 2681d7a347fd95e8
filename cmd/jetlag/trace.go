package main

import (
	"cmp"
	"errors"
	"os"

	"github.com/spf13/pflag"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/report/perfetto"
	"jetlag/internal/report/textreport"
)

// traceFlags chooses the part of a run that report writes for Perfetto.
type traceFlags struct{ miss, frame *int64 }

func (f *traceFlags) addFlags(flags *pflag.FlagSet) {
	numberFlag(flags, "miss", 1, "in a trace, only the frames around the Nth worst miss", func(n int64) { f.miss = &n })
	numberFlag(flags, "frame", 0, "in a trace, only the frames around frame N", func(n int64) { f.frame = &n })
}

func (f *traceFlags) export(path, pipeline string, maxMiss *float64) error {
	switch info, err := os.Stat(path); {
	case f.miss != nil && f.frame != nil:
		return errors.New("give --miss or --frame, not both")
	case maxMiss != nil:
		return errors.New("a trace has no verdict: leave out --max-miss")
	case err == nil && info.Mode()&os.ModeNamedPipe != 0:
		return errors.New("a trace takes several passes over the run: give a file, not a pipe")
	}
	var run analysis.Analyzer
	var probeOrSweep bool
	if err := record.ReadFile(path, func(b *record.Batch) {
		run.Add(b)
		probeOrSweep = probeOrSweep || b.InRound > 0 || b.Frames != nil && b.Frames.Case > 0
	}); err != nil {
		return err
	} else if probeOrSweep {
		return errors.New("a trace shows a file of jetlag run or watch, not a probe or a sweep")
	}
	summary, err := run.Summary().Only(pipeline)
	if err != nil {
		return err
	}
	window, err := f.window(path, summary)
	if err != nil {
		return err
	}
	warn(textreport.Caveats(summary.Integrity, summary.Unserved)...)
	writer := perfetto.NewWriter(os.Stdout, summary, window)
	return cmp.Or(record.ReadFile(path, writer.Add), writer.Close())
}

func (f *traceFlags) window(path string, summary *analysis.Summary) (_ perfetto.Window, err error) {
	var subject *perfetto.Subject
	switch {
	case f.miss != nil:
		if subject, err = perfetto.Miss(summary, *f.miss); err == nil && summary.Misses == 0 {
			warn("no frame missed, so the trace is around one of the slowest")
		}
	case f.frame != nil:
		subject, err = perfetto.Frame(summary, *f.frame)
	default:
		return perfetto.Whole, nil
	}
	if err == nil {
		err = record.ReadFile(path, subject.Add)
	}
	if err != nil {
		return perfetto.Window{}, err
	}
	return subject.Window()
}
