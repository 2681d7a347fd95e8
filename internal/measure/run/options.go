// Package run conducts a run from outside the timed loop: it starts the worker, feeds it
// events, checks its results, and turns its samples into batches.
package run

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"jetlag/internal/measure/run/worker"
	"jetlag/internal/measure/telemetry"
	"jetlag/internal/record"
	"jetlag/pipeline"
	"jetlag/pipeline/events"
)

// sceneFrames is the length of a run of the scene. It is the fewest frames that can pass a
// limit of 0.1% misses.
const sceneFrames = 3000

// Options says what to run.
type Options struct {
	Pipeline pipeline.Config // its sensor is taken from the input
	Input    Input
	// At most one of Frames and For is set. With neither, the input plays once.
	Frames int64
	For    time.Duration

	Budget     time.Duration // zero is the period
	Resolution time.Duration
	MaxMiss    *float64 // percent; only recorded
	VerifyAll  bool
	// HangTimeout is how long a frame may take before the GPU is given up.
	HangTimeout time.Duration
	Version     string // of the program

	Telemetry telemetry.Options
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
	o.Pipeline.Sensor = events.Size{Width: 1, Height: 1}
	return cmp.Or(record.CheckResolution(o.Resolution, cmp.Or(o.Budget, o.Window())), o.Telemetry.Validate(), o.Pipeline.Validate())
}

const longestRun = 10 * 365 * 24 * time.Hour

// Window returns how much of a recording goes into a frame.
func (o Options) Window() time.Duration { return cmp.Or(o.Pipeline.Period, time.Millisecond) }

// Length returns how long the frames take if they are on time, or zero if they run back to back and are counted.
func (o Options) Length() time.Duration {
	return cmp.Or(o.For, time.Duration(cmp.Or(o.Frames, o.Input.frames))*o.Pipeline.Period)
}

// endless is the number of frames in a run that only time ends.
const endless = math.MaxInt64

func (o Options) plan() worker.Plan {
	period := o.Pipeline.Period
	plan := worker.Plan{Pipeline: o.Pipeline, Budget: cmp.Or(o.Budget, o.Window()), Frames: cmp.Or(o.Frames, o.Input.frames)}
	plan.Pipeline.Sensor = events.Size{Width: o.Input.description.Width, Height: o.Input.description.Height}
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

// Input is a source of events that can be played more than once, the same each time.
type Input struct {
	description record.Input
	notes       []string
	frames      int64 // in one pass
	play        func(frames int64) (source, error)
}

type source interface {
	pipeline.Source
	io.Closer
}

// SceneInput returns the built-in scene as an input.
func SceneInput(config pipeline.SceneConfig) (Input, error) {
	scene, err := pipeline.NewScene(config)
	if err != nil {
		return Input{}, err
	}
	name := fmt.Sprintf("seed %d, 200 to 10000 events a frame", config.Seed)
	if config.Rate != nil {
		name = fmt.Sprintf("seed %d, %d events a frame", config.Seed, *config.Rate)
	}
	if config.Burst > 0 {
		name += fmt.Sprintf(", bursts of %d every %d frames", config.Burst, config.BurstEvery)
	}
	return Input{
		description: record.Input{
			Format: "scene", Name: name, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(name))),
			Width: scene.Sensor().Width, Height: scene.Sensor().Height,
		},
		frames: sceneFrames,
		play: func(int64) (source, error) {
			scene, err := pipeline.NewScene(config)
			return sceneSource{scene}, err
		},
	}, nil
}

type sceneSource struct{ *pipeline.Scene }

func (sceneSource) Close() error { return nil }

// RecordingInput reads a recording through, and returns it as an input that is cut into frames of the given length.
func RecordingInput(path string, options events.Options, window time.Duration) (Input, error) {
	recording, err := pipeline.ScanRecording(path, options)
	if err != nil {
		return Input{}, err
	}
	s := recording.Summary
	return Input{
		description: record.Input{Format: s.Format, Name: path, SHA256: s.SHA256, Width: s.Width, Height: s.Height},
		notes:       s.Warnings,
		frames:      recording.Frames(window),
		play:        func(frames int64) (source, error) { return recording.Play(window, frames), nil },
	}, nil
}
