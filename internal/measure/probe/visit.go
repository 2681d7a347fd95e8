package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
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
	err    error // the first error in setting up

	frame             record.Frame
	markCPU, markTime time.Duration // the process's CPU time, and the clock, at the last mark
}

func (p *Probe) visit(v *visit) (err error) {
	v.Probe = p
	context := p.contexts[cmp.Or(v.trial.sched, pipeline.Spin)]
	if context == nil { // on the CPU back end
		return v.trial.run(v)
	}
	v.scope, err = context.Scope()
	if err != nil {
		return err
	}
	defer closeInto(&err, v.scope)
	v.stream, err = v.scope.NewStream()
	if err != nil {
		return err
	}
	return v.trial.run(v)
}

// closeInto closes something, and reports a failure unless there already is an error.
func closeInto(err *error, c io.Closer) {
	closeErr := c.Close()
	if *err == nil {
		*err = closeErr
	}
}

// setUp takes a step of setting up, unless one has failed. It keeps the error for measure to return,
// which lets a case read as a list of steps.
func (v *visit) setUp(do func() error) {
	if v.err == nil {
		v.err = do()
	}
}

// create is like [visit.setUp], for a step that makes something.
func create[T any](v *visit, build func() (T, error)) (value T) {
	if v.err == nil {
		value, v.err = build()
	}
	return value
}

// buffer returns device memory that is zero.
func (v *visit) buffer(size int) cudaops.Buffer {
	return create(v, func() (cudaops.Buffer, error) {
		b, err := v.scope.Alloc(size)
		if err != nil {
			return b, err
		}
		return b, v.stream.Zero(b)
	})
}

func (v *visit) pinned(size int) []byte {
	return create(v, func() ([]byte, error) { return v.scope.AllocPinned(size) })
}

func (v *visit) mapped(size int) (host []byte, buffer cudaops.Buffer) {
	host = create(v, func() (host []byte, err error) {
		host, buffer, err = v.scope.AllocMapped(size)
		return host, err
	})
	clear(host)
	return host, buffer
}

func (v *visit) kernel(name string, parameter any) *cudaops.Kernel {
	return create(v, func() (*cudaops.Kernel, error) { return kernels.Find(v.scope, name, parameter) })
}

// hold returns a function that enqueues a kernel which runs for so long.
func (v *visit) hold(d time.Duration) func(*cudaops.Stream) error {
	if v.err == nil && v.timer.Tick == 0 {
		v.err = fmt.Errorf("%w: this GPU's timer stands still", errors.ErrUnsupported)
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
	start := create(v, v.scope.NewTimedEvent)
	end := create(v, v.scope.NewTimedEvent)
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
		if err != nil {
			return err
		}
		if err := v.ctx.Err(); err != nil {
			return err
		}
		v.emit(i == 0)
	}
	return nil
}

// sample fills in v.frame. It is stamped if the events are not nil.
func (v *visit) sample(s step, due time.Duration, start, end *cudaops.Event) error {
	if s.before != nil {
		if err := s.before(); err != nil {
			return err
		}
	}
	began := mono.Now()
	if err := v.stream.Record(start); err != nil {
		return err
	}
	if err := s.submit(); err != nil {
		return err
	}
	if err := v.stream.Record(end); err != nil {
		return err
	}
	submitted := mono.Now()
	if err := s.wait(); err != nil {
		return err
	}
	done := mono.Now()
	v.frame = record.Frame{
		Due:    due,
		Wake:   began - due,
		Work:   done - began,
		Split:  true,
		Submit: submitted - began,
		CPU:    v.cpuSinceMark(began),
	}
	device, err := deviceTime(start, end)
	if err != nil {
		return err
	}
	v.frame.SetDevice(device)
	if s.scan != nil {
		return v.addClock(s.scan)
	}
	return nil
}

// deviceTime returns the GPU's time between two events, which may be nil.
func deviceTime(start, end *cudaops.Event) (time.Duration, error) {
	if end == nil {
		return record.NotMeasured, nil
	}
	if err := end.Synchronize(); err != nil {
		return 0, err
	}
	return end.Since(start)
}

// addClock gives v.frame the kernel's own time, and the clock at which it ran.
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

// mark starts the count of a sample's CPU time. That includes the sleep before the sample, and the driver's threads.
func (v *visit) mark() {
	v.markCPU = mono.ProcessCPU()
	v.markTime = mono.Now()
}

func (v *visit) cpuSinceMark(began time.Duration) time.Duration {
	used := mono.ProcessCPU() - v.markCPU
	if v.config.Pace == pipeline.Busy {
		used -= began - v.markTime // the pace's spinning is not the case's cost
	}
	return max(used, 0)
}

// emit numbers v.frame, and passes it on.
func (v *visit) emit(warmup bool) {
	taken := &v.trial.measured
	if warmup {
		taken = &v.trial.warmups
	} else {
		v.served++
	}
	v.frame.Case = v.number
	v.frame.Warmup = warmup
	v.frame.Index = *taken
	*taken++
	v.sink(&v.frame)
}
