package causes

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/sensorname"
)

// board is the sensors at one moment, or the worst of them around a frame. A negative value is not known.
type board struct {
	at                  time.Duration
	clock, limit, volts float64
	throttle            float64 // the highest state of a cooling device
	overCurrent         float64 // events so far; around a frame, how many were added
}

var unknownBoard = board{clock: unknown, limit: unknown, volts: unknown, throttle: unknown, overCurrent: unknown}

// readings are the latest ones, in order.
type readings []board

const mostReadings = 1024

func (r *readings) add(all []record.Readings) {
	for _, sensor := range all {
		update := updater(sensor.Name)
		if update == nil {
			continue
		}
		for at, value := range sensor.All() {
			if value >= 0 {
				update(r.at(time.Duration(at)*time.Microsecond), value)
				*r = (*r)[max(len(*r)-mostReadings, 0):]
			}
		}
	}
}

// updater returns the function that puts a reading of the named sensor into a board, or nil if no rule uses it.
func updater(sensor string) func(*board, float64) {
	switch {
	case sensor == sensorname.GPUClock:
		return func(b *board, value float64) { b.clock = value }
	case sensor == sensorname.GPULimit:
		return func(b *board, value float64) { b.limit = value }
	case sensor == sensorname.SupplyVoltage:
		return func(b *board, value float64) { b.volts = value }
	case strings.HasPrefix(sensor, sensorname.ThrottlePrefix):
		return func(b *board, value float64) { b.throttle = max(b.throttle, value) }
	case strings.HasPrefix(sensor, sensorname.OverCurrentPrefix):
		return func(b *board, value float64) { b.overCurrent = max(b.overCurrent, 0) + value }
	}
	return nil
}

func (r readings) search(at time.Duration) (int, bool) {
	return slices.BinarySearchFunc(r, at, func(b board, at time.Duration) int { return cmp.Compare(b.at, at) })
}

// at returns the board at that moment, which it adds if need be.
func (r *readings) at(at time.Duration) *board {
	i, found := r.search(at)
	if !found {
		*r = slices.Insert(*r, i, unknownBoard)
		(*r)[i].at = at
	}
	return &(*r)[i]
}

// near returns the readings within a span, with the last before it and the first after it.
func (r readings) near(from, to time.Duration) readings {
	first, _ := r.search(from)
	last, _ := r.search(to)
	return r[max(first-1, 0):min(max(first, last)+1, len(r))]
}

// around returns the worst of each sensor near a span. Its limit is the one that went with the lowest clock.
func (r readings) around(from, to time.Duration) board {
	worst := unknownBoard
	for _, b := range r.near(from, to) {
		if lowest(worst.clock, b.clock) != worst.clock {
			worst.clock = b.clock
			worst.limit = b.limit
		}
		worst.volts = lowest(worst.volts, b.volts)
		worst.throttle = max(worst.throttle, b.throttle)
	}
	// A reading may fall between an over-current and the first frame that it slows.
	const lead = 100 * time.Millisecond
	fewest := float64(unknown)
	for _, b := range r.near(from-lead, to) {
		if b.overCurrent >= 0 && fewest >= 0 {
			worst.overCurrent = max(b.overCurrent-fewest, 0)
		}
		fewest = lowest(fewest, b.overCurrent)
	}
	return worst
}

// lowest returns the lower of those values that are known.
func lowest(a, b float64) float64 {
	if a < 0 || b < 0 {
		return max(a, b)
	}
	return min(a, b)
}

// A missRun is an unbroken run of misses that grew in one stage.
type missRun struct {
	next        int64 // the frame that would prolong it
	grew        record.Figure
	overCurrent float64 // the rise as it began
}

// follow takes the next frame to be judged. The board counts an over-current once, however long the clocks then stay
// cut, so a rise at the start of a run of misses is added to the clues of all of them.
func (r *missRun) follow(c *clues, misses int64) {
	if c.Index != r.next || c.grew != r.grew {
		r.grew = c.grew
		r.overCurrent = c.board.overCurrent
	} else if misses > 0 && r.overCurrent > 0 {
		c.board.overCurrent = max(c.board.overCurrent, r.overCurrent)
	}
	r.next = c.Index + misses
}
