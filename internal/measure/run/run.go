package run

import (
	"context"
	"errors"
	"sync"
	"time"

	"jetlag/internal/measure/run/worker"
	"jetlag/internal/record"
	"jetlag/pipeline"
)

// run is a supervisor, with the input and the checks of the event pipeline.
type run struct {
	*supervisor
	plan     worker.Plan
	feeder   *feeder
	verifier *verifier
	firstDue time.Duration
}

// Run runs the pipeline, and passes each batch to sink, which must not keep its frames.
// Cancelling the context ends the run early, but whole.
// Unless the run fails to start or the sink fails, the last batch says how it ended.
func Run(ctx context.Context, o Options, sink func(*record.Batch) error) (err error) {
	r := &run{plan: o.plan(), verifier: newVerifier()}
	var reference *pipeline.Reference
	if r.plan.Pipeline.Work == pipeline.Empty {
		r.verifier.position.Store(endless) // there is nothing to check, so the feeder need not wait
	} else if reference, err = pipeline.NewReference(r.plan.Pipeline.Sensor, r.plan.Pipeline.Work); err != nil {
		return err
	}
	var sources [2]source
	for i := range sources {
		if sources[i], err = o.Input.play(r.plan.Frames); err != nil {
			return err
		}
		defer sources[i].Close()
	}
	if r.supervisor, err = supervise(o, r.plan, newManifest(o, r.plan), sink); err != nil {
		return err
	}
	defer r.worker.Close()
	r.feeder = &feeder{worker: r.worker, verifier: r.verifier, period: r.plan.Pipeline.Period}
	r.owes = func() bool { return r.feeder.fed.Load() > r.served }
	r.observe = r.take
	r.tally = r.verifier.counts
	return r.conduct(ctx, sources[0], sources[1], reference)
}

func (r *run) conduct(ctx context.Context, toFeed, toVerify pipeline.Source, reference *pipeline.Reference) error {
	feeding, stopFeeding := context.WithCancel(context.Background())
	verifying, stopVerifying := context.WithCancel(context.Background())
	defer stopVerifying()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, stopVerifying) })()

	var helpers sync.WaitGroup
	results := make(chan error, 2)
	helpers.Go(func() { results <- r.feeder.run(feeding, toFeed, r.plan.Frames) })
	helpers.Go(func() { results <- r.verifier.run(verifying, toVerify, reference) })
	ending, cost := r.follow(ctx, results)
	end := record.End{Unserved: r.unserved(), Starved: ending.Starved, Cost: cost}

	stopFeeding()
	close(r.verifier.claims)
	go func() {
		helpers.Wait()
		close(results)
	}()
	r.awaitChecks(results)
	r.interrupted = r.interrupted || verifying.Err() != nil // some checks were not made
	return r.finish(end)
}

// awaitChecks keeps the tally going while the verifier catches up, which may take long.
func (r *run) awaitChecks(results <-chan error) {
	for {
		select {
		case err, open := <-results:
			r.fail(err)
			if !open {
				return
			}
		case <-time.After(flushEvery):
			r.flush()
		}
	}
}

func (r *run) take(s *worker.Sample) {
	if f := &s.Frame; !f.Warmup {
		r.served = f.Index + 1
		r.firstDue = f.Due - time.Duration(f.Index)*r.plan.Pipeline.Period
		if every := int64(r.manifest.VerifyEvery); every > 0 && f.Index%every == 0 {
			r.verifier.claims <- claim{f.Index, s.Digest} // never full: the feeder keeps within maxLag
		}
	}
}

// unserved counts the frames whose budget ran out before the loop reached them.
func (r *run) unserved() int64 {
	period := r.plan.Pipeline.Period
	// Back to back, a frame is not due until it is begun. An error other than a hang ends the schedule.
	if period == 0 || r.served == 0 || r.err != nil && !errors.Is(r.err, errHung) {
		return 0
	}
	overdue := r.plan.Frames
	if r.stoppedAt != 0 {
		overdue = min(overdue, int64((r.stoppedAt-r.firstDue-r.plan.Budget+period)/period))
	}
	return max(overdue-r.served, 0)
}
