package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"jetlag/cmd/internal/cli"
	"jetlag/internal/onboard/session"
	"jetlag/pipeline/events"
)

// builtinOnly lists the flags that mean nothing for a program.
var builtinOnly = []string{
	"events", "format", "size", "columns", "time-unit",
	"rate", "seed", "burst", "burst-every", "frames", "memory", "submit",
	"wait", "streams", "sched", "pace", "verify", "backend", "work", "cpu", "priority", "lock-memory", "hang-timeout",
}

// usageInASweep describes the flags that mean something else here than they do to run.
var usageInASweep = map[string]string{
	"period":    "time between frames (built-in pipeline: 1ms by default)",
	"max-miss":  "the share of frames that may miss (default 0.1); if given, exit 0 pass, 1 fail, 3 inconclusive",
	"for":       "the length of a round (default: from the frame rate and the limit)",
	"frames":    "the length of a round, in frames",
	"events":    "play this event-camera `FILE` in each round",
	"gpu":       "the GPU's clocks to try: all, or a list like 612MHz,852MHz",
	"emc":       "the memory's clocks to try: all, or a list",
	"cpu-clock": "the CPU's clocks to try: all, or a list",
}

// sweepFlags is the command line of sweep. The flags that both workloads take are parsed into the built-in one.
type sweepFlags struct {
	*runFlags
	plan    session.SweepPlan
	program session.Program
	budgets string // the file
}

func sweepCommand() *cobra.Command {
	f := &sweepFlags{runFlags: newRunFlags(), plan: session.SweepPlan{Rounds: 5}}
	f.Loop.Pipeline.Warmup = time.Second
	f.Loop.NoEvidence = true
	c := &cobra.Command{
		Use:   "sweep [flags] [-- COMMAND [ARG...]]",
		Short: "Find the cheapest clocks that hold the budget",
		Long: `Find the clocks that hold the budget at the least power, for your program or the
built-in pipeline. Holding means that at most 0.1% of frames miss, unless you
give --max-miss. The clocks are restored at the end, even after kill -9.

It searches the GPU's and the CPU's clocks, and with --emc all the memory's too.
If you name profiles or frequencies, it measures just those. A program needs
--budget, --period or --budgets.`,
		Example: `  sudo jetlag sweep --budget 20ms --emc all --save cheapest.toml -- ./infer
  sudo jetlag sweep --budget 500us
  sudo jetlag sweep --profiles current,no-idle,max --work empty
  sudo jetlag sweep --gpu all --emc 2133,3199
  jetlag sweep --dry-run`,
		RunE: func(c *cobra.Command, args []string) error {
			if len(args) == 0 {
				return f.sweepBuiltin(c.Flags())
			}
			return f.sweepProgram(c.Flags(), args)
		},
	}
	flags := c.Flags()
	flags.SortFlags = false
	flags.SetInterspersed(false)
	listFlag(flags, &f.session.Clocks.Grid.Profiles, "profiles", "LIST",
		"measure these: names from jetlag clocks list, or TOML files")
	clockFlags(flags, &f.session.Clocks, "LIST")
	intFlag(flags, &f.plan.Rounds, "rounds", 1, "rounds to judge a profile by, up to 100 (default 5)")
	durationFlag(flags, &f.Loop.Pipeline.Warmup, "settle", 0,
		"run this long before each round is measured (default 1s)")
	flags.StringVar(&f.plan.Save, "save", "", "write the cheapest clocks to this profile `FILE`")
	budgetsFlag(flags, &f.budgets)
	frameFlag(flags, &f.program.Watch.Rule)
	flags.BoolVar(&f.program.Stop, "stop", true, "end the program after the sweep")
	recordArgsFlag(flags, &f.program)
	f.addPipelineFlags(flags)
	for name, usage := range usageInASweep {
		flags.Lookup(name).Usage = usage
	}
	cli.MarkCommon(c, "budget", "period", "budgets", "max-miss", "frame", "profiles", "emc", "save", "dry-run")
	return c
}

func (f *sweepFlags) sweepBuiltin(flags *pflag.FlagSet) error {
	if name := firstGiven(flags, "budgets", "frame", "stop", "record-args"); name != "" {
		return fmt.Errorf("--%s is for a program: give one after --", name)
	}
	if events.IsStream(f.Events) {
		return errors.New("a sweep plays the same events in each round, and a pipe can be read only once: " +
			"save them to a file first")
	}
	if err := f.settle(flags); err != nil {
		return err
	}
	if err := f.checkPlan(); err != nil {
		return err
	}
	return session.Sweep(f.session, f.plan, f.Builtin)
}

func (f *sweepFlags) sweepProgram(flags *pflag.FlagSet, args []string) error {
	if flags.ArgsLenAtDash() != 0 {
		return fmt.Errorf("unexpected %q: profiles go in --profiles, with commas, and a program after --", args[0])
	}
	if name := firstGiven(flags, builtinOnly...); name != "" {
		return fmt.Errorf("--%s is for the built-in pipeline, so it does not go with a program", name)
	}
	if firstGiven(flags, "budget", "period", "budgets") == "" {
		return errors.New("a sweep needs the program's budget: give --budget or --period, or --budgets")
	}
	budgets, err := loadBudgets(f.budgets)
	if err != nil {
		return err
	}
	f.program.Args = args
	w := &f.program.Watch
	w.Options = f.Loop.Options
	w.Budget = f.Loop.Budget
	w.Budgets = budgets
	w.For = f.Loop.For
	w.Warmup = f.Loop.Pipeline.Warmup
	w.StartUpApart = true
	w.DeviceTime = cmp.Or(string(f.Loop.Pipeline.DeviceTime), "end")
	if flags.Changed("period") {
		w.Period = f.Loop.Pipeline.Period
	}
	if err := settleProgram(flags, f.session, &f.program); err != nil {
		return err
	}
	if err := f.checkPlan(); err != nil {
		return err
	}
	return session.SweepProgram(f.session, f.plan, f.program)
}

func (f *sweepFlags) checkPlan() error {
	if f.plan.Rounds > 100 {
		return fmt.Errorf("rounds %d: give 1 to 100", f.plan.Rounds)
	}
	if f.Loop.Pipeline.Period == 0 {
		return errors.New("a sweep needs the real frame rate, since clocks and power follow the load: " +
			"give a --period above 0")
	}
	return f.plan.CheckSave(f.session)
}
