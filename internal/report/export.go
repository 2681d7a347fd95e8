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
	"jetlag/internal/sys/termtext"
)

// export prints each frame, message or reading, as csv or mcap. Later batches tell the names and causes of earlier
// rows, and may withdraw what those say, so one pass sums the run up, and others write it.
func (f File) export(printer termtext.Printer, format string) error {
	if f.Series != "" {
		return fmt.Errorf("--format %s has every pipeline: leave out --pipeline, and filter by its name", format)
	}
	if out, isFile := printer.Out.(*os.File); format == "mcap" && isFile && term.IsTerminal(int(out.Fd())) {
		return errors.New("MCAP is not for a terminal: add > run.mcap")
	}
	file, err := f.openForPasses()
	if err != nil {
		return err
	}
	defer file.Close()
	length, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	batches := batchesOf(file, length)
	judged, err := f.Terms.For(batches)
	if err != nil {
		return fmt.Errorf("%s: %w", f.Path, err)
	}
	run := &rows.Run{File: io.NewSectionReader(file, 0, length), Judged: judged}
	defer run.Close()
	var digest Digest
	digest.run.Attribute(run.Attribute)
	err = batches(func(b *record.Batch) {
		b = judged(b)
		digest.Add(b)
		run.Add(b)
	})
	if err != nil {
		return fmt.Errorf("%s: %w", f.Path, err)
	}
	result, err := digest.Report("", f.MaxMiss)
	if err != nil {
		return err
	}
	caveats := result.Caveats
	if origin, exact := run.Origin(); !exact && !origin.IsZero() {
		caveats = append(caveats, "an older jetlag recorded this run, so its times of day may be a second or two off")
	}
	printer.Warn(caveats...)
	switch {
	case format == "mcap":
		err = mcap.Write(printer.Out, run, caveats)
	case f.Sensors:
		err = csvreport.Sensors(printer.Out, run)
	default:
		err = csvreport.Frames(printer.Out, run)
	}
	if err != nil {
		return err
	}
	return f.gate(result.Verdict)
}
