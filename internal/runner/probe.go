package runner

import (
	"context"

	"jetlag/internal/probe"
	"jetlag/internal/record"
	"jetlag/internal/worker"
	"jetlag/pipeline"
)

// Probe is like [Run], for a probe. The worker makes its own input, and checks every frame itself.
func Probe(ctx context.Context, o Options, p probe.Plan, sink func(*record.Batch) error) (err error) {
	if o.Input, err = SceneInput(pipeline.SceneConfig{Seed: 1, Rate: &p.Rate}); err != nil {
		return err
	}
	plan := o.plan()
	plan.Probe = &p
	m := newManifest(o, plan)
	m.Command, m.PlannedFrames, m.VerifyEvery = "probe", 0, 1
	m.Boundary = "from the host starting on a sample to its being able to read the result"
	s, err := supervise(o, plan, m, sink)
	if err != nil {
		return err
	}
	defer s.worker.Close()
	s.pause = 5*plan.Pipeline.Period + probe.LongestPause
	s.observe = func(sample *worker.Sample) {
		if !sample.Frame.Warmup {
			s.served++
		}
	}
	ending, cost := s.follow(ctx, nil)
	s.tally = func() record.Tally { return ending.Tally }
	return s.finish(record.End{Cost: cost})
}
