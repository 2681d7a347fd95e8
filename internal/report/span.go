package report

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"jetlag/internal/analysis/span"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
	"jetlag/internal/sys/termtext"
)

// A Subject is what report and why show: a [File], or a span of a [Board].
type Subject interface {
	Show(printer termtext.Printer, format string) error
	Why(printer termtext.Printer, worst int) error
	Trace(printer termtext.Printer, around Around) error
}

// Within calls view with a span of the file. Each pass then sees the same, even if the file grows.
func (f File) Within(bounds span.Bounds, view func(Subject) error) error {
	if bounds.IsZero() {
		return view(f)
	}
	recording := f.isRecording()
	file, err := f.openForPasses()
	if err != nil {
		return err
	}
	defer file.Close()
	length, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	run, manifest, err := span.OfFile(io.NewSectionReader(file, 0, length))
	if err != nil {
		return fmt.Errorf("%s: %w", f.Path, err)
	}
	run.Recording = recording
	if !run.Date.IsSet() {
		run.Date.Update(dateSinceSet(manifest))
	}
	if f, err = f.OfRun(run, bounds); err != nil {
		return fmt.Errorf("%s: %w", f.Path, err)
	}
	return view(f)
}

// OfRun returns a file that has a run in its place, or a span of that. Its path is then only its name.
func (f File) OfRun(run *span.Run, bounds span.Bounds) (File, error) {
	batches := run.Whole
	if !bounds.IsZero() {
		window, err := bounds.Window(run.Date, run.Extent())
		if err != nil {
			return f, err
		}
		batches = func(add func(*record.Batch)) error { return run.Cut(window, add) }
	}
	f.judged = func(add func(*record.Batch)) error { return f.Terms.Judge(batches, add) }
	return f, nil
}

// isRecording is asked before the file is read, since the run may end meanwhile.
func (f File) isRecording() bool {
	// To open a pipe only for a look would end its writer.
	info, err := os.Stat(f.Path)
	return f.Content == nil && err == nil && info.Mode().IsRegular() && record.IsBeingWritten(f.Path)
}

// withView gives the file's batches what its reader knows of it.
func (f File) withView(add func(*record.Batch)) func(*record.Batch) {
	view := &record.View{Recording: f.isRecording()}
	return func(b *record.Batch) {
		if b.Manifest != nil {
			view.Date = dateSinceSet(b.Manifest)
		}
		b.View = view
		add(b)
	}
}

// dateSinceSet returns this machine's present date for a run that had none, and was made since it last started.
func dateSinceSet(m *record.Manifest) record.Date {
	var own record.Date
	own.Learn(&record.Batch{Manifest: m})
	if m == nil || own.IsSet() || m.Host.BootID == "" {
		return record.Date{}
	}
	if id, err := os.ReadFile("/proc/sys/kernel/random/boot_id"); err != nil ||
		strings.TrimSpace(string(id)) != m.Host.BootID {
		return record.Date{}
	}
	return record.Date{Origin: time.Now().Round(0).Add(time.Duration(m.OriginNS) - mono.Now()), Exact: true}
}
