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

	"golang.org/x/sys/unix"

	"jetlag/internal/measure/probe"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
	"jetlag/internal/sys/selfexec"
	"jetlag/pipeline"
)

// Main runs the timed loop and exits, if this process is a worker. Otherwise it returns.
// A program that calls [Start] calls Main first.
func Main() {
	if len(os.Args) != 2 || os.Args[1] != argument {
		return
	}
	selfexec.TakeName()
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

// serve reads the job, runs it, and reports how it was set up and how it ended.
func serve(input io.Reader, messages *json.Encoder) error {
	var j job
	if err := json.NewDecoder(input).Decode(&j); err != nil {
		return err
	}
	rings, err := attachRings(j)
	if err != nil {
		return err
	}
	task, setup, err := open(j.Plan, rings)
	if err != nil {
		return messages.Encode(message{Ending: &Ending{Failure: newFailure(err)}})
	}
	defer task.Close() // after the ending is sent, in case the driver hangs here
	if err := messages.Encode(message{Setup: &setup}); err != nil {
		return err
	}
	return messages.Encode(message{Ending: measure(stopContext{context.Background(), rings}, task)})
}

// A task is what a worker does.
type task interface {
	run(context.Context, *Ending) error
	io.Closer
}

func open(plan Plan, rings rings) (task, Setup, error) {
	if plan.Probe != nil {
		p, err := probe.Open(plan.Pipeline, *plan.Probe)
		if err != nil {
			return nil, Setup{}, err
		}
		return probeTask{p, rings}, Setup{Setup: p.Setup(), Probe: p.Cases(), TID: unix.Gettid()}, nil
	}
	l := newLoop(plan, rings)
	var err error
	l.Pipeline, err = pipeline.Open(plan.Pipeline)
	if err != nil {
		return nil, Setup{}, err
	}
	setup := Setup{Setup: l.Setup(), TID: unix.Gettid()}
	if plan.Stream {
		return newStreamLoop(l), setup, nil
	}
	return l, setup, nil
}

// measure runs a task, and counts what it costs.
func measure(ctx context.Context, t task) *Ending {
	ending := new(Ending)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	cpu := mono.ProcessCPU()
	start := mono.Now()
	err := t.run(ctx, ending)
	ending.CPU = mono.ProcessCPU() - cpu
	ending.Wall = mono.Now() - start
	runtime.ReadMemStats(&after)
	ending.Allocations = after.Mallocs - before.Mallocs
	if err != nil && !errors.Is(err, context.Canceled) {
		ending.Failure = newFailure(err)
	}
	return ending
}

// stopContext polls the parent's flag. It has no Done channel, which would need a second goroutine.
type stopContext struct {
	context.Context
	rings rings
}

func (c stopContext) Err() error {
	if c.rings.headers.Stopped() {
		return context.Canceled
	}
	return nil
}

type probeTask struct {
	*probe.Probe
	rings rings
}

func (p probeTask) run(ctx context.Context, ending *Ending) (err error) {
	ending.Served, err = p.Run(ctx, func(f *record.Frame) { p.rings.samples.Write(Sample{Frame: *f}) })
	return err
}
