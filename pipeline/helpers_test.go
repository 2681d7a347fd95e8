package pipeline_test

import (
	"errors"
	"io"
	"slices"
	"testing"

	"jetlag/cudaops"
	"jetlag/internal/testkit/fakecuda"
	"jetlag/internal/testkit/testenv"
	"jetlag/pipeline"
	"jetlag/pipeline/events"
)

var qvga = events.Size{Width: 320, Height: 240}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fakeDriver(t *testing.T, settings ...string) *cudaops.Driver {
	return must(cudaops.Load(fakecuda.New(t, settings...).Path))
}

func realDriver(t *testing.T) *cudaops.Driver {
	testenv.RealGPU(t)
	return must(cudaops.Load(""))
}

// inputs is a source of prepared frames.
type inputs []pipeline.Input

func (s *inputs) Next() (pipeline.Input, error) {
	if len(*s) == 0 {
		return pipeline.Input{}, io.EOF
	}
	in := (*s)[0]
	*s = (*s)[1:]
	return in, nil
}

// take copies frames out of a source, up to its end.
func take(source pipeline.Source, frames int) (all inputs) {
	for range frames {
		in, err := source.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		in = must(in, err)
		in.Events = slices.Clone(in.Events)
		all = append(all, in)
	}
	return all
}

func sceneFrames(rate, frames int) inputs {
	return take(must(pipeline.NewScene(pipeline.SceneConfig{Seed: 1, Rate: &rate})), frames)
}

// play runs the inputs, and returns every frame, warm-up included.
func play(t *testing.T, config pipeline.Config, in inputs) (frames []pipeline.Frame, setup pipeline.Setup) {
	t.Helper()
	p := must(pipeline.Open(config))
	defer p.Close()
	err := p.Run(t.Context(), &in, func(f *pipeline.Frame) error {
		frames = append(frames, *f)
		frames[len(frames)-1].Flow = slices.Clone(f.Flow)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return frames, p.Setup()
}
