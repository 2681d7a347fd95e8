package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/run/worker"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

const (
	tick  = 50 * time.Millisecond // how often samples are collected
	grace = time.Second           // how long a stopped run waits for the worker, and for the verifier
	// setupAllowance multiplies the hang timeout before the first frame: a board may take many
	// seconds to power its GPU and compile the kernels.
	setupAllowance = 12
)

var errHung = errors.New("the GPU or its driver has hung")

// A workload is what differs between a run and a probe, outside the worker.
type workload interface {
	// hasInput reports whether the worker has all that it needs for its next frame.
	hasInput() bool
	// take sees each sample, with its due time on the monotonic clock.
	take(*worker.Sample)
	counts() record.Tally
	// notes returns what has happened since the last call that the user should know.
	notes() []string
}

// A supervisor records a worker from its start to its end. It belongs to one goroutine.
type supervisor struct {
	worker   *worker.Process
	workload workload
	manifest *record.Manifest // it is complete, and written, once the worker has set itself up
	recorder *recorder.Recorder
	track    *recorder.Track
	tick     time.Duration
	// A worker that has its input has hung once no sample has come for these two together.
	longestPause, timeout time.Duration

	samples     []worker.Sample
	loopTID     int
	servedAtEnd int64 // by the worker's own count, which includes samples that were lost

	// These count ticks, not time, so that a stop signal or a suspended machine, which halt the
	// ticks too, do not look like a hang.
	idleFor, stoppedFor time.Duration

	stoppedAt   time.Duration // when the worker was asked to stop early
	interrupted bool
	err         error
}

func supervise(
	o Options, plan worker.Plan, m *record.Manifest, load workload, out recorder.Output,
) (*supervisor, error) {
	rec := recorder.New(o.Options, time.Duration(m.OriginNS), out)
	w, err := worker.Start(plan)
	if err != nil {
		return nil, err
	}
	if core := plan.Pipeline.Thread.CPU; core != nil {
		leaveCore(*core)
	}
	rec.Observe(w.PID())
	s := &supervisor{
		worker:       w,
		workload:     load,
		manifest:     m,
		recorder:     rec,
		track:        rec.NewTrack(nil),
		tick:         tick,
		longestPause: plan.Pipeline.Period,
		timeout:      o.HangTimeout,
		samples:      make([]worker.Sample, 256),
	}
	if plan.Pipeline.Period < 20*time.Microsecond {
		s.tick /= 10 // or the samples' ring would overflow between ticks
	}
	return s, nil
}

// follow records until the worker has ended, and returns its ending with what the run cost.
func (s *supervisor) follow(ctx context.Context, failures <-chan error) (worker.Ending, *record.Cost) {
	ending := s.awaitEnding(ctx, failures)
	var cost *record.Cost
	if ending.Wall > 0 {
		cost = &record.Cost{
			LoopCPU:         recorder.PercentOfCore(ending.CPU, ending.Wall),
			LoopAllocations: ending.Allocations,
			ObserverCPU:     s.recorder.ObserverCPU(),
		}
	}
	s.recorder.StopObserving()
	s.collect()
	s.servedAtEnd = ending.Served
	switch {
	case !s.recorder.HasBegun() && ctx.Err() != nil:
		s.fail(errors.New("interrupted before the first frame"))
	case ending.Failure != nil:
		s.fail(ending.Failure)
	}
	s.flush()
	return ending, cost
}

func (s *supervisor) awaitEnding(ctx context.Context, failures <-chan error) worker.Ending {
	ticker := time.NewTicker(s.tick)
	defer ticker.Stop()
	interrupt := ctx.Done()
	for {
		select {
		case ending := <-s.worker.Ending:
			return ending
		case err := <-failures:
			s.fail(err)
		case <-interrupt:
			interrupt = nil
			s.interrupted = true
			s.stop()
		case <-ticker.C:
			s.collect()
			if s.recorder.FlushIsDue(mono.Now()) {
				s.flush()
				s.recorder.CheckRoom()
				s.fail(s.recorder.Err())
			}
			if s.stoppedAt == 0 {
				s.checkProgress()
			} else if s.killIfOverdue() {
				return worker.Ending{}
			}
		}
	}
}

// checkProgress takes a tick of a worker that should be running.
func (s *supervisor) checkProgress() {
	if !s.workload.hasInput() || s.idleFor > 0 && s.worker.Suspended() {
		return
	}
	s.idleFor += s.tick
	const advice = "see dmesg, or raise --hang-timeout"
	switch begun := s.recorder.HasBegun(); {
	case !begun && s.idleFor > setupAllowance*s.timeout:
		s.fail(fmt.Errorf("the driver did not start within %v: %s", setupAllowance*s.timeout, advice))
	case begun && s.idleFor > s.longestPause+s.timeout:
		s.fail(fmt.Errorf("no frame finished for %v, so %w: %s", s.timeout, errHung, advice))
	}
}

// killIfOverdue takes a tick of a worker that was asked to stop, and reports whether it had to be killed.
func (s *supervisor) killIfOverdue() bool {
	s.stoppedFor += s.tick
	if s.stoppedFor < grace+min(s.longestPause, time.Second) {
		return false
	}
	if s.recorder.HasBegun() && !s.worker.Suspended() {
		s.fail(fmt.Errorf("the loop did not stop when asked, so %w: see dmesg", errHung))
	}
	s.worker.Kill()
	return true
}

func (s *supervisor) stop() {
	if s.stoppedAt == 0 {
		s.stoppedAt = mono.Now()
	}
	s.worker.Stop()
}

// fail keeps the first error, and ends the run.
func (s *supervisor) fail(err error) {
	if err != nil && s.err == nil {
		s.err = err
		s.stop()
	}
}

func (s *supervisor) collect() {
	select {
	case setup := <-s.worker.Setup:
		addSetup(s.manifest, setup)
		s.loopTID = setup.TID
		s.recorder.Follow(s.worker.PID(), setup.TID)
		s.recorder.Begin(s.manifest)
		s.idleFor = 0
	default:
	}
	for more := s.recorder.HasBegun(); more; {
		samples := s.worker.Samples(s.samples)
		for i := range samples {
			s.workload.take(&samples[i])
			s.track.Add(&samples[i].Frame, s.loopTID)
			s.idleFor = 0
		}
		more = len(samples) == len(s.samples)
	}
	if s.recorder.HasBegun() {
		s.note(s.workload.notes())
	}
	s.fail(s.recorder.Err())
}

func (s *supervisor) note(texts []string) {
	for _, text := range texts {
		s.recorder.Note(text)
	}
}

func (s *supervisor) flush() {
	if !s.recorder.HasBegun() {
		return
	}
	s.track.Flush()
	s.recorder.FlushReadings()
	s.recorder.Tally(s.counts())
	s.fail(s.recorder.Err())
}

func (s *supervisor) counts() *record.Tally {
	tally := s.workload.counts()
	tally.Served = max(tally.Served, s.servedAtEnd)
	return &tally
}

// finish writes the end mark, and returns why the run failed, if it did.
func (s *supervisor) finish(end record.End) error {
	if !s.recorder.HasBegun() {
		return s.err
	}
	end.Interrupted = s.interrupted
	tally := s.counts()
	if err := s.recorder.End(end, tally, s.err); err != nil || tally.Wrong == 0 {
		return err
	}
	wrong := fmt.Sprintf("%d of %d checked frames gave a wrong result", tally.Wrong, tally.Checked)
	if tally.FirstWrong != nil {
		wrong += fmt.Sprintf(", the first being frame %d", *tally.FirstWrong)
	}
	return errors.New(wrong + ": do not trust this GPU at its present clocks, and see dmesg")
}
