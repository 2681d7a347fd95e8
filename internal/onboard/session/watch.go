package session

import (
	"cmp"
	"context"
	"os"
	"time"

	"golang.org/x/term"

	"jetlag/internal/analysis"
	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/watch"
	"jetlag/internal/measure/watch/launch"
	"jetlag/internal/measure/watch/program"
	"jetlag/internal/record"
	"jetlag/internal/report"
	"jetlag/internal/sys/exitcode"
	"jetlag/internal/sys/panics"
	"jetlag/internal/sys/termtext"
	"jetlag/profiles"
)

// Program is the user's own program, and how to watch it.
type Program struct {
	Args  []string // its command line, unless it is running already
	Watch watch.Options
	Stop  bool // end it once its time is up, or the sweep is over
	// RecordArgs records all of its arguments, and not only those that say what it is.
	RecordArgs bool
}

// Validate reports the first option that is out of range, or else a program that cannot be started.
func (p Program) Validate() error {
	if err := p.Watch.Validate(); err != nil || len(p.Args) == 0 {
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

// timeLeft returns how long the program is still to run before it is stopped.
func (p Program) timeLeft(process *program.Process) time.Duration {
	return p.Watch.Warmup + p.Watch.For - process.Age()
}

// await waits for the program to end. One that is to be stopped gets all its time, recorded or not.
func (p Program) await(process *program.Process) {
	if p.Stop {
		timer := time.AfterFunc(p.timeLeft(process), process.Stop)
		defer timer.Stop()
	}
	process.Wait()
}

// isGate reports whether a verdict is asked for.
func (p Program) isGate() bool { return p.Watch.MaxMiss != nil || p.Watch.Budgets.HasLimit() }

// outcome returns the verdict as an exit code, if one is asked for, and else the program's own code.
func (p Program) outcome(process *program.Process, verdict analysis.Verdict) error {
	if p.isGate() {
		return report.ExitCode(verdict)
	}
	process.RepeatDeath()
	return exitcode.Of(process.ExitCode())
}

// Watch starts a program, measures its frames, and waits for it to end. The summary covers the named series, or all.
// Once the options are found valid, no trouble of jetlag's keeps the program from starting, or ends it.
func Watch(o Options, p Program, series string) error {
	profile, err := o.Clocks.Profile()
	if err != nil {
		return err
	}
	if o.Clocks.DryRun {
		return o.Clocks.ShowWrites(o.Printer, profile)
	}
	m := &watchRun{watchView: newWatchView(o, p, series), profile: profile}
	defer m.saved.removeIfEmpty()
	// If jetlag crashed, its service or container would end, with the program.
	err = panics.Catch(func() error { return conduct(o, m) })
	process := m.process()
	if process == nil {
		return runUnwatched(o.Printer, m.saved, p, err)
	}
	if err != nil {
		o.Printer.Warn(err.Error())
	}
	if !process.Ended() {
		o.Printer.Say("jetlag: recording has ended, and the program runs on")
	}
	p.await(process)
	return p.outcome(process, m.verdict)
}

// WithoutBudgets answers a budgets file that cannot be read. A person or a script gets that error at once. But the file
// may have gone bad long after a service was set up, so a service's program runs unwatched. Its success is then exit
// code 3, since the file may have asked for a verdict.
func WithoutBudgets(o Options, p Program, reason error) error {
	if !isService() || o.Clocks.DryRun {
		return reason
	}
	saved := o.createSummaryFile()
	defer saved.removeIfEmpty()
	if err := runUnwatched(o.Printer, saved, p, reason); err != nil {
		return err
	}
	return exitcode.Inconclusive
}

// isService reports whether systemd or a container's runtime started jetlag. A desktop's terminal may also be a unit.
func isService() bool {
	return (os.Getenv("INVOCATION_ID") != "" || os.Getppid() <= 1) && !term.IsTerminal(int(os.Stderr.Fd()))
}

func runUnwatched(printer termtext.Printer, saved *summaryFile, p Program, reason error) error {
	process, err := launch.Unwatched(p.Args)
	if err != nil {
		return err
	}
	printer.Warn("the program runs unwatched: " + reason.Error())
	p.await(process)

	summary := analysis.Unwatched(reason)
	if p.isGate() {
		asked := &record.Manifest{MaxMiss: p.Watch.MaxMiss, Watch: &record.Watch{Budgets: p.Watch.Budgets}}
		summary.Judge(*cmp.Or(analysis.Limit(asked, nil), new(0.0)))
	}
	saved.fill(summary)
	if printer.JSON {
		if err := termtext.JSON(printer.Out, summary); err != nil {
			printer.Warn(err.Error())
		}
	} else if p.isGate() {
		printer.Say("INCONCLUSIVE: the program ran unwatched.")
	}
	return p.outcome(process, summary.Verdict)
}

type watchRun struct {
	watchView
	profile  profiles.Profile
	launched *launch.Program
	watcher  *watch.Watcher // nil unless the program has been prepared
}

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
		recordErr := panics.Catch(func() error { return m.watcher.Record(context.Background(), profile, out) })
		closeErr := m.launched.Close() // also after an error, so that the program runs on unobserved
		if recordErr != nil {
			return recordErr
		}
		return closeErr
	})
}

// cleanUp ends a program whose time is up, so that its last output comes before the summary.
func (m *watchRun) cleanUp() {
	if m.launched != nil {
		_ = m.launched.Close() // it is still open only after an error, which is the one to tell
	}
	if process := m.process(); process != nil && m.program.Stop && m.program.timeLeft(process) <= 0 {
		process.Stop()
	}
}

func (m *watchRun) show(s *session) error {
	if m.process() == nil {
		return nil
	}
	return m.watchView.show(s)
}

// process returns nil unless the program has been started.
func (m *watchRun) process() *program.Process {
	if m.launched == nil {
		return nil
	}
	return m.launched.Process()
}
