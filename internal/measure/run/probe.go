package run

import (
	"context"

	"jetlag/internal/measure/probe"
	"jetlag/internal/measure/run/worker"
	"jetlag/internal/record"
	"jetlag/pipeline"
)

// Probe is like [Run], for a probe. The worker makes its own input, and labels each wrong frame itself.
func Probe(ctx context.Context, o Options, p probe.Plan, sink func(*record.Batch) error) (err error) {
	if o.Input, err = SceneInput(pipeline.SceneConfig{Seed: 1, Rate: &p.Rate}); err != nil {
		return err
	}
	plan := o.plan()
	plan.Probe = &p
	m := newManifest(o, plan)
	m.Command = "probe"
	m.PlannedFrames = 0
	m.VerifyEvery = 1
	m.Boundary = "from the host starting on a sample to its being able to read the result"
	s, err := supervise(o, plan, m, sink)
	if err != nil {
		return err
	}
	defer s.worker.Close()
	s.pause = 5*plan.Pipeline.Period + probe.LongestPause
	var tally record.Tally
	s.owes = func() bool { return true }
	s.tally = func() record.Tally { return tally }
	s.observe = func(sample *worker.Sample) {
		f := &sample.Frame
		if !f.Warmup {
			s.served++
		}
		if f.Events > 0 {
			tally.Checked++
		}
		if f.Has(record.Wrong) {
			tally.Wrong++
		}
	}
	_, cost := s.follow(ctx, nil)
	return s.finish(record.End{Cost: cost})
}
