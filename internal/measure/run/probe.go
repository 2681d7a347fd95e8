package run

import (
	"context"

	"jetlag/internal/measure/probe"
	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/run/worker"
	"jetlag/internal/record"
	"jetlag/pipeline"
)

// Probe is like [Run], for a probe.
func Probe(ctx context.Context, o Options, p probe.Plan, out recorder.Output) (err error) {
	if o.Input, err = SceneInput(pipeline.SceneConfig{Seed: 1, Rate: &p.Rate}); err != nil {
		return err
	}
	o.NoEvidence = true
	plan := o.plan()
	plan.Probe = &p
	s, err := supervise(o, plan, newManifest(record.ProbeRun, o, plan), new(probeWorkload), out)
	if err != nil {
		return err
	}
	defer s.worker.Close()
	s.longestPause = 5*plan.Pipeline.Period + probe.LongestPause
	_, cost := s.follow(ctx, nil)
	return s.finish(record.End{Cost: cost})
}

// probeWorkload only counts, since a probe's worker makes its own input, and flags each wrong frame itself.
type probeWorkload struct{ tally record.Tally }

func (w *probeWorkload) hasInput() bool { return true }

func (w *probeWorkload) notes() []string { return nil }

func (w *probeWorkload) take(sample *worker.Sample) {
	f := &sample.Frame
	if !f.Warmup {
		w.tally.Served++
	}
	if f.Events > 0 {
		w.tally.Checked++
	}
	if f.Has(record.Wrong) {
		w.tally.Wrong++
	}
}

func (w *probeWorkload) counts() record.Tally { return w.tally }
