package run

import (
	"context"
	"errors"
	"sync"
	"time"

	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/run/worker"
	"jetlag/internal/record"
	"jetlag/pipeline"
)

// eventWorkload is the event pipeline's input, and the checks of its results.
type eventWorkload struct {
	plan        worker.Plan
	verifyEvery int64
	feeder      *feeder
	verifier    *verifier
	served      int64
	firstDue    time.Duration
}

// Run runs the pipeline, and records it. Cancelling the context ends the run early, but whole.
// Unless the run fails to start or a write fails, the last batch says how it ended.
func Run(ctx context.Context, o Options, out recorder.Output) (err error) {
	plan := o.plan()
	w := &eventWorkload{plan: plan, verifyEvery: int64(o.verifyEvery()), verifier: newVerifier()}
	var reference *pipeline.Reference
	if plan.Pipeline.Work == pipeline.Empty {
		w.verifier.position.Store(endless) // there is nothing to check, so the feeder need not wait
	} else if reference, err = pipeline.NewReference(plan.Pipeline.Sensor, plan.Pipeline.Work); err != nil {
		return err
	}
	toFeed, err := o.Input.play(plan.Frames)
	if err != nil {
		return err
	}
	defer toFeed.Close()
	toVerify, err := o.Input.play(plan.Frames)
	if err != nil {
		return err
	}
	defer toVerify.Close()

	s, err := supervise(o, plan, newManifest(record.PlainRun, o, plan), w, out)
	if err != nil {
		return err
	}
	defer s.worker.Close()
	w.feeder = &feeder{worker: s.worker, verifier: w.verifier, period: plan.Pipeline.Period}
	return w.conduct(ctx, s, toFeed, toVerify, reference)
}

func (w *eventWorkload) conduct(
	ctx context.Context, s *supervisor, toFeed, toVerify pipeline.Source, reference *pipeline.Reference,
) error {
	feeding, stopFeeding := context.WithCancel(context.Background())
	verifying, stopVerifying := context.WithCancel(context.Background())
	defer stopVerifying()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, stopVerifying) })()

	var helpers sync.WaitGroup
	results := make(chan error, 2)
	helpers.Go(func() { results <- w.feeder.run(feeding, toFeed, w.plan.Frames) })
	helpers.Go(func() { results <- w.verifier.run(verifying, toVerify, reference) })
	ending, cost := s.follow(ctx, results)
	end := record.End{Unserved: w.unserved(s), Starved: ending.Starved, Cost: cost}

	stopFeeding()
	close(w.verifier.claims)
	go func() {
		helpers.Wait()
		close(results)
	}()
	awaitChecks(s, results)
	if verifying.Err() != nil {
		s.interrupted = true // some checks were not made
	}
	return s.finish(end)
}

// awaitChecks keeps the tally going while the verifier catches up, which may take long.
func awaitChecks(s *supervisor, results <-chan error) {
	for {
		select {
		case err, open := <-results:
			if !open {
				return
			}
			s.fail(err)
		case <-time.After(recorder.FlushEvery):
			s.flush()
		}
	}
}

func (w *eventWorkload) hasInput() bool { return w.feeder.fed.Load() > w.served }

func (w *eventWorkload) take(sample *worker.Sample) {
	f := &sample.Frame
	if f.Warmup {
		return
	}
	w.served = f.Index + 1
	w.firstDue = f.Due - time.Duration(f.Index)*w.plan.Pipeline.Period
	if w.verifyEvery > 0 && f.Index%w.verifyEvery == 0 {
		w.verifier.claims <- claim{f.Index, sample.Digest} // never full: the feeder keeps within maxLag
	}
}

func (w *eventWorkload) counts() record.Tally {
	tally := w.verifier.counts()
	tally.Served = w.served
	return tally
}

// unserved counts the frames whose budget ran out before the loop reached them.
func (w *eventWorkload) unserved(s *supervisor) int64 {
	period := w.plan.Pipeline.Period
	served := s.counts().Served
	// Back to back, a frame is not due until it is begun. An error other than a hang ends the schedule.
	if period == 0 || served == 0 || s.err != nil && !errors.Is(s.err, errHung) {
		return 0
	}
	overdue := w.plan.Frames
	if s.stoppedAt != 0 {
		overdue = min(overdue, int64((s.stoppedAt-w.firstDue-w.plan.Budget+period)/period))
	}
	return max(overdue-served, 0)
}
