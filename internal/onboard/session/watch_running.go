package session

import (
	"context"
	"errors"

	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/watch"
	"jetlag/internal/measure/watch/running"
	"jetlag/internal/record"
	"jetlag/internal/report"
	"jetlag/internal/sys/interrupt"
	"jetlag/profiles"
)

// WatchRunning measures the frames of a process that has the preload, and of its descendants, until they end, the time
// is up or a signal comes. They run on in any case.
func WatchRunning(o Options, p Program, pid int, series string) error {
	profile, err := o.Clocks.Profile()
	if err != nil {
		return err
	}
	if o.Clocks.DryRun {
		return o.Clocks.ShowWrites(o.Printer, profile)
	}
	m := &runningRun{watchView: newWatchView(o, p, series), pid: pid, profile: profile}
	defer m.saved.removeIfEmpty()
	if err := conduct(o, m); err != nil || !p.isGate() {
		return err
	}
	return report.ExitCode(m.verdict)
}

type runningRun struct {
	watchView
	pid     int
	profile profiles.Profile

	ctx     context.Context
	invited *running.Program
}

func (m *runningRun) prepare(*session) (err error) {
	m.ctx = interrupt.Catch()
	m.invited, err = running.Invite(m.ctx, m.pid, m.program.Watch.DeviceTime != "off", m.program.RecordArgs)
	return err
}

func (m *runningRun) record(s *session) error {
	m.progress = s.newProgress()
	return s.underProfile(m.profile, func(profile *record.Profile, out recorder.Output) error {
		err := watch.New(m.program.Watch, m.invited).Record(m.ctx, profile, out)
		return errors.Join(err, m.invited.Close())
	})
}

func (m *runningRun) cleanUp() {
	if m.invited != nil {
		_ = m.invited.Close() // it is still open only after an error, which is the one to tell
	}
}
