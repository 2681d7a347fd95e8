// Package run conducts a run from outside the timed loop: it starts the worker, feeds it
// events, checks its results, and turns its samples into batches.
package run

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/run/results"
	"jetlag/internal/measure/run/worker"
	"jetlag/pipeline"
	"jetlag/pipeline/events"
)

// sceneFrames is the length of a run of the scene. It is the fewest frames that can pass a
// limit of 0.1% misses.
const sceneFrames = 3000

// Options says what to run.
type Options struct {
	recorder.Options
	Pipeline pipeline.Config // its sensor is taken from the input
	Input    Input
	// At most one of Frames and For is set. With neither, the input plays once.
	Frames int64
	For    time.Duration

	Budget    time.Duration // zero is the period
	VerifyAll bool
	Results   results.Options
	// HangTimeout is how long a frame may take before the GPU is given up.
	HangTimeout time.Duration
	// Origin is the zero of the run's times, on the monotonic clock. The default is its start.
	Origin time.Duration
}

// Validate reports the first option that is out of range. It does not need the input.
func (o Options) Validate() error {
	switch {
	case o.HangTimeout < 2*tick:
		return fmt.Errorf("hang-timeout %v: give at least %v", o.HangTimeout, 2*tick)
	case o.Pipeline.Period > 0 && o.Frames > int64(longestRun/o.Pipeline.Period) || o.For > longestRun:
		return errors.New("a run lasts at most ten years: give fewer frames or a shorter time")
	}
	if err := o.Options.Validate(o.budget()); err != nil {
		return err
	}
	if err := o.Results.Validate(); err != nil {
		return err
	}
	o.Pipeline.Sensor = events.Size{Width: 1, Height: 1}
	return o.Pipeline.Validate()
}

func (o Options) budget() time.Duration { return cmp.Or(o.Budget, o.Window()) }

// verifyEvery says which frames are checked against the CPU: each so many, or none if it is zero.
func (o Options) verifyEvery() int {
	switch {
	case o.Pipeline.Work == pipeline.Empty:
		return 0
	case o.VerifyAll:
		return 1
	}
	return defaultVerifyEvery
}

const longestRun = 10 * 365 * 24 * time.Hour

// Window returns how much of a recording goes into a frame.
func (o Options) Window() time.Duration { return cmp.Or(o.Pipeline.Period, time.Millisecond) }

// Length returns how long the frames take if they are on time, or zero if they run back to back and are counted.
func (o Options) Length() time.Duration {
	return cmp.Or(o.For, time.Duration(cmp.Or(o.Frames, o.Input.frames))*o.Pipeline.Period)
}

// endless is the number of frames in a run that only time or its stream ends.
const endless = math.MaxInt64

func (o Options) plan() worker.Plan {
	period := o.Pipeline.Period
	plan := worker.Plan{Pipeline: o.Pipeline, Budget: o.budget(), Frames: cmp.Or(o.Frames, o.Input.frames)}
	plan.Pipeline.Sensor = events.Size{Width: o.Input.description.Width, Height: o.Input.description.Height}
	plan.Stream = o.Input.stream != nil
	plan.Results = o.Results.Path != ""
	switch {
	case o.For > 0 && period == 0:
		plan.Frames = endless
		plan.CutOff = o.For
	case o.For > 0:
		// Serve on until the last frame's budget is spent, so that whatever is unserved has truly missed.
		plan.Frames = int64((o.For + period - 1) / period)
		plan.CutOff = time.Duration(plan.Frames-1)*period + max(plan.Budget, period)
	}
	return plan
}
