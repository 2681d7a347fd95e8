package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"jetlag/internal/analysis/sweepstats"
	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/run"
	"jetlag/internal/measure/sweep"
	"jetlag/internal/measure/watch"
	"jetlag/internal/measure/watch/launch"
	"jetlag/internal/record"
	"jetlag/internal/report"
	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/clockgrid"
	"jetlag/internal/sys/mono"
	"jetlag/internal/sys/termtext"
	"jetlag/profiles"
)

type sweepFlags struct {
	*runFlags
	rounds int
	save   string

	// These are for a sweep over a program.
	args  []string
	watch watch.Options
	stop  bool
}

func sweepCommand() *cobra.Command {
	f := &sweepFlags{runFlags: newRunFlags(), rounds: 5}
	f.Pipeline.Warmup = time.Second
	f.NoEvidence = true
	c := &cobra.Command{
		Use:   "sweep [flags] [-- COMMAND [ARG...]]",
		Short: "Find the cheapest clocks that hold the budget",
		Long: `Run the pipeline under each of several clock profiles, in shuffled rounds, and
name the one that holds the budget at the least power. Holding means at most
0.1% of frames missed, or --max-miss. The clocks are restored at the end, also
after Ctrl-C, a lost connection or kill -9.

With no list, it tries the board as it is, up to six GPU clocks, and max.
With a command, it starts that once and changes the clocks beneath it, measuring
its frames as jetlag watch does. It needs --budget or --period.`,
		Example: `  sudo jetlag sweep --budget 500us
  sudo jetlag sweep --profiles current,no-idle,max --work empty
  sudo jetlag sweep --gpu all --emc 2133,3199 --save cheapest.toml
  sudo jetlag sweep --budget 20ms --for 30s -- ./infer
  jetlag sweep --gpu all --dry-run`,
		RunE: func(c *cobra.Command, args []string) error {
			if err := cmp.Or(f.checkWorkload(c.Flags(), args), f.checkSweep()); err != nil {
				return err
			}
			return f.sweep()
		},
	}
	flags := c.Flags()
	flags.SortFlags = false
	flags.SetInterspersed(false)
	listFlag(flags, &f.board.grid.Profiles, "profiles", "LIST", "names from jetlag clocks list, or TOML files")
	f.board.addClockFlags(flags, "LIST", "all, or frequencies like 612MHz,852MHz")
	numberFlag(flags, "rounds", 1, "rounds for each profile, up to 100 (default 5)", func(n int64) { f.rounds = toInt(n) })
	durationFlag(flags, &f.Pipeline.Warmup, "settle", 0, "run this long before each round is measured (default 1s)")
	flags.StringVar(&f.save, "save", "", "write the pick to this profile `FILE`")
	frameFlag(flags, &f.watch.Rule)
	flags.BoolVar(&f.stop, "stop", true, "end the program after the sweep")
	f.addPipelineFlags(flags)
	return c
}

// programRound is how long a program's round is measured, unless --for says otherwise.
const programRound = 10 * time.Second

// checkWorkload refuses the flags of the one workload with the other.
func (f *sweepFlags) checkWorkload(flags *pflag.FlagSet, args []string) error {
	if len(args) == 0 {
		if name := firstGiven(flags, "frame", "stop"); name != "" {
			return fmt.Errorf("--%s is for a program: give one after --", name)
		}
		return f.check(flags)
	}
	name := firstGiven(flags, "events", "size", "columns", "time-unit", "rate", "seed", "burst", "burst-every", "frames", "memory", "submit",
		"wait", "streams", "sched", "pace", "verify", "backend", "work", "cpu", "priority", "lock-memory", "hang-timeout")
	switch {
	case flags.ArgsLenAtDash() != 0:
		return fmt.Errorf("unexpected %q: profiles go in --profiles, with commas, and a program after --", args[0])
	case name != "":
		return fmt.Errorf("--%s is for the built-in pipeline, so it does not go with a program", name)
	case firstGiven(flags, "budget", "period") == "":
		return errors.New("a sweep needs the program's budget: give --budget or --period")
	case flags.Changed("period"):
		f.watch.Period = f.Pipeline.Period
	}
	f.watch.Budget = f.Budget
	f.watch.For = cmp.Or(f.For, programRound)
	f.watch.Warmup = f.Pipeline.Warmup
	f.watch.DeviceTime = cmp.Or(string(f.Pipeline.DeviceTime), "off")
	f.watch = f.watchOptions(f.watch)
	f.args = args
	return cmp.Or(f.checkOut(), f.watch.Validate(), launch.Find(args))
}

func (f *sweepFlags) checkSweep() error {
	_, err := os.Lstat(f.save)
	switch {
	case f.rounds > 100:
		return fmt.Errorf("rounds %d: give 1 to 100", f.rounds)
	case f.Pipeline.Period == 0:
		return errors.New("a sweep needs the real frame rate, since clocks and power follow the load: give a --period above 0")
	case f.save != "" && f.save == f.out:
		return errors.New("--save and --out name one file: give two")
	case f.save != "" && !f.force && !errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s exists: give another --save, or --force to overwrite it", f.save)
	}
	return nil
}

func (f *sweepFlags) sweep() (err error) {
	o := sweep.Options{Rounds: f.rounds, Settle: f.Pipeline.Warmup, Telemetry: f.Telemetry, Workload: f.round}
	if f.board.grid.IsEmpty() {
		o.Profiles, err = clockgrid.Default(f.board.Controller)
	} else {
		o.Profiles, err = f.board.grid.Expand(f.board.Controller)
	}
	if err != nil {
		return err
	}
	var launched *launch.Program
	prepare := func(status *statusLine) (err error) {
		if f.args == nil {
			err = f.readInput(status)
			o.Length, o.Progress, f.Origin = f.Length(), status.show, mono.Now()
		} else if f.board.dryRun {
			o.Length = f.watch.For
		} else if launched, err = launch.Prepare(f.args, f.watch.DeviceTime != "off"); err == nil {
			// The program shares the terminal, so no line can be rewritten.
			o.Length = f.watch.For
			o.Progress = status.mention
			o.Workload = watch.New(f.watch, launched).Round
		}
		if err == nil {
			status.say(fmt.Sprintf("the sweep takes about %v (profiles: %d, rounds for each: %d)", o.Estimate().Round(time.Second), len(o.Profiles), o.Rounds))
		}
		return err
	}
	if f.board.dryRun {
		status := newStatusLine()
		err := prepare(status)
		status.close()
		if err != nil {
			return err
		}
		return f.board.showWrites(f.json, o.Profiles...)
	}

	var analyzer sweepstats.Analyzer
	var summary *sweepstats.Summary
	err = f.record(measurement{
		prepare: prepare,
		run: func(ctx context.Context, status *statusLine, out recorder.Output) error {
			return f.board.inSession(status.warn, func(session *profiles.Session) error { return sweep.Run(ctx, session, o, out) })
		},
		afterwards: func() {
			if launched != nil && launched.Close() == nil && launched.Process() != nil && f.stop {
				launched.Process().Stop()
			}
		},
		add: analyzer.Add,
		show: func() error {
			summary = report.Sweep(&analyzer, f.MaxMiss)
			return printEither(f.json, summary, func(w io.Writer) error { return textreport.SweepText(w, summary, false) })
		},
	})
	if err != nil {
		return err
	}
	return cmp.Or(f.savePick(summary), gateStatus(summary.Verdict, f.MaxMiss))
}

func (f *sweepFlags) round(ctx context.Context, profile *record.Profile, out recorder.Output) error {
	o := f.Options
	o.Telemetry.Profile = profile
	return run.Run(ctx, o, out)
}

func (f *sweepFlags) savePick(s *sweepstats.Summary) error {
	switch {
	case f.save == "":
		return nil
	case s.Pick == nil || s.Interrupted:
		warn(f.save + " was not written, because the sweep did not settle on a profile")
		return nil
	}
	if err := os.WriteFile(f.save, []byte(s.Pick.TOML), 0o644); err != nil {
		return fmt.Errorf("saving the pick: %w; jetlag report --json has it under pick.toml", err)
	}
	fmt.Fprintln(os.Stderr, "profile:", termtext.Printable(f.save))
	return nil
}
