package session

import (
	"context"
	"io"

	"jetlag/internal/analysis"
	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/run"
	"jetlag/internal/measure/run/stream"
	"jetlag/internal/record"
	"jetlag/internal/report"
	"jetlag/internal/report/live"
	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/interrupt"
	"jetlag/pipeline"
	"jetlag/pipeline/events"
	"jetlag/profiles"
)

// Builtin is jetlag's own event pipeline, and where its input comes from.
type Builtin struct {
	Loop      run.Options // without its input
	Events    string      // the path of a recording or a stream; if empty, the scene is played
	Recording events.Options
	Source    stream.Kind // of a stream
	Scene     pipeline.SceneConfig
}

// ReadInput fills in the loop's input. For a recording, that takes a pass over the file.
// For a stream, it waits for the header.
func (b *Builtin) ReadInput() (err error) {
	switch {
	case b.Events == "":
		b.Loop.Input, err = run.SceneInput(b.Scene)
	case events.IsStream(b.Events):
		b.Loop.Input, err = run.StreamInput(b.Events, b.Recording, b.Source, b.Loop.Window())
	default:
		b.Loop.Input, err = run.RecordingInput(b.Events, b.Recording, b.Loop.Window())
	}
	return err
}

// load is like ReadInput, and tells the user what there is to wait for.
func (b *Builtin) load(status *live.Status) error {
	if events.IsStream(b.Events) {
		status.Show("waiting for the stream")
	} else if b.Events != "" {
		status.Show("reading the recording")
	}
	return b.ReadInput()
}

// play runs the loop once, under a profile that has been applied, or none.
func (b *Builtin) play(ctx context.Context, profile *record.Profile, out recorder.Output) error {
	loop := b.Loop
	loop.Telemetry.Profile = profile
	return run.Run(ctx, loop, out)
}

// Run measures the built-in pipeline, and says whether its budget held.
func Run(o Options, builtin Builtin) error {
	profile, err := o.Clocks.Profile()
	if err != nil {
		return err
	}
	if o.Clocks.DryRun {
		return o.Clocks.ShowWrites(o.Printer, profile)
	}
	if destination := builtin.Loop.Results; destination.TakesStdout() {
		o.Printer.Out = o.Printer.Err
		o.Live = o.Live && !destination.TakesTerminal()
	}
	m := &plainRun{builtin: builtin, profile: profile}
	if err := conduct(o, m); err != nil {
		return err
	}
	return report.Gate(m.summary.Verdict, builtin.Loop.MaxMiss)
}

type plainRun struct {
	builtin  Builtin
	profile  profiles.Profile
	progress *live.Progress
	summary  *analysis.Summary // once it has been shown
}

func (m *plainRun) kind() record.RunKind { return record.PlainRun }

func (m *plainRun) prepare(s *session) error { return m.builtin.load(s.status) }

func (m *plainRun) record(s *session) error {
	m.progress = s.newProgress()
	ctx := interrupt.Catch()
	return s.underProfile(m.profile, func(profile *record.Profile, out recorder.Output) error {
		return m.builtin.play(ctx, profile, out)
	})
}

func (m *plainRun) take(_ *session, b *record.Batch) { m.progress.Add(b) }

func (m *plainRun) cleanUp() {}

func (m *plainRun) show(s *session) error {
	m.summary = s.analyzer.Summary()
	report.Judge(m.summary, m.builtin.Loop.MaxMiss)
	return s.Printer.Result(m.summary, func(w io.Writer) error { return textreport.Text(w, m.summary, false) })
}
