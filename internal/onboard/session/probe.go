package session

import (
	"io"

	"jetlag/internal/analysis/probestats"
	"jetlag/internal/measure/probe"
	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/run"
	"jetlag/internal/record"
	"jetlag/internal/report/textreport"
	"jetlag/internal/report/wording"
	"jetlag/internal/sys/interrupt"
	"jetlag/profiles"
)

// Probe measures what launch, copy and synchronize cost, and ends with advice.
func Probe(o Options, loop run.Options, plan probe.Plan) error {
	profile, err := o.Clocks.Profile()
	if err != nil {
		return err
	}
	if o.Clocks.DryRun {
		return o.Clocks.ShowWrites(o.Printer, profile)
	}
	return conduct(o, &probeRun{loop: loop, plan: plan, profile: profile})
}

type probeRun struct {
	loop     run.Options
	plan     probe.Plan
	profile  profiles.Profile
	analyzer probestats.Analyzer
}

func (m *probeRun) kind() record.RunKind { return record.ProbeRun }

func (m *probeRun) prepare(s *session) error {
	s.status.Show("trying each case")
	return nil
}

func (m *probeRun) record(s *session) error {
	ctx := interrupt.Catch()
	return s.underProfile(m.profile, func(profile *record.Profile, out recorder.Output) error {
		m.loop.Telemetry.Profile = profile
		return run.Probe(ctx, m.loop, m.plan, out)
	})
}

func (m *probeRun) take(s *session, b *record.Batch) {
	m.analyzer.Add(b)
	if b.Kind != record.KindFrames {
		s.status.Show(wording.ProbeProgress(&m.analyzer))
	}
}

func (m *probeRun) cleanUp() {}

func (m *probeRun) show(s *session) error {
	summary := m.analyzer.Summary()
	return s.Printer.Result(summary, func(w io.Writer) error { return textreport.ProbeText(w, summary, false) })
}
