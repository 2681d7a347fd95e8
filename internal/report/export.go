package report

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"jetlag/internal/record"
	"jetlag/internal/report/csvreport"
	"jetlag/internal/report/mcap"
	"jetlag/internal/report/rows"
	"jetlag/internal/report/wording"
	"jetlag/internal/sys/termtext"
)

// export prints each frame, message or reading, as csv or mcap. Later batches tell the names and causes of earlier
// rows, and may withdraw what those say, so one pass sums the run up, and others write it.
func (f File) export(printer termtext.Printer, format string) error {
	if err := f.checkExport(printer, format); err != nil {
		return err
	}
	run := new(rows.Run)
	defer run.Close()
	if f.judged == nil {
		file, err := f.openForPasses()
		if err != nil {
			return err
		}
		defer file.Close()
		if f.judged, err = f.readInPlace(file, run); err != nil {
			return fmt.Errorf("%s: %w", f.Path, err)
		}
	}
	result, err := f.gather(run)
	if err != nil {
		return err
	}
	if err := f.writeRows(printer, format, result.Caveats, run); err != nil {
		return err
	}
	return f.gate(result.Verdict)
}

func (f File) checkExport(printer termtext.Printer, format string) error {
	if f.Series != "" {
		return fmt.Errorf("--format %s has every pipeline: leave out --pipeline, and filter by its name", format)
	}
	if out, isFile := printer.Out.(*os.File); format == "mcap" && isFile && term.IsTerminal(int(out.Fd())) {
		return errors.New("MCAP is not for a terminal: add > run.mcap")
	}
	return nil
}

// readInPlace lets a run take its rows from the file itself, and returns the file's batches as they are judged.
func (f File) readInPlace(file *os.File, run *rows.Run) (func(func(*record.Batch)) error, error) {
	length, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	batches := batchesOf(file, length)
	run.File = io.NewSectionReader(file, 0, length)
	run.Judged, err = f.Terms.For(batches)
	return func(add func(*record.Batch)) error {
		return batches(f.withView(func(b *record.Batch) { add(run.Judged(b)) }))
	}, err
}

// gather gives a run all its batches, and the causes of its misses.
func (f File) gather(run *rows.Run) (*Report, error) {
	var digest Digest
	digest.run.Attribute(run.Attribute)
	err := f.read(func(b *record.Batch) {
		digest.Add(b)
		run.Add(b)
	})
	if err != nil {
		return nil, err
	}
	result, err := digest.Report("", f.MaxMiss)
	if err != nil {
		return nil, err
	}
	if caveat := wording.DateCaveat(run.Date); caveat != "" {
		result.Caveats = append(result.Caveats, caveat)
	}
	return result, nil
}

func (f File) writeRows(printer termtext.Printer, format string, caveats []string, runs ...*rows.Run) error {
	printer.Warn(caveats...)
	switch {
	case format == "mcap":
		return mcap.Write(printer.Out, caveats, runs...)
	case f.Sensors:
		return csvreport.Sensors(printer.Out, runs...)
	}
	return csvreport.Frames(printer.Out, runs...)
}
