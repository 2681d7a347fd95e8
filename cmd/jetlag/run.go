package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"jetlag/cmd/internal/cli"
	"jetlag/internal/measure/run/results"
	"jetlag/internal/onboard/session"
	"jetlag/internal/sys/files"
	"jetlag/pipeline"
	"jetlag/pipeline/events"
)

// runFlags is the command line of run, most of which a sweep shares.
type runFlags struct {
	session.Builtin
	session    session.Options
	burstEvery time.Duration
}

func newRunFlags() *runFlags {
	return &runFlags{
		Builtin:    session.Builtin{Loop: defaultLoop(), Scene: pipeline.SceneConfig{Seed: 1}},
		session:    defaultSession(),
		burstEvery: time.Second,
	}
}

func runCommand() *cobra.Command {
	f := newRunFlags()
	f.Loop.Pipeline.Warmup = 200 * time.Millisecond
	c := &cobra.Command{
		Use:   "run",
		Short: "Measure the built-in event-camera pipeline",
		Long: `Run jetlag's own event-camera pipeline, and say whether its budget held. To
measure your own program, use jetlag watch.

Each frame copies its events to the GPU, fits optical flow and copies the result
back. The events come from a built-in scene, or with --events from a recording
or a live camera.`,
		Example: `  jetlag run
  jetlag run --events recording.raw --verify
  camera | jetlag run --events - --results - | planner
  jetlag run --rate 10000 --for 1m --budget 500us --max-miss 0.1
  sudo jetlag run --pace hybrid --cpu 3 --priority 50
  sudo jetlag run --profile max`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("run takes no argument: to play a recording, give --events %s", args[0])
			}
			return nil
		},
		RunE: func(c *cobra.Command, _ []string) error {
			if err := f.settleResults(c.Flags()); err != nil {
				return err
			}
			if err := f.settle(c.Flags()); err != nil {
				return err
			}
			return session.Run(f.session, f.Builtin)
		},
	}
	c.Flags().SortFlags = false
	f.addPipelineFlags(c.Flags())
	durationFlag(c.Flags(), &f.Loop.Pipeline.Warmup, "warmup", 0, "run this long before frames count (default 200ms)")
	c.Flags().BoolVar(&f.session.Live, "live", true, "on a terminal, show the run as it goes")
	f.addSourceFlag(c.Flags())
	c.Flags().StringVar(&f.Loop.Results.Path, "results", "", "write each frame's flow vectors to this `FILE`, or to -")
	choiceFlag(c.Flags(), &f.Loop.Results.Format, "results-format",
		"msgpack or csv (default: csv for a terminal or a *.csv)")
	profileFlags(c.Flags(), &f.session.Clocks)
	cli.MarkCommon(c, "budget", "period", "for", "events", "max-miss", "out", "json")
	return c
}

// addPipelineFlags adds what run and sweep share.
func (f *runFlags) addPipelineFlags(flags *pflag.FlagSet) {
	f.addInputFlags(flags)
	f.addLoopFlags(flags)
	f.addCheckFlags(flags)
	workerFlags(flags, &f.Loop)
	recordingFlags(flags, &f.session, &f.Loop.Options)
}

func (f *runFlags) addInputFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.Events, "events", "", "take events from this `FILE`, a pipe, or - for stdin")
	eventFileFlags(flags, &f.Recording)
	numberFlag(flags, "rate", 0, "exactly N events a frame from the scene, up to 131072",
		func(n int64) { f.Scene.Rate = new(toInt(n)) })
	numberFlag(flags, "seed", 0, "the scene's direction and noise (default 1)",
		func(n int64) { f.Scene.Seed = uint64(n) })
	intFlag(flags, &f.Scene.Burst, "burst", 1, "add bursts of five frames with N events each")
	durationFlag(flags, &f.burstEvery, "burst-every", 1, "time between bursts (default 1s)")
}

func (f *runFlags) addSourceFlag(flags *pflag.FlagSet) {
	choiceFlag(flags, &f.Source, "source", "what a pipe carries: live, recorded or auto (default)")
}

func (f *runFlags) addLoopFlags(flags *pflag.FlagSet) {
	p := &f.Loop.Pipeline
	numberFlag(flags, "frames", 1, "run N frames (default: the recording once, or 3000)",
		func(n int64) { f.Loop.Frames = n })
	durationFlag(flags, &f.Loop.For, "for", 1, "run this long")
	durationFlag(flags, &p.Period, "period", 0, "time between frames; 0 is back to back (default 1ms)")
	durationFlag(flags, &f.Loop.Budget, "budget", 1, "the time that a frame may take (default: the period)")

	choiceFlag(flags, &p.Strategy.Memory, "memory", "host memory: pinned (default), pageable or mapped")
	choiceFlag(flags, &p.Strategy.Submit, "submit", "how to launch: stream (default), graph or resident")
	choiceFlag(flags, &p.Strategy.Wait, "wait", "wait for the stream (default), device, event or flag")
	intFlag(flags, &p.Strategy.Streams, "streams", 1, "cut each frame into N slices on their own streams")
	choiceFlag(flags, &p.Strategy.Sched, "sched", "while waiting for the GPU: spin (default), yield or block")
	choiceFlag(flags, &p.Pace, "pace", "between frames: sleep (default), busy or hybrid")
}

func (f *runFlags) addCheckFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&f.Loop.VerifyAll, "verify", false, "check every frame against the CPU, not one in 17")
	choiceFlag(flags, &f.Loop.Pipeline.DeviceTime, "device-time",
		"take GPU times of frames: sample (default), all or off")
	maxMissFlag(flags, &f.Loop.MaxMiss)
}

// checkConflicts refuses flags that contradict each other, or would have no effect.
func (f *runFlags) checkConflicts(flags *pflag.FlagSet) error {
	sceneFlag := firstGiven(flags, "rate", "seed", "burst", "burst-every")
	recordingFlag := firstGiven(flags, "format", "size", "columns", "time-unit", "source")
	workFlag := cmp.Or(sceneFlag, firstGiven(flags, "events", "verify"))
	switch {
	case flags.Changed("events") && f.Events == "":
		return errors.New("--events is empty: give it a file")
	case f.Loop.Frames > 0 && f.Loop.For > 0:
		return errors.New("give --frames or --for, not both")
	case f.Events != "" && sceneFlag != "":
		return fmt.Errorf("--%s shapes the built-in scene, so it does not go with --events", sceneFlag)
	case f.Events == "" && recordingFlag != "":
		return fmt.Errorf("--%s describes a recording: give one with --events", recordingFlag)
	case f.Loop.Pipeline.Work == pipeline.Empty && workFlag != "":
		return fmt.Errorf("--work empty takes no events and has no result: leave out --%s", workFlag)
	case flags.Changed("burst-every") && f.Scene.Burst == 0:
		return errors.New("--burst-every needs --burst")
	case files.Same(f.Events, f.session.Out) || f.Events == events.Stdin && isStdinFile(f.session.Out):
		return errors.New("--out names the recording itself: give another file")
	}
	return nil
}

// settleResults is like settle, for where the results go.
func (f *runFlags) settleResults(flags *pflag.FlagSet) error {
	path := f.Loop.Results.Path
	f.Loop.Results.Overwrite = f.session.Force
	names := func(other string) bool {
		isSame := other != "" && filepath.Clean(path) == filepath.Clean(other) || files.Same(path, other)
		return isSame && path != os.DevNull && path != results.Stdout
	}
	switch work := f.Loop.Pipeline.Work; {
	case flags.Changed("results") && path == "":
		return errors.New("--results is empty: give it a file, or - for standard output")
	case path == "" && flags.Changed("results-format"):
		return errors.New("--results-format needs --results")
	case path == "":
		return nil
	case work == pipeline.Surface || work == pipeline.Empty:
		return fmt.Errorf("--work %s makes no flow vectors: leave out --results", work)
	case names(f.Events) || f.Events == events.Stdin && isStdinFile(path):
		return errors.New("--results names the input itself: give another file")
	case names(f.session.Out):
		return errors.New("--results names the run file: give it another")
	}
	return nil
}

// settle fills in the options that depend on other flags, and checks the result.
func (f *runFlags) settle(flags *pflag.FlagSet) error {
	if err := f.checkConflicts(flags); err != nil {
		return err
	}
	if err := f.Source.Validate(); err != nil {
		return err
	}
	if info, err := os.Stat(f.Events); err == nil && info.Mode().IsRegular() && f.Events != events.Stdin {
		warnOfIgnored(flags, f.session.Printer, "on a file", "source")
	}
	if f.Loop.Pipeline.Backend == pipeline.CPU {
		warnOfIgnored(flags, f.session.Printer, "on the cpu back end",
			"memory", "submit", "wait", "sched", "streams", "device-time")
	}
	if err := settleLoop(flags, f.session, &f.Loop); err != nil {
		return err
	}
	if f.Loop.Pipeline.Work == pipeline.Empty {
		f.Scene.Rate = new(0)
	}
	f.Scene.BurstEvery = toInt(int64(f.burstEvery / f.Loop.Window()))
	return nil
}

// isStdinFile reports whether standard input is redirected from this file.
func isStdinFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&os.ModeDevice == 0 && files.Same(path, "/dev/stdin")
}
