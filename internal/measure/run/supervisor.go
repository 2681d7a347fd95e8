package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"jetlag/internal/measure/evidence"
	"jetlag/internal/measure/run/worker"
	"jetlag/internal/measure/telemetry"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

const (
	tick       = 50 * time.Millisecond // how often samples are collected
	flushEvery = time.Second           // so a crash loses little more than this
	grace      = time.Second           // how long a stopped run waits for the worker, and for the verifier
	// setupAllowance multiplies the hang timeout before the first frame: a board may take many
	// seconds to power its GPU and compile the kernels.
	setupAllowance = 12
)

var errHung = errors.New("the GPU or its driver has hung")

// A supervisor records a worker from its start to its end. It belongs to one goroutine.
type supervisor struct {
	worker   *worker.Process
	manifest *record.Manifest
	recorder *recorder
	sensors  *telemetry.Sampler
	tick     time.Duration
	// A worker that owes a sample has hung after pause and timeout together.
	pause, timeout time.Duration

	// The caller sets these.
	owes    func() bool
	observe func(*worker.Sample)
	tally   func() record.Tally

	samples        []worker.Sample
	setUp          bool // the manifest is complete, and sent
	served         int64
	flushedAt      time.Duration
	cpu, startedAt time.Duration

	// These count ticks, not time, so that a stop signal or a suspended machine, which halt the
	// ticks too, do not look like a hang.
	idleFor, stoppedFor time.Duration

	stoppedAt   time.Duration // when the worker was asked to stop early
	interrupted bool
	err         error
}

func supervise(o Options, plan worker.Plan, manifest *record.Manifest, sink func(*record.Batch) error) (*supervisor, error) {
	origin := time.Duration(manifest.OriginNS)
	sensors := telemetry.New(o.Telemetry, origin)
	w, err := worker.Start(plan)
	if err != nil {
		return nil, err
	}
	if core := plan.Pipeline.Thread.CPU; core != nil {
		leaveCore(*core)
	}
	sensors.Start(w.PID())
	collector := evidence.Start(o.Telemetry.WantsEvidence() && plan.Probe == nil, origin)
	collector.Follow(w.PID(), w.PID()) // as good as always, the loop has the first thread
	s := &supervisor{
		worker: w, manifest: manifest, recorder: newRecorder(o.Resolution, collector, sink), samples: make([]worker.Sample, 256),
		sensors: sensors,
		tick:    tick, pause: plan.Pipeline.Period, timeout: o.HangTimeout, cpu: mono.ProcessCPU(), startedAt: mono.Now(),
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
			LoopCPU: percent(ending.CPU, ending.Wall), LoopAllocations: ending.Allocations,
			ObserverCPU: percent(mono.ProcessCPU()-s.cpu, mono.Now()-s.startedAt),
		}
	}
	s.recorder.evidence.Stop()
	s.sensors.Stop()
	s.collect()
	s.served = max(s.served, ending.Served)
	switch {
	case !s.setUp && ctx.Err() != nil:
		s.fail(errors.New("interrupted before the first frame"))
	case ending.Error != "":
		s.fail(errors.New(ending.Error))
	}
	s.flush()
	return ending, cost
}

func (s *supervisor) awaitEnding(ctx context.Context, failures <-chan error) worker.Ending {
	ticker := time.NewTicker(s.tick)
	defer ticker.Stop()
	for interrupt := ctx.Done(); ; {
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
			if mono.Now()-s.flushedAt >= flushEvery {
				s.flush()
			}
			if s.stoppedAt == 0 {
				s.checkProgress()
			} else if s.stoppedFor += s.tick; s.stoppedFor >= grace+min(s.pause, time.Second) {
				if s.setUp && !s.worker.Suspended() {
					s.fail(fmt.Errorf("the loop did not stop when asked, so %w: see dmesg", errHung))
				}
				s.worker.Kill()
				return worker.Ending{}
			}
		}
	}
}

func (s *supervisor) checkProgress() {
	if !s.owes() || s.idleFor > 0 && s.worker.Suspended() {
		return
	}
	s.idleFor += s.tick
	switch {
	case !s.setUp && s.idleFor > setupAllowance*s.timeout:
		s.fail(fmt.Errorf("the driver did not start within %v: see dmesg, or raise --hang-timeout", setupAllowance*s.timeout))
	case s.setUp && s.idleFor > s.pause+s.timeout:
		s.fail(fmt.Errorf("no frame finished for %v, so %w: see dmesg, or raise --hang-timeout", s.timeout, errHung))
	}
}

func (s *supervisor) stop() {
	s.stoppedAt = cmp.Or(s.stoppedAt, mono.Now())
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
		s.recorder.tid = setup.TID
		s.recorder.evidence.Follow(s.worker.PID(), setup.TID)
		s.recorder.Send(record.Batch{Kind: record.KindManifest, Manifest: s.manifest})
		s.setUp, s.flushedAt, s.idleFor = true, mono.Now(), 0
	default:
	}
	for more := s.setUp; more; {
		samples := s.worker.Samples(s.samples)
		for i := range samples {
			s.observe(&samples[i])
			f := &samples[i].Frame
			f.Due -= time.Duration(s.manifest.OriginNS)
			s.recorder.add(f)
			s.idleFor = 0
		}
		more = len(samples) == len(s.samples)
	}
	s.fail(s.recorder.Err())
}

func (s *supervisor) flush() {
	if s.setUp {
		s.flushedAt = mono.Now()
		s.recorder.flush()
		s.recorder.SendReadings(s.recorder.evidence.Take(), s.sensors.Take())
		s.recorder.Send(record.Batch{Kind: record.KindTally, Tally: s.counts()})
		s.fail(s.recorder.Err())
	}
}

func (s *supervisor) counts() *record.Tally {
	tally := s.tally()
	tally.Served = s.served
	return &tally
}

// finish writes the end mark, and returns why the run failed, if it did.
func (s *supervisor) finish(end record.End) error {
	if !s.setUp {
		return s.err
	}
	end.Interrupted = s.interrupted
	if s.err != nil {
		end.Error = s.err.Error()
	}
	tally := s.counts()
	s.recorder.Send(record.Batch{Kind: record.KindEnd, End: &end, Tally: tally, Manifest: s.manifest})
	if err := cmp.Or(s.err, s.recorder.Err()); err != nil || tally.Wrong == 0 {
		return err
	}
	wrong := fmt.Sprintf("%d of %d checked frames gave a wrong result", tally.Wrong, tally.Checked)
	if tally.FirstWrong != nil {
		wrong += fmt.Sprintf(", the first being frame %d", *tally.FirstWrong)
	}
	return errors.New(wrong + ": do not trust this GPU at its present clocks, and see dmesg")
}

func percent(part, whole time.Duration) float64 {
	return math.Round(1000*part.Seconds()/max(whole, 1).Seconds()) / 10
}
