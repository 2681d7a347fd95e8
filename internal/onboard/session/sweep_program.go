package session

import (
	"context"
	"time"

	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/sweep"
	"jetlag/internal/measure/watch"
	"jetlag/internal/measure/watch/launch"
	"jetlag/internal/record"
	"jetlag/internal/report/live"
)

// SweepProgram is like [Sweep], but starts a program once, and changes the clocks beneath it.
func SweepProgram(o Options, plan SweepPlan, program Program) error {
	return conductSweep(o, plan, program.Watch.Options, &programRounds{program: program, dryRun: o.Clocks.DryRun})
}

type programRounds struct {
	program  Program
	dryRun   bool
	launched *launch.Program // nil until it has been prepared, which a dry run never does
}

func (w *programRounds) prepare(status *live.Status, o *sweep.Options) (err error) {
	o.Settle = w.program.Watch.Warmup
	o.Length = w.program.Watch.For
	if period := w.program.Watch.Period; period > 0 {
		o.Rate = 1 / period.Seconds()
	}
	if budgets := w.program.Watch.Budgets; budgets != nil && budgets.MaxMiss != nil && w.program.Watch.MaxMiss == nil {
		o.Limit = *budgets.MaxMiss / 100
	}
	if w.dryRun {
		return nil
	}
	if w.launched, err = w.program.prepare(); err != nil {
		return err
	}
	w.launched.Guarded = w.program.Stop // A swept program never ends by itself.
	watcher := watch.New(w.program.Watch, w.launched)
	o.Workload = func(ctx context.Context, p *record.Profile, length time.Duration, out recorder.Output) error {
		watcher.For = length
		return watcher.Round(ctx, p, out)
	}
	o.Progress = status.Mention // the program shares the terminal, so no line can be rewritten
	return nil
}

func (w *programRounds) cleanUp() {
	if w.launched == nil {
		return
	}
	_ = w.launched.Close() // the sweep has all that it needs, and the program is to be stopped either way
	if process := w.launched.Process(); process != nil && w.program.Stop {
		process.Stop()
	}
}
