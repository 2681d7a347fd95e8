// Package session conducts a measurement for the command line: it opens the run file, sets the clocks, records,
// delivers the batches, and shows the result. [Run], [Probe], [Watch], [Sweep] and [SweepProgram] are its entries.
//
// Where a verdict or a watched program decides the exit code, an entry returns an exitcode.Status.
package session

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"runtime/debug"

	"jetlag/internal/analysis"
	"jetlag/internal/link"
	"jetlag/internal/link/delivery"
	"jetlag/internal/measure/recorder"
	"jetlag/internal/onboard/clocks"
	"jetlag/internal/record"
	"jetlag/internal/report/live"
	"jetlag/internal/sys/boardname"
	"jetlag/internal/sys/files"
	"jetlag/internal/sys/termtext"
)

// Options is what all measurements have in common.
type Options struct {
	Out   string // the run file; if empty, a new one in the working folder
	Force bool   // overwrite files
	// JSONOut is a file for a watched program's summary.
	JSONOut string

	Clocks clocks.Setting

	To    link.Link // if set, it gets the batches as they are written
	Board string    // its name, if not the usual one
	// ToAgent also gives the batches to this board's agent, if one is running and takes this user's runs.
	ToAgent bool

	Printer termtext.Printer // takes the summary, as text or JSON, and the status line
	Live    bool             // on a terminal, show a plain run or a watched program as it goes
}

// BoardName returns the name under which the run is recorded and sent.
func (o Options) BoardName() string { return cmp.Or(o.Board, boardname.Of(o.Clocks.Controller)) }

// Validate refuses a run file that would be mixed up with the summary.
func (o Options) Validate() error {
	isStdout := files.Same(o.Out, "/dev/stdout") && !files.Same(o.Out, os.DevNull)
	if o.Out == "-" || isStdout {
		return errors.New("the summary goes to standard output, so the run file cannot: give --out a file")
	}
	if o.JSONOut == "-" {
		return errors.New("--json-out takes a file: for standard output, give --json")
	}
	isRunFile := filepath.Clean(o.JSONOut) == filepath.Clean(o.Out) || files.Same(o.JSONOut, o.Out)
	if o.JSONOut != "" && o.JSONOut != os.DevNull && isRunFile {
		return errors.New("--json-out names the run file: give it another")
	}
	return nil
}

// ifExists never has an earlier file stop a watched program, which a service may be restarting.
func (o Options) ifExists(kind record.RunKind) record.IfExists {
	switch {
	case o.Force:
		return record.Overwrite
	case kind == record.WatchRun:
		return record.WriteBeside
	}
	return record.Refuse
}

// A measurement is the part of a session that depends on the kind of run. Its methods are in the order of their calls.
type measurement interface {
	kind() record.RunKind
	// prepare does what can be done before the clocks are set. A signal still ends it at once.
	prepare(*session) error
	// record sets the clocks, records into the session's output, and restores the clocks.
	record(*session) error
	// take gets each batch once that is in the file.
	take(*session, *record.Batch)
	// cleanUp is called once the file is closed, whatever has failed, and before anything is shown.
	cleanUp()
	// show prints the result. It is called if a manifest has reached the file.
	show(*session) error
}

// A session is one measurement on its way into a file.
type session struct {
	Options
	measurement measurement
	file        *record.File
	status      *live.Status
	deliveries  []*delivery.Delivery
	// analyzer follows a run that has one timeline of frames. It stays empty in a probe or a sweep.
	analyzer analysis.Analyzer

	started, interrupted bool
}

// conduct records a measurement, and shows whatever reached the file, so that jetlag report will say the same.
// The first error is returned, but does not keep the later steps from being taken.
func conduct(o Options, m measurement) error {
	file, err := record.NewFile(o.Out, o.ifExists(m.kind()))
	if err != nil {
		return err
	}
	// Each second's summary is garbage, which would double the heap. That has few pointers, so collecting is cheap.
	debug.SetGCPercent(25)
	s := &session{Options: o, measurement: m, file: file, status: live.NewStatus(o.Printer)}

	err = s.fillFile()
	m.cleanUp()
	s.finishDeliveries()
	s.status.Close()
	if !s.started {
		return err
	}
	showErr := m.show(s)
	if file.Path() != os.DevNull {
		o.Printer.Say("run file: " + file.Path())
	}
	if err != nil {
		return err
	}
	return showErr
}

// fillFile records the measurement, and closes the file whether or not that succeeds.
func (s *session) fillFile() error {
	err := s.measurement.prepare(s)
	if err == nil {
		err = s.measurement.record(s)
	}
	closeErr := s.file.Close()
	if err != nil {
		return err
	}
	return closeErr
}

func (s *session) output() recorder.Output {
	return recorder.Output{Room: s.file.Room, Write: s.write}
}

// write puts a batch into the file, and then passes it on to the links and the terminal.
func (s *session) write(b *record.Batch) error {
	// A standing sums up one timeline of frames, so that a hub need not wait for the frames themselves.
	hasStanding := !s.measurement.kind().Compares()
	if hasStanding {
		s.analyzer.Stamp(b)
	}
	if err := s.file.Write(b); err != nil {
		return err
	}
	if b.Seq == 0 {
		if s.Out != "" && s.file.Path() != s.Out {
			s.status.Warn(s.Out + " exists and is kept, so this run goes to " + s.file.Path())
		}
		s.startDeliveries()
	}
	for _, d := range s.deliveries {
		d.Outbox.Add(s.file.Last())
	}
	if hasStanding {
		s.analyzer.Add(b)
	}
	if b.Kind == record.KindManifest {
		s.started = true
		s.status.Warn(b.Manifest.Notes...)
	}
	s.interrupted = b.End != nil && b.End.Interrupted
	s.measurement.take(s, b)
	return nil
}

// newProgress returns what shows the run as it goes, or nil if nothing is to.
func (s *session) newProgress() *live.Progress {
	if !s.Live {
		return nil
	}
	sharesTerminal := s.measurement.kind() == record.WatchRun
	return s.status.Progress(&s.analyzer, sharesTerminal)
}
