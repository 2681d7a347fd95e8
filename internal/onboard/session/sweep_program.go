package session

import (
	"jetlag/internal/measure/sweep"
	"jetlag/internal/measure/watch"
	"jetlag/internal/measure/watch/launch"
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
	if w.dryRun {
		return nil
	}
	if w.launched, err = w.program.prepare(); err != nil {
		return err
	}
	o.Workload = watch.New(w.program.Watch, w.launched).Round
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
