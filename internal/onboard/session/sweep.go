package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/sweepstats"
	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/sweep"
	"jetlag/internal/measure/sweep/search"
	"jetlag/internal/onboard/clocks"
	"jetlag/internal/record"
	"jetlag/internal/report"
	"jetlag/internal/report/live"
	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/files"
	"jetlag/internal/sys/interrupt"
	"jetlag/internal/sys/mono"
	"jetlag/profiles"
)

// SweepPlan is what a sweep needs besides its workload. The profiles are those of [Options].
type SweepPlan struct {
	Rounds int    // for each profile, or for each candidate of a search
	Save   string // if set, the file for the profile that is picked
}

// CheckSave finds out before the sweep whether saving its pick would fail, or destroy a file.
func (p SweepPlan) CheckSave(o Options) error {
	if p.Save == "" {
		return nil
	}
	if isOneFile(p.Save, o.Out) {
		return errors.New("--save and --out name one file: give two")
	}
	err := files.Check(p.Save, files.Options{Overwrite: o.Force})
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists: give another --save, or --force to overwrite it", p.Save)
	}
	if err != nil {
		return fmt.Errorf("%w: give --save a file in a folder that you may write to", err)
	}
	return nil
}

// isOneFile reports whether two paths name the same file, which need not exist yet.
func isOneFile(a, b string) bool {
	return files.Same(a, b) || filepath.Base(a) == filepath.Base(b) && files.Same(filepath.Dir(a), filepath.Dir(b))
}

// A sweepWorkload is what runs in a sweep's rounds.
type sweepWorkload interface {
	// prepare fills in how a round is run, how long it takes, and where progress goes.
	prepare(*live.Status, *sweep.Options) error
	// cleanUp is called once the clocks are restored, whatever has failed.
	cleanUp()
}

// Sweep runs the built-in pipeline under several profiles, and names the cheapest that holds the budget.
func Sweep(o Options, plan SweepPlan, builtin Builtin) error {
	return conductSweep(o, plan, builtin.Loop.Options, &builtinRounds{builtin})
}

type builtinRounds struct{ builtin Builtin }

func (w *builtinRounds) prepare(status *live.Status, o *sweep.Options) error {
	if err := w.builtin.load(status); err != nil {
		return err
	}
	w.builtin.Loop.Origin = mono.Now()
	loop := w.builtin.Loop
	o.Workload = w.play
	o.Settle = loop.Pipeline.Warmup
	o.Rate = 1 / loop.Pipeline.Period.Seconds()
	o.Cycle = time.Duration(loop.Input.Cycle()) * loop.Pipeline.Period
	if loop.Frames > 0 || loop.For > 0 {
		o.Length = loop.Length()
	}
	o.Progress = status.Show
	return nil
}

func (w *builtinRounds) play(ctx context.Context, p *record.Profile, length time.Duration, out recorder.Output) error {
	round := w.builtin
	if length != round.Loop.Length() {
		round.Loop.Frames = 0
		round.Loop.For = length
	}
	return round.play(ctx, p, out)
}

func (w *builtinRounds) cleanUp() {}

func conductSweep(o Options, plan SweepPlan, recording recorder.Options, workload sweepWorkload) error {
	if !o.Clocks.DryRun {
		_ = o.Clocks.WakeGPU() // If the sweep needs the GPU's clock and this has failed, it says so below.
	}
	options, err := sweepOptions(o.Clocks)
	if err != nil {
		return err
	}
	options.Rounds = plan.Rounds
	options.Telemetry = recording.Telemetry
	m := &sweepRun{options: options, workload: workload, maxMiss: recording.MaxMiss}
	if o.Clocks.DryRun {
		return m.dryRun(o)
	}
	if err := conduct(o, m); err != nil {
		return err
	}
	if err := savePick(o, plan.Save, m.summary); err != nil {
		return err
	}
	if m.summary.Manifest.Budgets().HasLimit() {
		return report.ExitCode(m.summary.Verdict)
	}
	return report.Gate(m.summary.Verdict, m.maxMiss)
}

// sweepOptions asks for a search, unless the setting names profiles or frequencies.
func sweepOptions(setting clocks.Setting) (o sweep.Options, err error) {
	if isSearch, withMemory := setting.Grid.AsksForSearch(); isSearch {
		return sweep.SearchOf(setting.Controller, withMemory)
	}
	o.Profiles, err = setting.Grid.Expand(setting.Controller)
	return o, err
}

type sweepRun struct {
	options  sweep.Options
	workload sweepWorkload
	maxMiss  *float64
	analyzer sweepstats.Analyzer
	summary  *sweepstats.Summary // once it has been shown
}

func (m *sweepRun) kind() record.RunKind { return record.SweepRun }

func (m *sweepRun) prepare(s *session) error { return m.announce(s.status) }

// announce prepares the workload, and says how long the sweep will take.
func (m *sweepRun) announce(status *live.Status) error {
	m.options.Limit = report.SweepLimit(nil, m.maxMiss) / 100
	m.options.Standing = m.standing
	m.options.Announce = status.Say
	if err := m.workload.prepare(status, &m.options); err != nil {
		return err
	}
	status.Say(m.options.Forecast())
	return nil
}

// standing tells the sweep what the report would say of a profile by now, so that the two cannot disagree.
func (m *sweepRun) standing(name string) search.Result {
	p := m.analyzer.Profile(name, report.SweepLimit(m.analyzer.Manifest, m.maxMiss))
	if p == nil {
		return search.Result{}
	}
	r := search.Result{
		Passed:    p.Verdict == analysis.Pass,
		Failed:    p.Verdict == analysis.Fail || p.IsDropped(),
		Doubted:   m.analyzer.IsDoubted(),
		Frames:    p.Proof.Frames,
		Limit:     p.Proof.MaxMiss / 100,
		Rate:      p.Proof.Rate,
		Bad:       p.Proof.Bad,
		OverLimit: p.Proof.OverLimit,
		Watts:     p.Figures[sweepstats.Power].Value,
		GPUMHz:    p.MHz("gpu"),
	}
	if margin := p.Margin; margin != nil {
		r.Median = margin.MedianShare()
		r.Tail = margin.LatencyUS / margin.BudgetUS
	}
	return r
}

func (m *sweepRun) dryRun(o Options) error {
	status := live.NewStatus(o.Printer)
	err := m.announce(status)
	status.Close()
	if err != nil {
		return err
	}
	return o.Clocks.ShowSweepWrites(o.Printer, m.options.Profiles)
}

func (m *sweepRun) record(s *session) error {
	ctx := interrupt.Catch()
	return s.Clocks.Hold(s.status.Warn, func(held *profiles.Session) error {
		return sweep.Run(ctx, held, m.options, s.output())
	})
}

func (m *sweepRun) take(_ *session, b *record.Batch) { m.analyzer.Add(b) }

func (m *sweepRun) cleanUp() { m.workload.cleanUp() }

func (m *sweepRun) show(s *session) error {
	m.summary = report.Sweep(&m.analyzer, m.maxMiss)
	return s.Printer.Result(m.summary, func(w io.Writer) error { return textreport.SweepText(w, m.summary, false) })
}

func savePick(o Options, path string, s *sweepstats.Summary) error {
	if path == "" {
		return nil
	}
	if s.Pick == nil || s.Interrupted {
		o.Printer.Warn(path + " was not written, because the sweep did not settle on a profile")
		return nil
	}
	file, err := files.Create(path, files.Options{Overwrite: o.Force})
	if err == nil {
		err = file.Fill([]byte(s.Pick.TOML))
	}
	if err != nil {
		return fmt.Errorf("saving the pick: %w; jetlag report --json has it under pick.toml", err)
	}
	o.Printer.Say("profile: " + path)
	return nil
}
