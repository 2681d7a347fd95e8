package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"jetlag/internal/mono"
	"jetlag/internal/record"
	"jetlag/internal/worker"
	"jetlag/pipeline"
)

const (
	tick       = 50 * time.Millisecond // how often samples are collected
	flushEvery = time.Second           // so a crash loses little more than this
	grace      = time.Second           // how long a stopped run waits for the worker, and for the verifier
)

// run is the state of the goroutine that calls Run.
type run struct {
	plan     worker.Plan
	manifest *record.Manifest
	worker   *worker.Process
	feeder   *feeder
	verifier *verifier
	recorder *recorder
	watchdog watchdog
	samples  []worker.Sample

	setUp         bool // the manifest is complete, and sent
	served        int64
	firstDue      time.Duration
	flushedAt     time.Duration
	interruptedAt time.Duration
	stoppedFor    time.Duration // since the worker was asked to stop
	err           error
}

// Run runs the pipeline, and passes each batch to sink, which must not keep its frames.
// Cancelling the context ends the run early, but whole.
// Unless the run fails to start or the sink fails, the last batch says how it ended.
func Run(ctx context.Context, o Options, sink func(*record.Batch) error) error {
	plan := o.plan()
	reference, err := pipeline.NewReference(plan.Pipeline.Sensor, plan.Pipeline.Work)
	if err != nil {
		return err
	}
	var sources [2]source
	for i := range sources {
		if sources[i], err = o.Input.play(plan.Frames); err != nil {
			return err
		}
		defer sources[i].Close()
	}
	r := &run{
		plan: plan, manifest: newManifest(o, plan), verifier: newVerifier(), recorder: newRecorder(o.Resolution, sink),
		watchdog: watchdog{timeout: o.HangTimeout, period: plan.Pipeline.Period}, samples: make([]worker.Sample, 256),
	}
	if r.worker, err = worker.Start(plan); err != nil {
		return err
	}
	defer r.worker.Close()
	if core := plan.Pipeline.Thread.CPU; core != nil {
		leaveCore(*core)
	}
	r.feeder = &feeder{worker: r.worker, verifier: r.verifier, period: plan.Pipeline.Period}
	return r.conduct(ctx, sources[0], sources[1], reference)
}

func (r *run) conduct(ctx context.Context, toFeed, toVerify pipeline.Source, reference *pipeline.Reference) error {
	feeding, stopFeeding := context.WithCancel(context.Background())
	verifying, stopVerifying := context.WithCancel(context.Background())
	defer stopVerifying()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, stopVerifying) })()

	cpu, start := mono.ProcessCPU(), mono.Now()
	var helpers sync.WaitGroup
	results := make(chan error, 2)
	helpers.Go(func() { results <- r.feeder.run(feeding, toFeed, r.plan.Frames) })
	helpers.Go(func() { results <- r.verifier.run(verifying, toVerify, reference) })
	ending := r.supervise(ctx, results)
	observerCPU := percent(mono.ProcessCPU()-cpu, mono.Now()-start)

	stopFeeding()
	r.collect()
	r.served = max(r.served, ending.Served)
	r.flush() // before the verifier catches up, which may take long
	close(r.verifier.claims)
	helpers.Wait()
	for len(results) > 0 {
		r.fail(<-results)
	}
	return r.finish(ending, observerCPU)
}

// supervise collects samples until the worker is gone.
func (r *run) supervise(ctx context.Context, results <-chan error) worker.Ending {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	interrupt := ctx.Done()
	for {
		select {
		case ending := <-r.worker.Ending:
			return ending
		case err := <-results:
			r.fail(err)
		case <-interrupt:
			interrupt, r.interruptedAt = nil, mono.Now()
			r.worker.Stop()
		case <-ticker.C:
			r.collect()
			if mono.Now()-r.flushedAt >= flushEvery {
				r.flush()
			}
			if r.abandon() {
				return worker.Ending{}
			}
		}
	}
}

// abandon watches over the worker, and reports whether even killing it has failed,
// as it does while the worker is stuck inside the kernel's driver.
func (r *run) abandon() bool {
	if r.err == nil && r.interruptedAt == 0 {
		if owed := r.feeder.fed.Load() > r.served || r.served == r.plan.Frames; owed && (r.watchdog.idle < tick || !r.worker.Suspended()) {
			r.fail(r.watchdog.check(r.setUp))
		}
		return false
	}
	if r.stoppedFor += tick; r.stoppedFor >= grace {
		r.worker.Kill()
	}
	return r.stoppedFor >= 3*grace
}

// fail keeps the first error, and ends the run.
func (r *run) fail(err error) {
	if err != nil && r.err == nil {
		r.err = err
		r.worker.Stop()
	}
}

func (r *run) collect() {
	select {
	case setup := <-r.worker.Setup:
		addSetup(r.manifest, setup)
		r.recorder.send(record.Batch{Kind: record.KindManifest, Manifest: r.manifest})
		r.setUp, r.flushedAt = true, mono.Now()
		r.watchdog.reset()
	default:
	}
	for r.setUp {
		samples := r.worker.Samples(r.samples)
		for i := range samples {
			r.take(&samples[i])
		}
		if len(samples) < len(r.samples) {
			break
		}
	}
	r.fail(r.recorder.err)
}

func (r *run) take(s *worker.Sample) {
	r.watchdog.reset()
	f := &s.Frame
	if !f.Warmup {
		r.served, r.firstDue = f.Index+1, f.Due-time.Duration(f.Index)*r.plan.Pipeline.Period
		if f.Index%int64(r.manifest.VerifyEvery) == 0 {
			r.verifier.claims <- claim{f.Index, s.Digest} // never full: the feeder keeps within maxLag
		}
	}
	f.Due -= time.Duration(r.manifest.OriginNS)
	r.recorder.add(f)
}

func (r *run) flush() {
	if r.setUp {
		r.flushedAt = mono.Now()
		r.recorder.flush()
		r.recorder.send(record.Batch{Kind: record.KindTally, Tally: r.tally()})
		r.fail(r.recorder.err)
	}
}

func (r *run) tally() *record.Tally {
	tally := r.verifier.counts()
	tally.Served = r.served
	return &tally
}

func (r *run) finish(ending worker.Ending, observerCPU float64) error {
	// A worker that had to be killed after an interrupt has not failed: its overdue frames are misses.
	if ending.Error != "" && r.stoppedFor < grace {
		r.fail(errors.New(ending.Error))
	}
	if !r.setUp {
		return cmp.Or(r.err, errors.New("interrupted before the first frame"))
	}
	end := &record.End{Interrupted: r.interruptedAt != 0}
	if r.err != nil {
		end.Error = r.err.Error()
	} else {
		end.Unserved = r.unserved()
	}
	if ending.Wall > 0 {
		end.Cost = &record.Cost{LoopCPU: percent(ending.CPU, ending.Wall), ObserverCPU: observerCPU, LoopAllocations: ending.Allocations}
	}
	tally := r.tally()
	r.recorder.send(record.Batch{Kind: record.KindEnd, End: end, Tally: tally, Manifest: r.manifest})
	if err := cmp.Or(r.err, r.recorder.err); err != nil {
		return err
	}
	if tally.Wrong > 0 {
		return fmt.Errorf("%d of %d checked frames gave a wrong result, the first being frame %d: "+
			"do not trust this GPU at its present clocks, and see dmesg", tally.Wrong, tally.Checked, *tally.FirstWrong)
	}
	return nil
}

// unserved counts the frames whose budget ran out before the loop reached them.
func (r *run) unserved() int64 {
	period := r.plan.Pipeline.Period
	if period == 0 {
		return 0 // back to back, a frame is not due until it is begun
	}
	overdue := r.plan.Frames
	if r.interruptedAt != 0 {
		late := r.interruptedAt - r.firstDue - r.plan.Budget
		if r.served == 0 || late < 0 {
			return 0
		}
		overdue = min(overdue, int64(late/period)+1)
	}
	return max(overdue-r.served, 0)
}

func percent(part, whole time.Duration) float64 {
	return math.Round(1000*part.Seconds()/max(whole, 1).Seconds()) / 10
}
