package events

// counter extends a wrapping count of the given number of bits to 64.
type counter struct {
	bits        uint
	last, carry int64
}

// extend takes a fall by half the range or more for a wrap, and a lesser one for a step back.
func (c *counter) extend(stored uint32) int64 {
	value := int64(stored)
	if c.last-value >= 1<<(c.bits-1) {
		c.carry += 1 << c.bits
	}
	c.last = value
	return c.carry + value
}

// maxJitter is how far (µs) an event may lag and still be placed before a wrap already passed.
const maxJitter = 1_000_000

// eventClock extends the 32-bit time that some formats store with each event. Unlike the
// TIME_HIGH words of RAW files these come out of order, so they can cross a wrap both ways.
type eventClock struct{ counter }

func newEventClock() eventClock { return eventClock{counter{bits: 32}} }

func (c *eventClock) time(stored uint32) int64 {
	if c.carry > 0 && int64(stored)-c.last >= 1<<32-maxJitter {
		c.carry -= 1 << 32
	}
	return c.extend(stored)
}
