package report

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/compare"
	"jetlag/internal/analysis/rejudge"
	"jetlag/internal/record"
	"jetlag/internal/report/textreport"
	"jetlag/internal/report/wording"
	"jetlag/internal/sys/exitcode"
	"jetlag/internal/sys/termtext"
)

// Gate turns a verdict into an exit code, if the user has asked for one by giving a limit.
func Gate(verdict analysis.Verdict, maxMiss *float64) error {
	if maxMiss == nil {
		return nil
	}
	return ExitCode(verdict)
}

// ExitCode returns that of a verdict, which is nil for a pass.
func ExitCode(verdict analysis.Verdict) error {
	switch verdict {
	case analysis.Pass:
		return nil
	case analysis.Fail:
		return exitcode.Failed
	}
	return exitcode.Inconclusive
}

// File is a run file that is to be shown.
type File struct {
	Path    string
	Content []byte   // if set, it is the run, and Path is only its name
	Series  string   // the name of the one to take, if not all
	MaxMiss *float64 // percent
	Sensors bool     // a CSV has the readings, and not the frames
	// Terms judge the run again, unless they are zero. Each view gets its batches through them.
	Terms rejudge.Terms

	judged rejudge.Batches // If set, they take the place of the file, and have been through the terms.
}

// read passes each batch of the file to add.
func (f File) read(add func(*record.Batch)) error {
	if f.judged != nil {
		if err := f.judged(add); err != nil {
			return fmt.Errorf("%s: %w", f.Path, err)
		}
		return nil
	}
	add = f.withView(add)
	if f.Terms == (rejudge.Terms{}) && f.Content == nil {
		return record.ReadFile(f.Path, add) // A pipe then needs no copy.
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
	if err := f.Terms.Judge(batchesOf(file, length), add); err != nil {
		return fmt.Errorf("%s: %w", f.Path, err)
	}
	return nil
}

// batchesOf keeps to a length, so that each pass sees the same of a file that grows.
func batchesOf(file io.ReaderAt, length int64) rejudge.Batches {
	return func(add func(*record.Batch)) error { return record.Read(io.NewSectionReader(file, 0, length), add) }
}

// ForComparison reads the file as one side's run.
func (f File) ForComparison() (*compare.Run, error) {
	run, err := compare.From(f.Path, f.Series, f.read)
	if errors.Is(err, record.ErrNotRunFile) {
		return nil, fmt.Errorf("%w: give a file that jetlag run --out wrote", err)
	}
	return run, err
}

// gate is like [Gate], but a limit in the budgets file that was given asks for a verdict too.
func (f File) gate(verdict analysis.Verdict) error {
	if f.Terms.Budgets.HasLimit() {
		return ExitCode(verdict)
	}
	return Gate(verdict, f.MaxMiss)
}

// Show prints the file in a format of [Report.Write], or as csv, mcap or bench. If that succeeds, it returns what
// [Gate] does. If the series is unknown, the former show all of them before that is returned as an error.
func (f File) Show(printer termtext.Printer, format string) error {
	switch format {
	case "bench":
		return f.showBench(printer)
	case "csv", "mcap":
		return f.export(printer, format)
	}
	digest := Digest{Charts: format == "html"}
	if err := f.read(digest.Add); err != nil {
		return err
	}
	result, err := digest.Report(f.Series, f.MaxMiss)
	unknown, isUnknown := errors.AsType[*analysis.UnknownSeriesError](err)
	if isUnknown {
		result, err = digest.reportOn(unknown.Whole, f.MaxMiss)
	}
	if err != nil {
		return err
	}
	if err := result.Write(printer.Out, format, filepath.Base(f.Path)); err != nil {
		return err
	}
	if isUnknown {
		return unknown
	}
	return f.gate(result.Verdict)
}

// openForPasses opens the run so that it can be read more than once. A pipe is first copied to a file with no name.
func (f File) openForPasses() (*os.File, error) {
	if f.Content != nil {
		return namelessCopy(bytes.NewReader(f.Content))
	}
	file, err := os.Open(f.Path)
	if err != nil {
		return nil, err
	}
	if _, err := file.Seek(0, io.SeekStart); err == nil {
		return file, nil
	}
	defer file.Close()
	return namelessCopy(file)
}

func namelessCopy(file io.Reader) (*os.File, error) {
	copied, err := os.CreateTemp("", "jetlag")
	if err != nil {
		return nil, err
	}
	removeErr := os.Remove(copied.Name())
	_, copyErr := io.Copy(copied, file)
	_, seekErr := copied.Seek(0, io.SeekStart)
	if err := errors.Join(removeErr, copyErr, seekErr); err != nil {
		return nil, errors.Join(err, copied.Close())
	}
	return copied, nil
}

func (f File) showBench(printer termtext.Printer) error {
	s, err := f.writeBench(printer)
	if err != nil {
		return err
	}
	Judge(s, f.MaxMiss)
	return f.gate(s.Verdict)
}

func (f File) writeBench(printer termtext.Printer) (*analysis.Summary, error) {
	run, err := f.ForComparison()
	if err != nil {
		return nil, err
	}
	if run.Parts != nil {
		return nil, fmt.Errorf("%s has several pipelines: give --pipeline one of %s", f.Path, run.Summary.SeriesNames())
	}
	printer.Warn(wording.RunCaveats(run.Summary)...)
	return run.Summary, textreport.Bench(printer.Out, run)
}

// summarize reads the file for a view that needs one timeline of frames. A probe or a sweep gives the error ifCompares.
func (f File) summarize(ifCompares error) (*analysis.Summary, error) {
	var analyzer analysis.Analyzer
	if err := f.read(analyzer.Add); err != nil {
		return nil, err
	}
	if analyzer.Kind.Compares() {
		return nil, ifCompares
	}
	return analyzer.Summary().Only(f.Series)
}
