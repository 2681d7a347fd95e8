package main

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"jetlag/internal/measure/watch"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/onboard/session"
	"jetlag/internal/report/live"
)

func watchCommand() *cobra.Command {
	o := defaultSession()
	program := session.Program{Watch: watch.Options{Options: defaultRecording(), DeviceTime: "end"}}
	var series, budgetsFile string
	var pid int
	c := &cobra.Command{
		Use:   "watch [flags] -- COMMAND [ARG...]",
		Short: "Measure the frames of your own program, unmodified",
		Long: `Run a CUDA program with its threads and child processes, cut its driver calls
into frames, and say whether their budget held and where their time went.

The program keeps its streams, terminal and signals, and runs on if jetlag dies.
If jetlag cannot record, the program runs unwatched, with a warning.
The summary goes to standard error, or with --json to standard output. Without
--max-miss, or a max_miss in the budgets file, jetlag exits as the program did.`,
		Example: `  jetlag watch -- python3 infer.py
  jetlag watch --period 33.3ms --budget 25ms -- ./robot
  jetlag watch --budgets robot.toml -- ros2 launch bot all.py
  sudo jetlag watch --pid 4711 --for 1m --budget 25ms
  jetlag watch --frame nvtx:frame --device-time sample -- ./robot
  jetlag watch --for 8h --stop --budget 25ms --max-miss 0.1 -- ./replay.sh`,
		RunE: func(c *cobra.Command, args []string) error {
			if err := checkWhatToWatch(args, pid, program); err != nil {
				return err
			}
			if !c.Flags().Changed("live") {
				o.Live = pid != 0 || live.FitsBesideProgram()
			}
			if o.JSONOut != "" {
				o.Printer.JSON = false
			}
			program.Args = args
			program.Watch.StartUpApart = !c.Flags().Changed("warmup")
			var badFile error
			program.Watch.Budgets, badFile = loadBudgets(budgetsFile)
			if badFile != nil && pid != 0 {
				return badFile
			}
			if badFile != nil {
				return session.WithoutBudgets(o, program, badFile)
			}
			if err := settleProgram(c.Flags(), o, &program); err != nil {
				return err
			}
			if pid != 0 {
				return session.WatchRunning(o, program, pid, series)
			}
			return session.Watch(o, program, series)
		},
	}
	flags := c.Flags()
	flags.SortFlags = false
	flags.SetInterspersed(false) // what follows the program's name is its own
	durationFlag(flags, &program.Watch.Budget, "budget", 1, "a frame that takes longer misses (default: the period)")
	durationFlag(flags, &program.Watch.Period, "period", 1, "time between frames; also count the late and the missing")
	budgetsFlag(flags, &budgetsFile)
	intFlag(flags, &pid, "pid", 1, "record process N, which has jetlag's preload, and start nothing")
	frameFlag(flags, &program.Watch.Rule)
	durationFlag(flags, &program.Watch.For, "for", 1, "record this long, and then wait for the program")
	flags.BoolVar(&program.Stop, "stop", false, "end the program when --for runs out")
	durationFlag(flags, &program.Watch.Warmup, "warmup", 0,
		"set each pipeline's first frames apart for this long (default: its start-up)")
	choiceFlag(flags, &program.Watch.DeviceTime, "device-time",
		"time the GPU: each frame's end (default), off, or each call too: sample or all")
	maxMissFlag(flags, &program.Watch.MaxMiss)
	pipelineFlag(flags, &series)
	flags.BoolVar(&o.Live, "live", false, "show the run as it goes (default: if output goes to a file)")
	flags.BoolVar(&o.ToAgent, "agent", true, "also give the run to this board's agent, if one is running")
	recordArgsFlag(flags, &program)
	profileFlags(flags, &o.Clocks)
	recordingFlags(flags, &o, &program.Watch.Options)
	flags.StringVar(&o.JSONOut, "json-out", "", "write the summary as JSON to this `FILE`, and not to stdout")
	return c
}

func checkWhatToWatch(args []string, pid int, program session.Program) error {
	switch {
	case len(args) == 0 && pid == 0:
		return errors.New("give the program to watch, as in jetlag watch --budget 25ms -- ./robot")
	case len(args) > 0 && pid != 0:
		return errors.New("give either a program to start, or --pid")
	case program.Stop && pid != 0:
		return errors.New("jetlag ends no program that it has not started: leave out --stop")
	case program.Stop && program.Watch.For == 0:
		return errors.New("--stop ends the program when --for runs out: give --for")
	}
	return nil
}

func frameFlag(flags *pflag.FlagSet, rule *cut.Rule) {
	flags.Var(parsed{"RULE", func(text string) (err error) {
		*rule, err = cut.ParseRule(text)
		return err
	}}, "frame", "cut the program's frames: auto (default), nvtx:NAME, kernel:NAME or sync:N")
}

func recordArgsFlag(flags *pflag.FlagSet, program *session.Program) {
	flags.BoolVar(&program.RecordArgs, "record-args", false, "record all the program's arguments, secrets too")
}
