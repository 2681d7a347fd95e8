package agent

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"jetlag/internal/sys/mono"
	"jetlag/internal/sys/selfexec"
)

const (
	firstRetry   = time.Second
	longestRetry = 5 * time.Minute
	// healthyAfter is how long a run must last for its failure not to count as one more in a row.
	healthyAfter = time.Minute
)

// A pipelineRunner keeps jetlag run going. That has a process of its own, so that the agent stays small and outlives
// any fault of the driver.
type pipelineRunner struct {
	Pipeline
	args    []string
	note    func(string)
	profile *profileWatch
	// gpu is held through each run, and each pause.
	gpu sync.Mutex

	mu        sync.Mutex
	pauses    int
	interrupt context.CancelFunc
	running   bool
	failures  int
}

func newPipelineRunner(o *Options, note func(string)) *pipelineRunner {
	args := slices.Concat([]string{"run"}, o.Pipeline.Args(), []string{
		"--out", os.DevNull, "--to", o.socket.String(), "--sysroot", o.Clocks.Root, "--state-dir", o.Clocks.StateDir,
	})
	for _, label := range pairs(o.Labels) {
		args = append(args, "--label="+label)
	}
	return &pipelineRunner{Pipeline: o.Pipeline, args: args, note: note, profile: o.profile}
}

func (p *pipelineRunner) run(ctx context.Context) {
	if p.Mode == Off {
		return
	}
	retry := firstRetry
	for {
		began := time.Now()
		interrupted, err := p.attempt(ctx)
		wait := p.Every - time.Since(began)
		if err == nil || time.Since(began) >= healthyAfter {
			retry = firstRetry
		}
		if err != nil && !interrupted {
			if retry == firstRetry {
				wait = retry
			} else {
				// A brief pipeline that keeps failing must not use the GPU more than one that works.
				wait = max(wait, retry)
			}
			retry = min(2*retry, longestRetry)
			p.noteFailure(err, wait)
		}
		if !mono.Sleep(ctx, wait) {
			return
		}
	}
}

func (p *pipelineRunner) noteFailure(err error, wait time.Duration) {
	why := strings.Join(strings.Fields(err.Error()), " ") // a note is one line
	p.note(fmt.Sprintf("the pipeline failed, and restarts in %v: %s", wait.Round(time.Second), why))
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failures++
}

// attempt makes one run, unless a pause, another profile or the context's end interrupts it.
func (p *pipelineRunner) attempt(ctx context.Context) (interrupted bool, err error) {
	p.gpu.Lock()
	defer p.gpu.Unlock()
	ctx, interrupt := context.WithCancel(ctx)
	defer interrupt()
	p.mu.Lock()
	p.interrupt = interrupt
	p.running = true
	if p.pauses > 0 {
		interrupt()
	}
	p.mu.Unlock()
	if ctx.Err() == nil {
		go p.profile.onLeaving(ctx, p.profile.inForce(), interrupt)
		err = selfexec.RunQuietly(ctx, p.args)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running = false
	return ctx.Err() != nil, err
}

// pause returns once the pipeline is off the GPU.
func (p *pipelineRunner) pause() (resume func()) {
	p.mu.Lock()
	p.pauses++
	if p.running {
		p.interrupt()
	}
	p.mu.Unlock()
	p.gpu.Lock()
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.pauses--
		p.gpu.Unlock()
	}
}

func (p *pipelineRunner) status() PipelineStatus {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := PipelineStatus{Mode: p.Mode, Failures: p.failures}
	switch {
	case p.Mode == Off: // it has no state
	case p.pauses > 0:
		s.State = "paused"
	case p.running:
		s.State = "running"
	default:
		s.State = "waiting"
	}
	return s
}
