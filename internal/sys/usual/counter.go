// Package usual judges a board's signals against their own usual level or rate. A healthy Orin may count
// over-currents all the time, and a battery's voltage falls all the time, so a change alone is no sign of a fault.
package usual

import (
	"math"
	"slices"
	"time"

	"jetlag/internal/sys/stats"
)

// paceSpan is the time in which a pace counts events. Sensors are normally read so often.
const paceSpan = 250 * time.Millisecond

// A Pace is how many events a counter gained in a quarter of a second.
type Pace float64

// PaceOf returns that of a rise between two readings. Readings that are closer cannot make one event look like many.
func PaceOf(events float64, took time.Duration) Pace {
	return Pace(max(events, 0) * float64(paceSpan) / float64(max(took, paceSpan)))
}

// PerSecond is the pace as a rate.
func (p Pace) PerSecond() float64 { return float64(p) / paceSpan.Seconds() }

// StandsOut reports whether the pace is over twice the steady one, by more than chance would make it.
// Where the counter is normally still, any rise does.
func (p Pace) StandsOut(steady Pace) bool {
	if steady == 0 {
		return p > 0
	}
	return float64(p) > 2*float64(steady)+4*math.Sqrt(float64(steady))
}

// Steady returns the usual one among some paces, or zero unless rising is usual. It may reorder and overwrite them.
func Steady(paces []Pace) Pace {
	all := len(paces)
	rises := slices.DeleteFunc(paces, func(p Pace) bool { return p <= 0 })
	if !isCommon(len(rises), all) {
		return 0
	}
	slices.Sort(rises)
	return stats.Median(rises)
}

// isCommon asks for a greater share where there are few rises to go by.
func isCommon(rises, all int) bool {
	return rises >= 2 && 2*rises >= all || rises >= 5 && 3*rises >= all
}

// A Counter follows a count of events, in constant memory. The zero value is ready.
type Counter struct {
	readings     int
	at, lastRise time.Duration
	count        float64

	events float64
	rises  int
	// sustained is the time of the rises that came soon after another. A board may rise only while it is busy.
	sustained time.Duration
	latest    []Pace // of the last rises
	burst     Alarm  // the last rise that stood out from those before it
}

// An Alarm is a rise that is not the counter's habit.
type Alarm struct {
	At     time.Duration // of the last reading that showed it
	Events float64
	// These are zero unless it was a burst in a counter that rises steadily.
	Pace, Steady Pace
}

// Add takes the next reading.
func (c *Counter) Add(at time.Duration, count float64) {
	const (
		soon                = 2 * time.Second
		leastKept, mostKept = 4, 32
	)
	if events := count - c.count; c.readings > 0 && events > 0 {
		pace := PaceOf(events, at-c.at)
		if len(c.latest) >= leastKept && pace > 2*slices.Min(c.latest) {
			if steady := Steady(slices.Clone(c.latest)); pace.StandsOut(steady) {
				c.burst = Alarm{At: at, Events: events, Pace: pace, Steady: steady}
			}
		}
		if c.rises > 0 && at-c.lastRise <= soon {
			c.sustained += at - c.at
		}
		c.latest = append(c.latest[max(len(c.latest)+1-mostKept, 0):], pace)
		c.events += events
		c.rises++
		c.lastRise = at
	}
	c.readings++
	c.at = at
	c.count = count
}

// Readings is how many it has taken.
func (c *Counter) Readings() int { return c.readings }

// IsSteady reports whether rising is its habit: it has risen for much of the time, or for ten seconds in all.
func (c *Counter) IsSteady() bool {
	const habit = 10 * time.Second
	return isCommon(c.rises, c.readings-1) || c.sustained >= habit
}

// Alarm returns all its rises so far, or if it is steady, the last burst.
func (c *Counter) Alarm() (Alarm, bool) {
	if c.IsSteady() {
		return c.burst, c.burst.Events > 0
	}
	return Alarm{At: c.lastRise, Events: c.events}, c.events > 0
}
