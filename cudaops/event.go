package cudaops

import (
	"math"
	"time"
)

// Event marks a point in a stream.
type Event struct {
	context *Context
	handle  uintptr
}

// NewEvent creates an event to wait for. It keeps no time, which makes it cheaper.
func (c *Context) NewEvent() (*Event, error) {
	const disableTimingFlag = 2
	return c.newEvent(disableTimingFlag)
}

// NewTimedEvent creates an event that the GPU stamps with its own clock.
func (c *Context) NewTimedEvent() (*Event, error) { return c.newEvent(0) }

func (c *Context) newEvent(flags uintptr) (*Event, error) {
	if c.policy == Block {
		const blockingSyncFlag = 1 // without it, waiting for an event spins whatever the context's policy
		flags |= blockingSyncFlag
	}
	handle, err := c.create(cuEventCreate, cuEventDestroy, flags)
	if err != nil {
		return nil, err
	}
	return &Event{c, handle}, nil
}

// Synchronize waits until the stream has reached the event.
func (e *Event) Synchronize() error { return e.context.call(cuEventSynchronize, e.handle) }

// Since returns the GPU's time between two timed events, both completed. The driver gives it as
// a float32, whose step is 1 µs at 8 s and 250 µs at an hour: keep the events close together.
func (e *Event) Since(start *Event) (time.Duration, error) {
	bits, err := e.context.get(cuEventElapsedTime, start.handle, e.handle)
	milliseconds := float64(math.Float32frombits(uint32(bits)))
	return time.Duration(math.Round(milliseconds * float64(time.Millisecond))), err
}
