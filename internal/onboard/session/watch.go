package session

import (
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/watch"
	"jetlag/internal/measure/watch/launch"
	"jetlag/internal/record"
	"jetlag/internal/report"
	"jetlag/internal/report/live"
	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/exitcode"
	"jetlag/internal/sys/termtext"
	"jetlag/profiles"
)

// Program is the user's own program, and how to watch it.
type Program struct {
	Args  []string // its command line
	Watch watch.Options
	Stop  bool // end it once its time is up, or the sweep is over
	// RecordArgs records all of its arguments, and not only those that say what it is.
	RecordArgs bool
}

// Validate reports the first option that is out of range, or else a program that cannot be started.
func (p Program) Validate() error {
	if err := p.Watch.Validate(); err != nil {
		return err
	}
	return launch.Find(p.Args)
}

func (p Program) prepare() (*launch.Program, error) {
	launched, err := launch.Prepare(p.Args, p.Watch.DeviceTime != "off")
	if err != nil {
		return nil, err
	}
	launched.RecordArgs = p.RecordArgs
	return launched, nil
}

// Watch starts a program, measures its frames, and waits for it to end. The summary covers the named series, or all.
// Unless a verdict is asked for, the exit code is the program's.
func Watch(o Options, program Program, series string) error {
	profile, err := o.Clocks.Profile()
	if err != nil {
		return err
	}
	if o.Clocks.DryRun {
		return o.Clocks.ShowWrites(o.Printer, profile)
	}
	m := &watchRun{program: program, series: series, profile: profile}
	err = conduct(o, m)
	if !m.hasStarted() {
		return err
	}
	// From here on, jetlag's troubles are not the program's.
	if err != nil {
		o.Printer.Warn(err.Error())
	}
	code := m.awaitProgram(o.Printer)
	switch {
	case program.Watch.MaxMiss == nil:
		return exitcode.Of(code)
	case m.summary == nil:
		return exitcode.Error
	}
	return report.Gate(m.summary.Verdict, program.Watch.MaxMiss)
}

type watchRun struct {
	program  Program
	series   string
	profile  profiles.Profile
	launched *launch.Program
	watcher  *watch.Watcher // nil unless the program has been prepared
	progress *live.Progress
	summary  *analysis.Summary // once it has been shown
}

func (m *watchRun) kind() record.RunKind { return record.WatchRun }

func (m *watchRun) prepare(*session) (err error) {
	if m.launched, err = m.program.prepare(); err != nil {
		return err
	}
	m.watcher = watch.New(m.program.Watch, m.launched)
	return nil
}

// record catches no signals. They are the program's, and the recording ends when the program does.
func (m *watchRun) record(s *session) error {
	m.progress = s.newProgress()
	return s.underProfile(m.profile, func(profile *record.Profile, out recorder.Output) error {
		recordErr := m.watcher.Record(profile, out)
		closeErr := m.launched.Close() // also after an error, so that the program runs on unobserved
		if recordErr != nil {
			return recordErr
		}
		return closeErr
	})
}

func (m *watchRun) take(_ *session, b *record.Batch) { m.progress.Add(b) }

// cleanUp ends a program whose time is up, so that its last output comes before the summary.
func (m *watchRun) cleanUp() {
	if m.program.Stop && m.hasStarted() && m.watcher.Left() <= 0 {
		m.launched.Process().Stop()
	}
}

// show leaves standard output to the program, unless JSON is wanted.
func (m *watchRun) show(s *session) (err error) {
	if m.summary, err = s.analyzer.Summary().Only(m.series); err != nil {
		return err
	}
	report.Judge(m.summary, m.program.Watch.MaxMiss)
	if s.Printer.JSON {
		return termtext.JSON(s.Printer.Out, m.summary)
	}
	return textreport.Text(s.Printer.Err, m.summary, false)
}

func (m *watchRun) hasStarted() bool { return m.watcher != nil && m.launched.Process() != nil }

// awaitProgram returns the program's exit code. One that is to be stopped gets all its time, even if the recording
// has ended early.
func (m *watchRun) awaitProgram(printer termtext.Printer) int {
	process := m.launched.Process()
	if !process.Ended() {
		printer.Say("jetlag: recording has ended, and the program runs on")
		if m.program.Stop {
			timer := time.AfterFunc(m.watcher.Left(), process.Stop)
			defer timer.Stop()
		}
	}
	return process.ExitCode()
}
