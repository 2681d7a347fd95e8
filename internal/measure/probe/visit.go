package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"jetlag/cudaops"
	"jetlag/internal/record"
	"jetlag/internal/sys/kernels"
	"jetlag/internal/sys/mono"
	"jetlag/pipeline"
)

// A visit takes some samples of a case in a row. With no samples it only sets the case up.
type visit struct {
	*Probe
	ctx     context.Context
	trial   *trial
	number  int // of the case
	samples int
	sink    func(*record.Frame)

	scope  *cudaops.Context // what the visit allocates ends with it
	stream *cudaops.Stream
	err    error // the first of setting up

	frame             record.Frame
	markCPU, markTime time.Duration
}

func (p *Probe) visit(v *visit) (err error) {
	v.Probe = p
	if context := p.contexts[cmp.Or(v.trial.sched, pipeline.Spin)]; context != nil {
		if v.scope, err = context.Scope(); err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, v.scope.Close()) }()
		if v.stream, err = v.scope.NewStream(); err != nil {
			return err
		}
	}
	return v.trial.run(v)
}

// keep notes an error of setting up, for measure to return. It lets a case read as a list of steps.
func keep[T any](v *visit, create func() (T, error)) (value T) {
	if v.err == nil {
		value, v.err = create()
	}
	return value
}

// buffer returns device memory that is zero.
func (v *visit) buffer(size int) cudaops.Buffer {
	return keep(v, func() (cudaops.Buffer, error) {
		b, err := v.scope.Alloc(size)
		if err != nil {
			return b, err
		}
		return b, v.stream.Zero(b)
	})
}

func (v *visit) pinned(size int) []byte {
	return keep(v, func() ([]byte, error) { return v.scope.AllocPinned(size) })
}

func (v *visit) mapped(size int) (host []byte, buffer cudaops.Buffer) {
	host = keep(v, func() (host []byte, err error) {
		host, buffer, err = v.scope.AllocMapped(size)
		return host, err
	})
	clear(host)
	return host, buffer
}

func (v *visit) kernel(name string, parameter any) *cudaops.Kernel {
	return keep(v, func() (*cudaops.Kernel, error) { return kernels.Find(v.scope, name, parameter) })
}

// hold returns a function that enqueues a kernel which runs for so long.
func (v *visit) hold(d time.Duration) func(*cudaops.Stream) error {
	if v.timer.Tick == 0 {
		v.err = cmp.Or(v.err, fmt.Errorf("%w: this GPU's timer stands still", errors.ErrUnsupported))
	}
	kernel := v.kernel("idle", &kernels.Idle{Ticks: v.timer.Ticks(d)})
	return func(s *cudaops.Stream) error { return s.Launch(kernel, 1, 1) }
}

// A step is one sample of a case.
type step struct {
	before func() error // not timed; may be nil
	submit func() error
	wait   func() error // nil waits for the stream
	scan   *scanner     // if set, its last launch gives the kernel's own time and clock
	// Stamps slow a sample down, so only one in so many has them. Zero is none.
	stampEvery int
	// With a gap, a sample is due that long after the last one ended. Otherwise it is due at the next period.
	gap *time.Duration
}

// measure takes one sample of warm-up, and then the visit's samples.
func (v *visit) measure(s step) error {
	start := keep(v, v.scope.NewTimedEvent)
	end := keep(v, v.scope.NewTimedEvent)
	if v.err != nil || v.samples == 0 {
		return v.err
	}
	if s.wait == nil {
		s.wait = v.stream.Synchronize
	}
	if err := v.scope.Synchronize(); err != nil {
		return err
	}
	due := mono.Now()
	for i := range 1 + v.samples {
		v.mark()
		if s.gap != nil && i > 0 {
			due = v.markTime + *s.gap
		} else {
			due += ((v.markTime-due)/v.config.Period + 1) * v.config.Period
		}
		if v.config.Pace == pipeline.Busy {
			mono.SpinUntil(due)
		} else {
			mono.SleepUntil(due)
		}
		var err error
		if s.stampEvery > 0 && i%s.stampEvery == 0 {
			err = v.sample(s, due, start, end)
		} else {
			err = v.sample(s, due, nil, nil)
		}
		if err := cmp.Or(err, v.ctx.Err()); err != nil {
			return err
		}
		v.emit(i == 0)
	}
	return nil
}

// sample fills in v.frame. It is stamped if the events are not nil.
func (v *visit) sample(s step, due time.Duration, start, end *cudaops.Event) (err error) {
	if s.before != nil {
		err = s.before()
	}
	began := mono.Now()
	if err := cmp.Or(err, v.stream.Record(start), s.submit(), v.stream.Record(end)); err != nil {
		return err
	}
	submitted := mono.Now()
	if err := s.wait(); err != nil {
		return err
	}
	done := mono.Now()
	f := &v.frame
	*f = record.Frame{
		Due: due, Wake: began - due, Work: done - began, Split: true, Submit: submitted - began, CPU: v.cpuSinceMark(began),
		CopyIn: -1, Kernels: -1, CopyOut: -1, Running: -1,
	}
	if end != nil {
		if err := end.Synchronize(); err != nil {
			return err
		}
		f.Flags |= record.Stamped
		if f.Device, err = end.Since(start); err != nil {
			return err
		}
	}
	if s.scan != nil {
		return v.addClock(s.scan)
	}
	return nil
}

func (v *visit) addClock(scan *scanner) error {
	out, err := scan.result()
	if err != nil || out.Ticks == 0 || v.timer.Tick == 0 {
		return err
	}
	f := &v.frame
	f.Running = v.timer.Duration(out.Ticks)
	f.ClockMHz = int64(math.Round(float64(out.Cycles) / record.Microseconds(f.Running)))
	if 10*f.ClockMHz < 9*int64(v.device.ClockMHz) {
		f.Flags |= record.Throttled
	}
	return nil
}

// mark starts the count of a sample's CPU time. It takes in the sleep before the sample, and the driver's threads.
func (v *visit) mark() { v.markCPU, v.markTime = mono.ProcessCPU(), mono.Now() }

func (v *visit) cpuSinceMark(began time.Duration) time.Duration {
	used := mono.ProcessCPU() - v.markCPU
	if v.config.Pace == pipeline.Busy {
		used -= began - v.markTime // the pace's spinning is not the case's cost
	}
	return max(used, 0)
}

// emit numbers v.frame, and passes it on.
func (v *visit) emit(warmup bool) {
	taken := &v.trial.taken[0]
	if warmup {
		taken = &v.trial.taken[1]
	} else {
		v.served++
	}
	v.frame.Case = v.number
	v.frame.Warmup = warmup
	v.frame.Index = *taken
	*taken++
	v.sink(&v.frame)
}
