package main

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"jetlag/cmd/internal/cli"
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
		Long: `Run your CUDA program or ROS 2 robot, find its frames, and say whether their
budget held and where their time went. The summary goes to standard error.

The program runs on if jetlag dies or cannot record. jetlag exits as the program
did, unless --max-miss or a budgets file sets a limit on misses.`,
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
	durationFlag(flags, &program.Watch.Budget, "budget", 1, "the time that a frame may take (default: the period)")
	durationFlag(flags, &program.Watch.Period, "period", 1, "time between frames, to count late and missing ones")
	budgetsFlag(flags, &budgetsFile)
	intFlag(flags, &pid, "pid", 1, "record the running process N (see jetlag preload)")
	frameFlag(flags, &program.Watch.Rule)
	durationFlag(flags, &program.Watch.For, "for", 1, "record this long, and then wait for the program")
	flags.BoolVar(&program.Stop, "stop", false, "end the program when --for runs out")
	durationFlag(flags, &program.Watch.Warmup, "warmup", 0,
		"leave out each pipeline's frames for this long (default: until they are steady)")
	choiceFlag(flags, &program.Watch.DeviceTime, "device-time",
		"take GPU times: end (default) of each frame; sample or all, of each call too; or off")
	maxMissFlag(flags, &program.Watch.MaxMiss)
	pipelineFlag(flags, &series)
	flags.BoolVar(&o.Live, "live", false, "show the run as it goes (default: if output goes to a file)")
	flags.BoolVar(&o.ToAgent, "agent", true, "also give the run to this board's agent, if one is running")
	recordArgsFlag(flags, &program)
	profileFlags(flags, &o.Clocks)
	recordingFlags(flags, &o, &program.Watch.Options)
	flags.StringVar(&o.JSONOut, "json-out", "", "write the summary as JSON to this `FILE`")
	cli.MarkCommon(c, "budget", "period", "budgets", "max-miss", "for", "stop", "frame", "pid", "out")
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
	}}, "frame", "what marks a frame: auto (default), auto:gpu, nvtx:NAME, kernel:NAME or sync:N")
}

func recordArgsFlag(flags *pflag.FlagSet, program *session.Program) {
	flags.BoolVar(&program.RecordArgs, "record-args", false, "record all the program's arguments, secrets too")
}
