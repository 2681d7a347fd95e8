package run

import (
	"context"
	"errors"
	"sync"
	"time"

	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/run/results"
	"jetlag/internal/measure/run/worker"
	"jetlag/internal/record"
	"jetlag/pipeline"
)

// A supply gives the loop its events, and the verifier the same again. Only feed and verify have their own goroutines.
type supply interface {
	attach(*worker.Process)
	// feed returns once the loop has all its input, or the context has ended.
	feed(context.Context) error
	// verify checks the verifier's claims, which come in order, until their channel is closed or the context ends.
	verify(context.Context, *pipeline.Reference) error
	// hasInput reports whether the loop has all that it needs for the frame after so many.
	hasInput(served int64) bool
	// take sees each measured frame, and makes its claim.
	take(sample *worker.Sample, check bool)
	notes() []string
	conclude(worker.Ending) conclusion
	close()
}

// A conclusion is what a supply has to say at the end of a run.
type conclusion struct {
	notes  []string
	doubts []record.Doubt
	fault  error
}

// eventWorkload is the event pipeline's input, and what becomes of its results.
type eventWorkload struct {
	plan        worker.Plan
	verifyEvery int64
	supply      supply
	verifier    *verifier
	served      int64
	firstDue    time.Duration

	// These are known at the end.
	doubts      []record.Doubt
	resultsLost int64
}

// Run runs the pipeline, and records it. Cancelling the context ends the run early, but whole.
// Unless the run fails to start or a write fails, the last batch says how it ended.
func Run(ctx context.Context, o Options, out recorder.Output) (err error) {
	plan := o.plan()
	w := &eventWorkload{plan: plan, verifyEvery: int64(o.verifyEvery()), verifier: newVerifier()}
	var reference *pipeline.Reference
	if plan.Pipeline.Work != pipeline.Empty {
		if reference, err = pipeline.NewReference(plan.Pipeline.Sensor, plan.Pipeline.Work); err != nil {
			return err
		}
	}
	if plan.Stream {
		w.supply = newStreamed(o, plan, w.verifier)
	} else if w.supply, err = newPlayed(o.Input, plan, w.verifier); err != nil {
		return err
	}
	defer w.supply.close()

	s, err := supervise(o, plan, newManifest(record.PlainRun, o, plan), w, out)
	if err != nil {
		return err
	}
	defer s.worker.Close()
	w.supply.attach(s.worker)
	return w.conduct(ctx, s, reference, o.Results)
}

func (w *eventWorkload) conduct(
	ctx context.Context, s *supervisor, reference *pipeline.Reference, destination results.Options,
) error {
	feeding, stopFeeding := context.WithCancel(context.Background())
	finishing, stopFinishing := context.WithCancel(context.Background())
	defer stopFinishing()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, stopFinishing) })()

	var helpers sync.WaitGroup
	failures := make(chan error, 3)
	helpers.Go(func() { failures <- w.supply.feed(feeding) })
	helpers.Go(func() { failures <- w.supply.verify(finishing, reference) })
	var writer *results.Writer
	if w.plan.Results {
		writer = results.Start(destination, w.plan.Pipeline, s.worker.NextResult, failures)
	}
	ending, cost := s.follow(ctx, failures)
	end := record.End{Starved: ending.Starved, Cost: cost}
	if !ending.InputEnded {
		end.Unserved = w.unserved(s)
	}

	stopFeeding()
	close(w.verifier.claims)
	awaitChecks(s, &helpers, failures)
	if finishing.Err() != nil {
		s.interrupted = true // some checks were not made
	}
	if writer != nil {
		written, err := writer.Finish(finishing.Done())
		w.resultsLost = max(s.counts().Served-written, 0)
		s.fail(err)
	}
	concluded := w.supply.conclude(ending)
	w.doubts = concluded.doubts
	s.note(concluded.notes)
	s.fail(concluded.fault)
	return s.finish(end)
}

// awaitChecks keeps the tally going while the verifier catches up, which may take long.
func awaitChecks(s *supervisor, helpers *sync.WaitGroup, failures <-chan error) {
	done := make(chan struct{})
	go func() {
		helpers.Wait()
		close(done)
	}()
	for {
		select {
		case <-done:
			for len(failures) > 0 {
				s.fail(<-failures)
			}
			return
		case <-time.After(recorder.FlushEvery):
			s.flush()
		}
	}
}

func (w *eventWorkload) hasInput() bool { return w.supply.hasInput(w.served) }

func (w *eventWorkload) notes() []string { return w.supply.notes() }

func (w *eventWorkload) take(sample *worker.Sample) {
	f := &sample.Frame
	if f.Warmup {
		return
	}
	w.served = f.Index + 1
	w.firstDue = f.Due - time.Duration(f.Index)*w.plan.Pipeline.Period
	w.supply.take(sample, w.verifyEvery > 0 && f.Index%w.verifyEvery == 0)
}

func (w *eventWorkload) counts() record.Tally {
	tally := w.verifier.counts()
	tally.Served = w.served
	tally.Doubts = w.doubts
	tally.ResultsLost = w.resultsLost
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
