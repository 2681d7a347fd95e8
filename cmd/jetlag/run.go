package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/report"
	"jetlag/internal/runner"
	"jetlag/pipeline"
	"jetlag/pipeline/events"
)

// runFlags is the command line of run.
type runFlags struct {
	runner.Options
	scene      pipeline.SceneConfig
	burstEvery time.Duration
	events     string
	recording  events.Options
	out        string
	force      bool
	json       bool
}

func runCommand() *cobra.Command {
	f := &runFlags{scene: pipeline.SceneConfig{Seed: 1}, burstEvery: time.Second, Options: runner.Options{
		Pipeline:   pipeline.Config{Period: time.Millisecond, Warmup: 200 * time.Millisecond},
		Resolution: 100 * time.Nanosecond, HangTimeout: 5 * time.Second, Version: version(),
	}}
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
  sudo jetlag run --pace hybrid --cpu 3 --priority 50`,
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
	f.addInputFlags(c.Flags())
	f.addLoopFlags(c.Flags())
	f.addOutputFlags(c.Flags())
	return c
}

// toInt saturates where int has 32 bits, so that a range check still refuses the number.
func toInt(n int64) int { return int(min(n, math.MaxInt)) }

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
	durationFlag(flags, &p.Warmup, "warmup", 0, "run this long first, reported apart (default 200ms)")

	choiceFlag(flags, &p.Backend, "backend", "cuda or cpu (default: cuda if a driver is installed)")
	choiceFlag(flags, &p.Work, "work", "flow (default), or surface alone")
	choiceFlag(flags, &p.Strategy.Memory, "memory", "pinned (default) or pageable")
	choiceFlag(flags, &p.Strategy.Submit, "submit", "stream (default)")
	choiceFlag(flags, &p.Strategy.Wait, "wait", "wait for the stream (default), the device or an event")
	choiceFlag(flags, &p.Strategy.Sched, "sched", "while waiting for the GPU: spin (default), yield or block")

	choiceFlag(flags, &p.Pace, "pace", "between frames: sleep (default), busy or hybrid")
	numberFlag(flags, "cpu", 0, "pin the loop to core N", func(n int64) { p.Thread.CPU = new(toInt(n)) })
	numberFlag(flags, "priority", 0, "real-time priority 1 to 99; 0 (default) is normal", func(n int64) { p.Thread.Priority = toInt(n) })
	flags.BoolVar(&p.Thread.LockMemory, "lock-memory", false, "keep the loop out of swap (default with --priority)")
	durationFlag(flags, &f.HangTimeout, "hang-timeout", 1, "give the GPU up if a frame takes this long (default 5s)")
}

func (f *runFlags) addOutputFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&f.VerifyAll, "verify", false, "check every frame against the CPU, not one in 17")
	choiceFlag(flags, &f.Pipeline.DeviceTime, "device-time", "stamp frames on the GPU: sample (default), all or off")
	durationFlag(flags, &f.Resolution, "resolution", 1, "the unit of stored times (default 100ns)")
	maxMissFlag(flags, &f.MaxMiss)
	flags.StringVar(&f.out, "out", "", "the run `FILE` (default run-DATE-TIME.jetlag)")
	flags.BoolVar(&f.force, "force", false, "overwrite the run file if it exists")
	flags.BoolVar(&f.json, "json", false, "print the summary as JSON")
}

// check refuses flags that would have no effect, and fills in defaults that depend on others.
func (f *runFlags) check(flags *pflag.FlagSet) error {
	first := func(names ...string) string {
		for _, name := range names {
			if flags.Changed(name) {
				return name
			}
		}
		return ""
	}
	sceneFlag, recordingFlag := first("rate", "seed", "burst", "burst-every"), first("size", "columns", "time-unit")
	switch {
	case flags.Changed("events") && f.events == "":
		return errors.New("--events is empty: give it a file")
	case f.Frames > 0 && f.For > 0:
		return errors.New("give --frames or --for, not both")
	case f.events != "" && sceneFlag != "":
		return fmt.Errorf("--%s shapes the built-in scene, so it does not go with --events", sceneFlag)
	case f.events == "" && recordingFlag != "":
		return fmt.Errorf("--%s describes a recording: give one with --events", recordingFlag)
	case flags.Changed("burst-every") && f.scene.Burst == 0:
		return errors.New("--burst-every needs --burst")
	case sameFile(f.events, f.out):
		return errors.New("--out names the recording itself: give another file")
	}
	if !flags.Changed("lock-memory") {
		f.Pipeline.Thread.LockMemory = f.Pipeline.Thread.Priority > 0
	}
	if err := f.Validate(); err != nil {
		return err
	}
	f.scene.BurstEvery = toInt(int64(f.burstEvery / f.Window()))
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func (f *runFlags) run() error {
	file, err := record.NewFile(f.out, f.force)
	if err != nil {
		return err
	}
	status := newStatusLine()
	if f.events == "" {
		f.Input, err = runner.SceneInput(f.scene)
	} else {
		status.show("reading the recording")
		f.Input, err = runner.RecordingInput(f.events, f.recording, f.Window())
	}
	if status.clear(); err != nil {
		return err
	}

	// The summary is made of the batches that reached the file, so report will say the same.
	var analyzer analysis.Analyzer
	err = runner.Run(untilSignal(), f.Options, func(b *record.Batch) error {
		if err := file.Write(b); err != nil {
			return err
		}
		if analyzer.Add(b); b.Kind == record.KindManifest {
			warn(b.Manifest.Notes...)
		}
		if status.enabled {
			status.show(report.Progress(analyzer.Summary()))
		}
		return nil
	})
	status.clear()
	err = cmp.Or(err, file.Close())
	summary := analyzer.Summary()
	if summary.Manifest == nil {
		return err
	}
	judge(summary, f.MaxMiss)
	return cmp.Or(err, f.show(summary, file.Path()), gateStatus(summary, f.MaxMiss))
}

func (f *runFlags) show(s *analysis.Summary, path string) error {
	defer fmt.Fprintln(os.Stderr, "run file:", report.Printable(path))
	if f.json {
		return report.JSON(os.Stdout, s)
	}
	return report.Text(os.Stdout, s, false)
}

// untilSignal returns a context that Ctrl-C, kill or a lost terminal ends.
// Further signals are absorbed: the run's end is bounded, and leaves a whole file.
func untilSignal() context.Context {
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, _ := signal.NotifyContext(context.Background(), signals...)
	return ctx
}
