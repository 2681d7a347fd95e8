package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"jetlag/internal/analysis"
	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/run"
	"jetlag/internal/report"
	"jetlag/internal/report/textreport"
	"jetlag/pipeline"
	"jetlag/pipeline/events"
)

// runFlags is the command line of run.
type runFlags struct {
	measureFlags
	scene      pipeline.SceneConfig
	burstEvery time.Duration
	events     string
	recording  events.Options
	live       bool
}

func newRunFlags() *runFlags {
	return &runFlags{measureFlags: newMeasureFlags(), scene: pipeline.SceneConfig{Seed: 1}, burstEvery: time.Second}
}

func runCommand() *cobra.Command {
	f := newRunFlags()
	f.Pipeline.Warmup = 200 * time.Millisecond
	c := &cobra.Command{
		Use:   "run",
		Short: "Run the event pipeline, and say whether its budget held",
		Long: `Run the event pipeline, say whether its budget held, and keep every sample in
a run file. Each frame copies its events to the GPU, updates a time surface,
fits optical flow, copies a short list back and synchronizes. Without --events,
the input is a built-in scene of moving edges.`,
		Example: `  jetlag run
  jetlag run --events recording.raw --verify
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
			if err := f.check(c.Flags()); err != nil {
				return err
			}
			return f.run()
		},
	}
	c.Flags().SortFlags = false
	f.addPipelineFlags(c.Flags())
	durationFlag(c.Flags(), &f.Pipeline.Warmup, "warmup", 0, "run this long first, reported apart (default 200ms)")
	c.Flags().BoolVar(&f.live, "live", true, "on a terminal, show the run as it goes")
	f.addProfileFlags(c.Flags())
	return c
}

// addPipelineFlags adds what run and sweep share.
func (f *runFlags) addPipelineFlags(flags *pflag.FlagSet) {
	f.addInputFlags(flags)
	f.addLoopFlags(flags)
	f.addCheckFlags(flags)
	f.addFlags(flags)
}

func (f *runFlags) addInputFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.events, "events", "", "play this event-camera `FILE`")
	recordingFlags(flags, &f.recording)
	numberFlag(flags, "rate", 0, "exactly N events a frame from the scene, up to 131072", func(n int64) { f.scene.Rate = new(toInt(n)) })
	numberFlag(flags, "seed", 0, "the scene's direction and noise (default 1)", func(n int64) { f.scene.Seed = uint64(n) })
	numberFlag(flags, "burst", 1, "add bursts of five frames with N events each", func(n int64) { f.scene.Burst = toInt(n) })
	durationFlag(flags, &f.burstEvery, "burst-every", 1, "one burst in each such span (default 1s)")
}

func (f *runFlags) addLoopFlags(flags *pflag.FlagSet) {
	p := &f.Pipeline
	numberFlag(flags, "frames", 1, "serve N frames (default: the recording once, or 3000)", func(n int64) { f.Frames = n })
	durationFlag(flags, &f.For, "for", 1, "run this long; frames left unserved are misses")
	durationFlag(flags, &p.Period, "period", 0, "time between frames; 0 is back to back (default 1ms)")
	durationFlag(flags, &f.Budget, "budget", 1, "a frame that ends later than this misses (default: the period)")

	choiceFlag(flags, &p.Strategy.Memory, "memory", "pinned (default), pageable or mapped")
	choiceFlag(flags, &p.Strategy.Submit, "submit", "stream (default), graph, or a resident kernel")
	choiceFlag(flags, &p.Strategy.Wait, "wait", "wait for the stream (default), device, event or flag")
	numberFlag(flags, "streams", 1, "cut each frame into N slices on their own streams", func(n int64) { p.Strategy.Streams = toInt(n) })
	choiceFlag(flags, &p.Strategy.Sched, "sched", "while waiting for the GPU: spin (default), yield or block")
	choiceFlag(flags, &p.Pace, "pace", "between frames: sleep (default), busy or hybrid")
}

func (f *runFlags) addCheckFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&f.VerifyAll, "verify", false, "check every frame against the CPU, not one in 17")
	choiceFlag(flags, &f.Pipeline.DeviceTime, "device-time", "stamp frames on the GPU: sample (default), all or off")
	maxMissFlag(flags, &f.MaxMiss)
}

// check refuses flags that would have no effect, and fills in defaults that depend on others.
func (f *runFlags) check(flags *pflag.FlagSet) error {
	first := func(names ...string) string { return firstGiven(flags, names...) }
	sceneFlag := first("rate", "seed", "burst", "burst-every")
	recordingFlag := first("size", "columns", "time-unit")
	switch {
	case flags.Changed("events") && f.events == "":
		return errors.New("--events is empty: give it a file")
	case f.Frames > 0 && f.For > 0:
		return errors.New("give --frames or --for, not both")
	case f.events != "" && sceneFlag != "":
		return fmt.Errorf("--%s shapes the built-in scene, so it does not go with --events", sceneFlag)
	case f.events == "" && recordingFlag != "":
		return fmt.Errorf("--%s describes a recording: give one with --events", recordingFlag)
	case f.Pipeline.Work == pipeline.Empty && first("events", "verify")+sceneFlag != "":
		return fmt.Errorf("--work empty takes no events and has no result: leave out --%s", cmp.Or(sceneFlag, first("events", "verify")))
	case flags.Changed("burst-every") && f.scene.Burst == 0:
		return errors.New("--burst-every needs --burst")
	case sameFile(f.events, f.out):
		return errors.New("--out names the recording itself: give another file")
	}
	if name := first("memory", "submit", "wait", "sched", "streams", "device-time"); name != "" && f.Pipeline.Backend == pipeline.CPU {
		warn("--" + name + " has no effect on the cpu back end")
	}
	if err := f.settle(flags); err != nil {
		return err
	}
	if f.Pipeline.Work == pipeline.Empty {
		f.scene.Rate = new(0)
	}
	f.scene.BurstEvery = toInt(int64(f.burstEvery / f.Window()))
	return nil
}

func (f *runFlags) readInput(status *statusLine) (err error) {
	if f.events == "" {
		f.Input, err = run.SceneInput(f.scene)
		return err
	}
	status.show("reading the recording")
	f.Input, err = run.RecordingInput(f.events, f.recording, f.Window())
	return err
}

func (f *runFlags) run() error {
	var analyzer analysis.Analyzer
	var summary *analysis.Summary
	err := f.recordUnderProfile(measurement{
		prepare: f.readInput,
		run: func(ctx context.Context, _ *statusLine, out recorder.Output) error {
			return run.Run(ctx, f.Options, out)
		},
		stamp:    analyzer.Stamp,
		add:      analyzer.Add,
		progress: liveProgress(f.live, &analyzer, false),
		show: func() error {
			summary = analyzer.Summary()
			report.Judge(summary, f.MaxMiss)
			return printEither(f.json, summary, func(w io.Writer) error { return textreport.Text(w, summary, false) })
		},
	})
	if err != nil {
		return err
	}
	return gateStatus(summary.Verdict, f.MaxMiss)
}
