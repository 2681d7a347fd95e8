package kernels

import (
	"math"
	"time"

	"jetlag/cudaops"
	"jetlag/internal/sys/mono"
)

// Timer describes the clock by which kernels time themselves (%globaltimer). It is zero if that stands still.
type Timer struct {
	Step time.Duration // its resolution
	Tick float64       // nanoseconds per count
}

// Duration converts a count. It is negative if the timer stands still.
func (t Timer) Duration(ticks uint32) time.Duration {
	if t.Tick == 0 {
		return -1
	}
	return time.Duration(float64(ticks) * t.Tick)
}

// Ticks converts a duration of up to a second or two. It is zero if the timer stands still.
func (t Timer) Ticks(d time.Duration) uint32 {
	if t.Tick == 0 {
		return 0
	}
	return uint32(min(float64(d)/t.Tick, math.MaxInt32))
}

// A timerReading pairs the GPU's timer with the host's clock.
type timerReading struct {
	step, count       uint32
	host, uncertainty time.Duration // the count was read within host ± uncertainty
}

// Calibrate measures the timer against the host's clock. PTX promises neither its step nor
// its rate: it counts whole microseconds before Hopper, and a Nano feeds it 19.2 MHz for 31.25.
func Calibrate(context *cudaops.Context, stream *cudaops.Stream) (Timer, error) {
	buffer, err := context.Alloc(8)
	if err != nil {
		return Timer{}, err
	}
	pointer := buffer.Pointer()
	kernel, err := Find(context, "read_timer", &pointer)
	if err != nil {
		return Timer{}, err
	}
	first, err := readTimer(stream, kernel, buffer)
	if err != nil {
		return Timer{}, err
	}
	mono.SleepUntil(mono.Now() + 50*time.Millisecond)
	second, err := readTimer(stream, kernel, buffer)
	if err != nil {
		return Timer{}, err
	}
	return timerBetween(first, second), nil
}

// readTimer returns the least uncertain of several readings. The kernel leaves the step and the count in buffer.
func readTimer(stream *cudaops.Stream, kernel *cudaops.Kernel, buffer cudaops.Buffer) (timerReading, error) {
	const tries = 8
	best := timerReading{uncertainty: math.MaxInt64}
	received := make([]byte, 8)
	for range tries {
		before := mono.Now()
		if err := stream.Launch(kernel, 1, 1); err != nil {
			return timerReading{}, err
		}
		if err := stream.CopyOut(received, buffer); err != nil {
			return timerReading{}, err
		}
		if err := stream.Synchronize(); err != nil {
			return timerReading{}, err
		}
		uncertainty := (mono.Now() - before) / 2
		if uncertainty < best.uncertainty {
			out := View[[2]uint32](received)
			best = timerReading{step: out[0], count: out[1], host: before + uncertainty, uncertainty: uncertainty}
		}
	}
	return best, nil
}

func timerBetween(first, second timerReading) Timer {
	counted := time.Duration(second.count - first.count)
	passed := second.host - first.host
	// The count has 32 bits, so after a long stall it may have wrapped.
	if second.step == 0 || counted == 0 || passed > math.MaxUint32 {
		return Timer{}
	}
	tick := float64(passed) / float64(counted)
	if (passed - counted).Abs() <= first.uncertainty+second.uncertainty+time.Duration(second.step) {
		tick = 1 // The nominal rate lies within the error of this measurement.
	}
	return Timer{Step: time.Duration(float64(second.step) * tick), Tick: tick}
}
