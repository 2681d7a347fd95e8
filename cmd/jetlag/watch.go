package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"jetlag/internal/analysis"
	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/watch"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/measure/watch/launch"
	"jetlag/internal/report"
	"jetlag/internal/report/live"
	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/termtext"
)

type watchFlags struct {
	measureFlags
	watch      watch.Options
	stop, live bool
	pipeline   string
	args       []string
}

func watchCommand() *cobra.Command {
	f := &watchFlags{measureFlags: newMeasureFlags(), watch: watch.Options{DeviceTime: "off"}}
	c := &cobra.Command{
		Use:   "watch [flags] -- COMMAND [ARG...]",
		Short: "Measure the frames of your own program, unmodified",
		Long: `Run a CUDA program with its threads and child processes, cut its driver calls
into frames, and say whether their budget held and where their time went.

The program keeps its streams, terminal and signals, and runs on if jetlag dies.
The summary goes to standard error, or with --json to standard output. Without
--max-miss, jetlag exits as the program did.`,
		Example: `  jetlag watch -- python3 infer.py
  jetlag watch --period 33.3ms --budget 25ms -- ros2 launch bot all.py
  jetlag watch --frame nvtx:frame --device-time sample -- ./robot
  jetlag watch --for 8h --stop --budget 25ms --max-miss 0.1 -- ./replay.sh`,
		RunE: func(c *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("give the program to watch, as in jetlag watch --budget 25ms -- ./robot")
			} else if f.stop && f.watch.For == 0 {
				return errors.New("--stop ends the program when --for runs out: give --for")
			}
			if !c.Flags().Changed("live") {
				f.live = leavesTheScreenAlone() && live.NewDock(os.Stderr) != nil
			}
			f.watch = f.watchOptions(f.watch)
			f.args = args
			if err := cmp.Or(f.checkOut(), f.watch.Validate(), launch.Find(args)); err != nil {
				return err
			}
			return f.run()
		},
	}
	flags := c.Flags()
	flags.SortFlags = false
	flags.SetInterspersed(false) // what follows the program's name is its own
	durationFlag(flags, &f.watch.Budget, "budget", 1, "a frame that takes longer misses (default: the period)")
	durationFlag(flags, &f.watch.Period, "period", 1, "time between frames; also count the late and the missing")
	frameFlag(flags, &f.watch.Rule)
	durationFlag(flags, &f.watch.For, "for", 1, "record this long, and then wait for the program")
	flags.BoolVar(&f.stop, "stop", false, "end the program when --for runs out")
	durationFlag(flags, &f.watch.Warmup, "warmup", 0, "report each pipeline's first frames apart, for this long")
	choiceFlag(flags, &f.watch.DeviceTime, "device-time", "add the GPU's own time: off (default), sample or all")
	maxMissFlag(flags, &f.MaxMiss)
	pipelineFlag(flags, &f.pipeline)
	flags.BoolVar(&f.live, "live", false, "show the run as it goes (default: if output goes to a file)")
	flags.BoolVar(&f.link.toAgent, "agent", true, "also give the run to this board's agent, if one is running")
	f.addProfileFlags(flags)
	f.addRecordingFlags(flags)
	return c
}

func frameFlag(flags *pflag.FlagSet, rule *cut.Rule) {
	flags.Var(parsed{"RULE", func(text string) (err error) {
		*rule, err = cut.ParseRule(text)
		return err
	}}, "frame", "cut the program's frames: auto (default), nvtx:NAME, kernel:NAME or sync:N")
}

// watchOptions adds what the common flags say.
func (f *measureFlags) watchOptions(o watch.Options) watch.Options {
	f.Telemetry.Board = f.board.Board()
	o.Options = f.Options.Options
	return o
}

func (f *watchFlags) run() error {
	var watcher *watch.Watcher
	var launched *launch.Program
	var analyzer analysis.Analyzer
	var summary *analysis.Summary
	err := f.recordUnderProfile(measurement{
		prepare: func(*statusLine) (err error) {
			launched, err = launch.Prepare(f.args, f.watch.DeviceTime != "off")
			if err == nil {
				watcher = watch.New(f.watch, launched)
			}
			return err
		},
		ownSignals: true,
		run: func(_ context.Context, _ *statusLine, out recorder.Output) error {
			return cmp.Or(watcher.Record(f.Telemetry.Profile, out), launched.Close())
		},
		afterwards: func() {
			// The program's last words come before the summary.
			if f.stop && watcher != nil && launched.Process() != nil && watcher.Left() <= 0 {
				launched.Process().Stop()
			}
		},
		stamp:    analyzer.Stamp,
		add:      analyzer.Add,
		progress: liveProgress(f.live, &analyzer, true),
		show: func() (err error) {
			if summary, err = analyzer.Summary().Only(f.pipeline); err != nil {
				return err
			}
			report.Judge(summary, f.MaxMiss)
			if f.json {
				return termtext.JSON(os.Stdout, summary)
			}
			return textreport.Text(os.Stderr, summary, false)
		},
	})
	if watcher == nil || launched.Process() == nil {
		return err
	}
	// From here on, jetlag's troubles are not the program's.
	if err != nil {
		warn(err.Error())
	}
	if !launched.Process().Ended() {
		fmt.Fprintln(os.Stderr, "jetlag: recording has ended, and the program runs on")
		if f.stop {
			defer time.AfterFunc(watcher.Left(), launched.Process().Stop).Stop()
		}
	}
	switch code := launched.Process().ExitCode(); {
	case f.MaxMiss == nil:
		return exitStatus(code)
	case summary == nil:
		return exitError
	}
	return gateStatus(summary.Verdict, f.MaxMiss)
}
