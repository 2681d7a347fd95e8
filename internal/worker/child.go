package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"jetlag/internal/mono"
	"jetlag/internal/record"
	"jetlag/pipeline"
)

// Main runs the timed loop and exits, if this process is a worker. Otherwise it returns.
// A program that calls [Start] calls Main first.
func Main() {
	if len(os.Args) != 2 || os.Args[1] != argument {
		return
	}
	runtime.LockOSThread()
	// This thread must not keep the slack that [Start] gave the process.
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0)
	// The terminal signals both processes. The parent decides how the run ends.
	signal.Ignore(unix.SIGINT, unix.SIGTERM, unix.SIGHUP)

	if err := serve(os.Stdin, json.NewEncoder(os.NewFile(messageFD, "messages"))); err != nil {
		fmt.Fprintln(os.Stderr, "jetlag worker:", err)
		os.Exit(2)
	}
	os.Exit(0)
}

func serve(orders io.Reader, messages *json.Encoder) error {
	var o order
	if err := json.NewDecoder(orders).Decode(&o); err != nil {
		return err
	}
	rings, err := attachRings(o)
	if err != nil {
		return err
	}
	l := newLoop(o.Plan, rings)
	p, err := pipeline.Open(o.Plan.Pipeline)
	if err != nil {
		return messages.Encode(message{Ending: &Ending{Error: err.Error()}})
	}
	defer p.Close() // after the ending is sent, in case the driver hangs here
	setup := p.Setup()
	if err := messages.Encode(message{Setup: &setup}); err != nil {
		return err
	}
	return messages.Encode(message{Ending: l.run(p)})
}

// loop is the pipeline's source and sink.
type loop struct {
	rings
	plan     Plan
	buffer   []pipeline.Event
	served   int64
	firstDue time.Duration
	fedAt    time.Duration // when the current frame arrived, if the loop had to wait for it
}

func newLoop(plan Plan, rings rings) *loop {
	l := &loop{rings: rings, plan: plan, buffer: make([]pipeline.Event, pipeline.MaxEvents)}
	clear(l.buffer) // fault its pages in
	return l
}

func (l *loop) run(p *pipeline.Pipeline) *Ending {
	ctx, sink := context.Context(stopContext{context.Background(), l}), l.publish
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	cpu, start := mono.ProcessCPU(), mono.Now()
	err := p.Run(ctx, l, sink)
	cpu, wall := mono.ProcessCPU()-cpu, mono.Now()-start
	runtime.ReadMemStats(&after)

	ending := &Ending{Served: l.served, CPU: cpu, Wall: wall, Allocations: after.Mallocs - before.Mallocs}
	if err != nil && !errors.Is(err, context.Canceled) {
		ending.Error = err.Error()
	}
	return ending
}

// stopContext polls the parent's flag. It has no Done channel, which would need a second goroutine.
type stopContext struct {
	context.Context
	loop *loop
}

func (c stopContext) Err() error {
	if c.loop.headers.Stopped() {
		return context.Canceled
	}
	return nil
}

// Next takes a frame out of shared memory. That happens before the frame is due, and leaves its
// events in this core's cache, as a camera's driver would.
func (l *loop) Next() (pipeline.Input, error) {
	var next [1]header
	for l.fedAt = 0; !l.over(); l.fedAt = mono.Now() {
		if len(l.headers.Read(next[:])) == 1 {
			h := next[0]
			return pipeline.Input{Start: h.start, Events: l.events.Read(l.buffer[:h.count]), Excess: h.excess}, nil
		}
		mono.SleepUntil(mono.Now() + 50*time.Microsecond)
	}
	return pipeline.Input{}, io.EOF
}

func (l *loop) over() bool {
	cutOff := l.plan.CutOff > 0 && l.served > 0 && mono.Now() > l.firstDue+l.plan.CutOff
	return cutOff || l.served >= l.plan.Frames || l.headers.Stopped()
}

func (l *loop) publish(f *pipeline.Frame) error {
	h, d := f.Host, f.Device
	s := Sample{Digest: f.Digest, Frame: record.Frame{
		Index: f.Index, Warmup: f.Warmup, Events: int64(f.Events), Excess: int64(f.Excess),
		Due: h.Due, Wake: h.Start - h.Due, Work: h.Done - h.Start,
		CopyIn: d.CopyIn, Kernels: d.Kernels, CopyOut: d.CopyOut, Running: d.Running,
	}}
	if h.Staged != 0 {
		s.Frame.Split, s.Frame.Stage, s.Frame.Submit = true, h.Staged-h.Start, h.Submitted-h.Staged
	}
	if h.Done-h.Due > l.plan.Budget {
		s.Frame.Labels |= record.Miss
	}
	if l.fedAt > h.Due {
		s.Frame.Labels |= record.Starved
	}
	if f.Stamped {
		s.Frame.Labels |= record.Stamped
	}
	if !f.Warmup {
		if l.served == 0 {
			l.firstDue = h.Due
		}
		l.served++
	}
	l.samples.Write(s) // a sample that does not fit leaves a gap in the indices, which counts it
	return nil
}
