package probe

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"jetlag/internal/measure/run/convert"
	"jetlag/internal/record"
	"jetlag/pipeline"
)

// This file has the sections that run the event pipeline.

const (
	strategyFrames = 100 // in a round
	visitFrames    = 20
	warmupFrames   = 3
)

func (p *Probe) strategyTrials() (trials []*trial) {
	if len(p.contexts) == 0 {
		return []*trial{p.strategyTrial("cpu", pipeline.Strategy{})}
	}
	all := pipeline.Strategies()
	twoStreams := all[0]
	twoStreams.Streams = 2
	for _, s := range append(all, twoStreams) {
		name := fmt.Sprintf("%s, %s, %s, %s", s.Memory, s.Submit, s.Wait, s.Sched)
		if s.Streams > 1 {
			name += fmt.Sprintf(", %d streams", s.Streams)
		}
		if s.Submit == pipeline.SubmitResident && !p.plan.Resident {
			skipped := record.Skipped{Section: record.SectionStrategy, Name: name, Reason: "--resident=false"}
			p.skipped = append(p.skipped, skipped)
			continue
		}
		trials = append(trials, p.strategyTrial(name, s))
	}
	return trials
}

func (p *Probe) strategyTrial(name string, strategy pipeline.Strategy) *trial {
	c := record.Case{Name: name, Events: p.plan.Rate}
	if len(p.contexts) > 0 {
		c.Strategy = convert.Strategy(strategy)
	}
	run := func(v *visit) error {
		config := p.config
		config.Strategy = strategy
		config.DeviceTime = pipeline.StampOff
		return v.serve(config, p.plan.Rate)
	}
	return &trial{Case: c, sched: strategy.Sched, samples: strategyFrames, perVisit: visitFrames, run: run}
}

// batchTrials put the same stream of events into ever longer frames.
func (p *Probe) batchTrials() (trials []*trial) {
	for _, window := range []time.Duration{time.Millisecond, 2 * time.Millisecond, 5 * time.Millisecond} {
		rate := max(int(min(time.Duration(p.plan.Rate)*window/p.config.Period, pipeline.MaxEvents+1)), 1)
		c := record.Case{
			Name:     fmt.Sprintf("%d ms", window.Milliseconds()),
			Events:   rate,
			WindowUS: record.Microseconds(window),
		}
		run := func(v *visit) error { return v.serveBatches(window, rate) }
		trials = append(trials, &trial{Case: c, samples: 40, perVisit: visitFrames, run: run})
	}
	return trials
}

// serveBatches runs the visit's frames without stamps, and then on a GPU a quarter as many with them.
func (v *visit) serveBatches(window time.Duration, rate int) error {
	if rate > pipeline.MaxEvents {
		return fmt.Errorf("%w: a frame would hold more than %d events", errors.ErrUnsupported, pipeline.MaxEvents)
	}
	config := v.config
	config.Period = window
	config.DeviceTime = pipeline.StampOff
	if err := v.serve(config, rate); err != nil {
		return err
	}
	if v.scope == nil || v.samples == 0 {
		return nil
	}
	config.DeviceTime = pipeline.StampAll
	v.samples = max(v.samples/4, 1)
	return v.serve(config, rate)
}

// serve runs the visit's frames through a pipeline, and checks each result.
func (v *visit) serve(config pipeline.Config, rate int) (err error) {
	in, err := v.input(rate)
	if err != nil {
		return err
	}
	config.Context = v.scope
	p, err := pipeline.Open(config)
	if err != nil {
		return err
	}
	defer closeInto(&err, p)
	if v.samples == 0 {
		return nil
	}
	warmup := min(warmupFrames, (v.samples+1)/2)
	return p.Run(v.ctx, &replay{input: in, visit: v, frames: warmup + v.samples}, func(f *pipeline.Frame) error {
		v.frame = convert.Frame(f)
		v.frame.CPU = v.cpuSinceMark(f.Host.Start)
		if f.Digest != in.digests[f.Index] {
			v.frame.Flags |= record.Wrong
		}
		v.emit(f.Index < int64(warmup))
		return nil
	})
}

// input is a short loop of the scene, with the right answer for each frame of a visit.
type input struct {
	loop    [8][]pipeline.Event
	buffer  []pipeline.Event
	digests [warmupFrames + visitFrames]uint32
}

func (p *Probe) input(rate int) (*input, error) {
	if in, ok := p.inputs[rate]; ok {
		return in, nil
	}
	scene, err := pipeline.NewScene(pipeline.SceneConfig{Seed: 1, Rate: &rate})
	if err != nil {
		return nil, err
	}
	reference, err := pipeline.NewReference(p.config.Sensor, p.config.Work)
	if err != nil {
		return nil, err
	}
	in := &input{buffer: make([]pipeline.Event, rate)}
	for i := range in.loop {
		frame, _ := scene.Next()
		in.loop[i] = slices.Clone(frame.Events)
	}
	for i := range in.digests {
		in.digests[i] = reference.Digest(in.frame(i))
	}
	p.inputs[rate] = in
	return in, nil
}

// frame leaves the events in this core's cache, as a run does. Each pass of the loop starts
// long after the one before, so that its edges meet no older ones.
func (in *input) frame(i int) pipeline.Input {
	copy(in.buffer, in.loop[i%len(in.loop)])
	return pipeline.Input{Start: int64(i)*1000 + int64(i/len(in.loop))*1_000_000, Events: in.buffer}
}

// replay is the source of one visit.
type replay struct {
	input        *input
	visit        *visit
	next, frames int
}

func (r *replay) Next() (pipeline.Input, error) {
	if r.next == r.frames {
		return pipeline.Input{}, io.EOF
	}
	in := r.input.frame(r.next)
	r.next++
	r.visit.mark()
	return in, nil
}
