package pipeline

import (
	"cmp"
	"math"
	"time"

	"jetlag/cudaops"
	"jetlag/internal/mono"
)

// Timer describes the clock by which kernels time themselves (%globaltimer).
// It is zero if it was not measured, or stands still.
type Timer struct {
	Step time.Duration // its resolution
	Tick float64       // nanoseconds per count: 1, except where a board feeds it the wrong clock
}

// stamps measures a frame on the GPU.
type stamps struct {
	// marks lie before the copy in, after it, after the kernels and after the copy out.
	// They are recorded anew in each frame, because the driver's times coarsen with distance.
	marks [4]*cudaops.Event
	timer Timer
}

func (s *stamps) create(context *cudaops.Context, timer Timer) (err error) {
	s.timer = timer
	for i := 0; i < len(s.marks) && err == nil; i++ {
		s.marks[i], err = context.NewTimedEvent()
	}
	return err
}

func (s *stamps) read(times *DeviceTimes, ticks uint32) (err error) {
	times.Running = -1
	if s.timer.Tick > 0 {
		times.Running = time.Duration(float64(ticks) * s.timer.Tick)
	}
	for i, span := range [...]*time.Duration{&times.CopyIn, &times.Kernels, &times.CopyOut} {
		if *span, err = s.marks[i+1].Since(s.marks[i]); err != nil {
			return err
		}
	}
	return nil
}

// A timerReading pairs the GPU's timer with the host's clock.
type timerReading struct {
	step, count uint32
	host, doubt time.Duration // the count was read within host ± doubt
}

// calibrateTimer measures the timer against the host's clock. PTX promises neither its step nor
// its rate: it counts whole microseconds before Hopper, and a Nano feeds it 19.2 MHz for 31.25.
func calibrateTimer(context *cudaops.Context, stream *cudaops.Stream, module *cudaops.Module) (Timer, error) {
	buffer, err := context.Alloc(8)
	if err != nil {
		return Timer{}, err
	}
	pointer := buffer.Pointer()
	kernel, err := module.Kernel("read_timer", &pointer)
	if err != nil {
		return Timer{}, err
	}
	var readings [2]timerReading
	received := make([]byte, 8)
	for i := range readings {
		mono.SleepUntil(mono.Now() + time.Duration(i)*50*time.Millisecond)
		readings[i].doubt = math.MaxInt64
		for range 8 { // keep the tightest of several tries
			before := mono.Now()
			if err := cmp.Or(stream.Launch(kernel, 1, 1), stream.CopyOut(received, buffer), stream.Synchronize()); err != nil {
				return Timer{}, err
			}
			if doubt := (mono.Now() - before) / 2; doubt < readings[i].doubt {
				out := view[[2]uint32](received)
				readings[i] = timerReading{out[0], out[1], before + doubt, doubt}
			}
		}
	}
	return timerBetween(readings[0], readings[1]), nil
}

func timerBetween(first, second timerReading) Timer {
	counted, passed := time.Duration(second.count-first.count), second.host-first.host
	// The count has 32 bits, so after a long stall it may have wrapped.
	if second.step == 0 || counted == 0 || passed > math.MaxUint32 {
		return Timer{}
	}
	tick := float64(passed) / float64(counted)
	if (passed - counted).Abs() <= first.doubt+second.doubt+time.Duration(second.step) {
		tick = 1 // nominal, as far as this can tell
	}
	return Timer{Step: time.Duration(float64(second.step) * tick), Tick: tick}
}
