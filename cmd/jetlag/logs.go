package main

import (
	"cmp"
	"errors"
	"fmt"

	"jetlag/internal/onboard/dump"
	"jetlag/internal/report"
	"jetlag/internal/sys/termtext"
)

// logFlags let a command that reads a run file take a terminal's log in its place.
type logFlags struct {
	run string
	// each lets the command show all the log's runs, one after the other.
	each bool
}

// show calls view with the file, or if that is a log with its runs. What a log lacks is an error once they are shown.
func (l logFlags) show(file report.File, view func(report.File) error) error {
	printer := termtext.Standard()
	logs, err := dump.Open(printer, file.Path)
	switch {
	case err != nil:
		return err
	case logs == nil && l.run != "":
		return errors.New("--run chooses a run of a terminal's log or of the spool: leave it out for a run file")
	case logs == nil:
		return view(file)
	}
	runs, err := logs.Choose(l.run, l.each)
	if err != nil {
		return errors.Join(err, logs.Lacks)
	}
	var failures []error
	for i, run := range runs {
		if l.each && i > 0 {
			fmt.Fprintln(printer.Out)
		}
		if l.each {
			fmt.Fprintln(printer.Out, "==", run)
		}
		file.Path = run.FileName()
		file.Content = run.Content()
		failures = append(failures, view(file))
		if l.each {
			fmt.Fprint(printer.Out, run.LastSeconds())
		}
	}
	// A verdict's exit code must not hide that a part of the log is lost.
	return cmp.Or(logs.Lacks, errors.Join(failures...))
}
