package worker

import (
	"context"
	"io"
	"time"

	"jetlag/internal/measure/run/convert"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
	"jetlag/pipeline"
)

// loop is the pipeline's source and sink.
type loop struct {
	*pipeline.Pipeline
	rings
	plan         Plan
	buffer       []pipeline.Event
	served       int64
	firstDue     time.Duration
	fedAt        time.Duration // when the current frame arrived, if the loop had to wait for it
	starvedAtEnd bool
}

func newLoop(plan Plan, rings rings) *loop {
	l := &loop{rings: rings, plan: plan, buffer: make([]pipeline.Event, pipeline.MaxEvents)}
	clear(l.buffer) // fault its pages in
	return l
}

func (l *loop) run(ctx context.Context, ending *Ending) error {
	err := l.Run(ctx, l, l.publish)
	l.describe(ending)
	return err
}

func (l *loop) describe(ending *Ending) {
	ending.Served = l.served
	ending.Starved = l.starvedAtEnd
}

// Next takes a frame out of shared memory. That happens before the frame is due, and leaves its
// events in this core's cache, as a camera's driver would.
func (l *loop) Next() (pipeline.Input, error) {
	var next [1]header
	l.fedAt = 0
	for !l.over() {
		if len(l.headers.Read(next[:])) == 1 {
			h := next[0]
			return pipeline.Input{Start: h.start, Events: l.events.Read(l.buffer[:h.count]), Excess: h.excess}, nil
		}
		l.awaitInput()
	}
	l.starvedAtEnd = l.fedAt > 0
	return pipeline.Input{}, io.EOF
}

func (l *loop) awaitInput() {
	mono.SleepUntil(mono.Now() + 50*time.Microsecond)
	l.fedAt = mono.Now()
}

func (l *loop) over() bool {
	cutOff := l.plan.CutOff > 0 && l.served > 0 && mono.Now() > l.firstDue+l.plan.CutOff
	return cutOff || l.served >= l.plan.Frames || l.headers.Stopped()
}

// publish judges a finished frame, and hands it to the parent.
func (l *loop) publish(f *pipeline.Frame) error {
	s := l.judge(f)
	l.handOver(&s, f)
	return nil
}

func (l *loop) judge(f *pipeline.Frame) Sample {
	h := f.Host
	s := Sample{Frame: convert.Frame(f), Digest: f.Digest, Start: f.Start}
	if h.Done-h.Due > l.plan.Budget {
		s.Frame.Flags |= record.Miss
	}
	// Back to back, a frame falls due when it arrives, so any wait held the loop up.
	waitedBackToBack := l.fedAt > 0 && l.plan.Pipeline.Period == 0 && l.served > 0
	if l.fedAt > h.Due || waitedBackToBack {
		s.Frame.Flags |= record.Starved
	}
	return s
}

func (l *loop) handOver(s *Sample, f *pipeline.Frame) {
	if !f.Warmup {
		if l.served == 0 {
			l.firstDue = f.Host.Due
		}
		l.served++
		l.offerResult(f)
	}
	l.samples.Write(*s) // a sample that does not fit leaves a gap in the indices, which counts it
}
