package run

import (
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"time"

	"jetlag/internal/measure/run/stream"
	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
	"jetlag/pipeline"
	"jetlag/pipeline/events"
)

// Input is a source of events. Unless it is a stream, it can be played more than once, the same each time.
type Input struct {
	description record.Input
	notes       []string
	doubts      []record.Doubt
	isCut       bool  // Its last frame is not the last that was recorded.
	frames      int64 // in one pass
	cycle       int64 // the frames in which it shows all that it has
	play        func(frames int64) (source, error)
	stream      *stream.Stream        // in place of play
	scene       *pipeline.SceneConfig // or nil
}

// Cycle returns how many frames a run needs to meet the heaviest of them.
func (i Input) Cycle() int64 { return i.cycle }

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
	name := sceneName(config, sceneFrames)
	cycle := int64(pipeline.HeaviestFrame)
	if config.Rate != nil {
		cycle = 1
	}
	if config.Burst > 0 {
		cycle = max(cycle, int64(config.BurstEvery))
	}
	return Input{
		description: record.Input{
			Format: "scene", Name: name, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(name))),
			Width: scene.Sensor().Width, Height: scene.Sensor().Height,
		},
		frames: sceneFrames,
		cycle:  cycle,
		scene:  &config,
		play: func(int64) (source, error) {
			scene, err := pipeline.NewScene(config)
			return sceneSource{scene}, err
		},
	}, nil
}

// sceneName gives the load that so many frames of a scene have. A short run does not reach the heaviest.
func sceneName(config pipeline.SceneConfig, frames int64) string {
	most := pipeline.SwingingRate(min(frames-1, pipeline.HeaviestFrame))
	name := fmt.Sprintf("seed %d, %d to %d events a frame", config.Seed, pipeline.SwingingRate(0), most)
	if config.Rate != nil {
		name = fmt.Sprintf("seed %d, %d events a frame", config.Seed, *config.Rate)
	}
	if config.Burst > 0 {
		name += fmt.Sprintf(", bursts of %d every %d frames", config.Burst, config.BurstEvery)
	}
	return name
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
		doubts:      misreading(s.Events, s.Skipped, s.Warnings),
		isCut:       s.Cut,
		frames:      recording.Frames(window),
		cycle:       recording.Frames(window),
		play:        func(frames int64) (source, error) { return recording.Play(window, frames), nil },
	}, nil
}

// StreamInput waits until a pipe has a writer and a header, and returns it as an input that lasts as long as it does.
func StreamInput(path string, options events.Options, kind stream.Kind, window time.Duration) (Input, error) {
	s, err := stream.Open(path, options, kind, window)
	if err != nil {
		return Input{}, err
	}
	return Input{
		description: record.Input{
			Format: s.Format, Name: s.Name, Width: s.Size.Width, Height: s.Size.Height, Stream: true,
		},
		notes:  s.Warnings,
		frames: endless,
		stream: s,
	}, nil
}

// doubtsAfter returns those of a run that has played so many frames of it.
func (i Input) doubtsAfter(served int64) []record.Doubt {
	if !i.isCut || served < i.frames {
		return i.doubts
	}
	cut := record.Doubt{
		ID:   record.DoubtCutShort,
		Text: "the recording is cut short, so it may lack its heaviest part",
		Next: "Copy the recording again.",
	}
	if i.frames > 1 {
		cut.Next = fmt.Sprintf("Copy the recording again, or give --frames %d to stop before the cut.", i.frames-1)
	}
	return append(slices.Clone(i.doubts), cut)
}

// misreading doubts an input with more than a stray record of unknown type. Bytes in another encoding still give
// some events, but so few that every frame is easy. So do nanoseconds that are read as microseconds.
func misreading(decoded int64, skipped events.Skipped, warnings []string) []record.Doubt {
	const eventsPerStray = 100
	if slices.Contains(warnings, events.NanosecondsWarning) {
		return []record.Doubt{{
			ID:   record.DoubtMisreadInput,
			Text: "the input's times all end in 000, so they may be nanoseconds, and its load 1,000 times too light",
			Next: "Give --time-unit ns, or --time-unit us if they are microseconds.",
		}}
	}
	if skipped.Unknown <= decoded/eventsPerStray {
		return nil
	}
	return []record.Doubt{{
		ID: record.DoubtMisreadInput,
		Text: fmt.Sprintf("the input seems to be misread (records of unknown type: %s, events: %s)",
			termtext.Count(skipped.Unknown), termtext.Count(decoded)),
		Next: "Give the encoding that the camera writes with --format, or use an undamaged recording.",
	}}
}
