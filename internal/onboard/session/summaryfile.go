package session

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"

	"jetlag/internal/sys/files"
	"jetlag/internal/sys/termtext"
)

// A summaryFile takes a watched program's summary as JSON. One that is nil takes nothing.
type summaryFile struct {
	out     *files.Output
	printer termtext.Printer
}

// createSummaryFile comes before the program, so that no earlier summary is left to pose as this run's.
// As with the run file, neither an existing file nor an error keeps the program from starting.
func (o Options) createSummaryFile() *summaryFile {
	if o.JSONOut == "" {
		return nil
	}
	out, err := files.Create(o.JSONOut, files.Options{Overwrite: o.Force})
	if errors.Is(err, fs.ErrExist) {
		out, err = files.CreateDated(o.JSONOut)
	}
	if err != nil {
		o.Printer.Warn(fmt.Sprintf("%v: give --json-out a file in a folder that you may write to", err))
		return nil
	}
	if out.Name() != o.JSONOut {
		o.Printer.Warn(o.JSONOut + " exists and is kept, so this summary goes to " + out.Name())
	}
	return &summaryFile{out: out, printer: o.Printer}
}

func (f *summaryFile) fill(summary any) {
	if f == nil {
		return
	}
	var content bytes.Buffer
	err := termtext.JSON(&content, summary)
	if err == nil {
		err = f.out.Fill(content.Bytes())
		f.out = nil
	}
	if err != nil {
		f.printer.Warn("the summary could not be saved: " + err.Error())
	}
}

// removeIfEmpty takes away a file that has got no summary.
func (f *summaryFile) removeIfEmpty() {
	if f != nil && f.out != nil {
		f.out.Remove()
		_ = f.out.Close() // nothing was written
	}
}
