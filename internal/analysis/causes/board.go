package causes

import (
	"slices"
	"sort"
	"strings"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/sensorname"
	"jetlag/internal/sys/usual"
)

// mostCounters is how many over-current counters are told apart. An Orin or a Thor has three.
const mostCounters = 4

// paces has one for each over-current counter, since one may rise all the time while another's single event matters.
type paces [mostCounters]usual.Pace

// A clock is a rate in MHz, beside the highest that it may take.
type clock struct{ rate, limit float64 }

// board is the sensors at one moment, or the worst of them around a frame. A negative value is not known.
type board struct {
	at          time.Duration
	gpu, memory clock
	memoryLoad  float64
	// usualVolts is what the readings before it would make of the supply by now.
	volts, usualVolts float64
	throttle          float64 // the highest state of a cooling device
	// rise is how fast each over-current counter rose since its last reading.
	rise paces

	// Only the board around a frame has these. The first is how fast each counter rises in the seconds beside it.
	// The second is the fastest rise that stands out, once the frame has been set against the normal.
	riseBeside  paces
	overCurrent burst
}

// A burst is a counter's pace, beside its steady one.
type burst struct{ pace, steady usual.Pace }

var unknownBoard = board{
	gpu:         clock{unknown, unknown},
	memory:      clock{unknown, unknown},
	memoryLoad:  unknown,
	volts:       unknown,
	throttle:    unknown,
	rise:        paces{unknown, unknown, unknown, unknown},
	overCurrent: burst{pace: unknown},
}

// sensors turns readings into boards.
type sensors struct {
	readings
	supply   usual.Supply
	counters []counter
}

// A counter is the last reading of an over-current count.
type counter struct {
	name  string
	at    time.Duration
	count float64
}

// readings are the latest ones, in order.
type readings []board

const mostReadings = 1024

func (s *sensors) add(all []record.Readings) {
	for _, sensor := range all {
		update := s.updater(sensor.Name)
		if update == nil {
			continue
		}
		for at, value := range sensor.All() {
			if value >= 0 {
				update(s.at(time.Duration(at)*time.Microsecond), value)
				s.readings = s.readings[max(len(s.readings)-mostReadings, 0):]
			}
		}
	}
}

// updater returns the function that puts a reading of the named sensor into a board, or nil if no rule uses it.
func (s *sensors) updater(sensor string) func(*board, float64) {
	switch {
	case sensor == sensorname.GPUClock:
		return func(b *board, value float64) { b.gpu.rate = value }
	case sensor == sensorname.GPULimit:
		return func(b *board, value float64) { b.gpu.limit = value }
	case sensor == sensorname.MemoryClock:
		return func(b *board, value float64) { b.memory.rate = value }
	case sensor == sensorname.MemoryLimit:
		return func(b *board, value float64) { b.memory.limit = value }
	case sensor == sensorname.MemoryLoad:
		return func(b *board, value float64) { b.memoryLoad = value }
	case sensor == sensorname.SupplyVoltage:
		return func(b *board, value float64) {
			b.volts = value
			b.usualVolts = s.supply.Add(value)
		}
	case strings.HasPrefix(sensor, sensorname.ThrottlePrefix):
		return func(b *board, value float64) { b.throttle = max(b.throttle, value) }
	case strings.HasPrefix(sensor, sensorname.OverCurrentPrefix):
		return func(b *board, value float64) { s.count(sensor, b, value) }
	}
	return nil
}

// count takes a reading of an over-current counter.
func (s *sensors) count(name string, b *board, count float64) {
	i := slices.IndexFunc(s.counters, func(c counter) bool { return c.name == name })
	switch {
	case i < 0 && len(s.counters) < mostCounters:
		s.counters = append(s.counters, counter{name, b.at, count})
	case i >= 0 && b.at > s.counters[i].at:
		b.rise[i] = usual.PaceOf(count-s.counters[i].count, b.at-s.counters[i].at)
		s.counters[i] = counter{name, b.at, count}
	}
}

func (r readings) search(at time.Duration) (int, bool) {
	// Most are sought among the latest.
	const latest = 8
	first := max(len(r)-latest, 0)
	if first > 0 && r[first].at >= at {
		first = 0
	}
	i := first + sort.Search(len(r)-first, func(i int) bool { return r[first+i].at >= at })
	return i, i < len(r) && r[i].at == at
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

// between is like near, but leaves out the first, so that each one's rises are of a time that meets the span.
func (r readings) between(from, to time.Duration) readings {
	near := r.near(from, to)
	return near[min(1, len(near)):]
}

// around returns the worst of each sensor near a span, with the limit or the usual level that went with it.
func (r readings) around(from, to time.Duration) board {
	worst := unknownBoard
	for _, b := range r.near(from, to) {
		worst.gpu = worst.gpu.orSlower(b.gpu)
		worst.memory = worst.memory.orSlower(b.memory)
		worst.memoryLoad = max(worst.memoryLoad, b.memoryLoad)
		if lowest(worst.volts, b.volts) != worst.volts {
			worst.volts = b.volts
			worst.usualVolts = b.usualVolts
		}
		worst.throttle = max(worst.throttle, b.throttle)
	}
	// A reading may fall between an over-current and the first frame that it slows.
	const lead = 100 * time.Millisecond
	for _, b := range r.between(from-lead, to) {
		for i, pace := range b.rise {
			worst.rise[i] = max(worst.rise[i], pace)
		}
	}
	// A counter may begin or cease to rise with the program's work, so either side will do.
	const beside = 3 * time.Second
	for i, pace := range worst.rise {
		if pace > 0 {
			before := r.between(from-beside, to).steadyRise(i)
			after := r.between(from, to+beside).steadyRise(i)
			worst.riseBeside[i] = max(before, after)
		}
	}
	return worst
}

// steadyRise returns the usual pace of one over-current counter.
func (r readings) steadyRise(counter int) usual.Pace {
	known := make([]usual.Pace, 0, len(r))
	for i := range r {
		if pace := r[i].rise[counter]; pace >= 0 {
			known = append(known, pace)
		}
	}
	return usual.Steady(known)
}

func (c clock) orSlower(other clock) clock {
	if lowest(c.rate, other.rate) != c.rate {
		return other
	}
	return c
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
	overCurrent burst // as it began
}

// follow takes the next frame to be judged. The board counts an over-current once, however long the clocks then stay
// cut, so a rise at the start of a run of misses is added to the clues of all of them.
func (r *missRun) follow(c *clues, misses int64) {
	if c.Index != r.next || c.grew != r.grew {
		r.grew = c.grew
		r.overCurrent = c.board.overCurrent
	} else if misses > 0 && r.overCurrent.pace > max(c.board.overCurrent.pace, 0) {
		c.board.overCurrent = r.overCurrent
	}
	r.next = c.Index + misses
}
