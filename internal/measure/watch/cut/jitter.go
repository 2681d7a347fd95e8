package cut

import (
	"slices"
	"time"

	"jetlag/internal/sys/stats"
)

// This file finds delays that are too short to move a frame out of its slot. A source that drifts, or that shifts for
// good, delays nothing. So a frame is late by as much as it lies behind both an earlier frame and a later one.

const (
	// So many frames are looked at on each side, and later ones for no longer than jitterTime.
	jitterFrames = 32
	jitterTime   = 2 * time.Second
)

// shortestDelay is about as closely as the slots are known.
func shortestDelay(period time.Duration) time.Duration { return max(period/50, 200*time.Microsecond) }

// A mark is the start of a frame, and the number of its slot.
type mark struct {
	start time.Duration
	slot  int64
}

// A suspect is a frame that is held back, and lies so far behind the earlier ones.
type suspect struct {
	mark
	turn   *turn
	behind time.Duration
}

type jitter struct {
	period  time.Duration // as measured
	earlier []mark
	held    []suspect
}

// behind returns how much later a frame began than the slot of another would have it.
func (j *jitter) behind(m, other mark) time.Duration {
	return m.start - other.start - time.Duration(m.slot-other.slot)*j.period
}

// measure takes the latest intervals of frames whose slots are about a period apart. The line through the earliest of
// them is blind to delays, even those that grow and snap back. Shifts tilt it, but leave most intervals as they were.
func (j *jitter) measure(steps []time.Duration, period time.Duration) {
	singles := slices.DeleteFunc(slices.Clone(steps), func(step time.Duration) bool {
		return (step - period).Abs() >= period/2
	})
	j.period = period
	// Intervals that are left out may be mostly long ones, or mostly short.
	if 10*len(singles) > 9*len(steps) {
		j.period = min(lowerSlope(singles), stats.Percentile(slices.Sorted(slices.Values(singles)), 600))
	}
}

// lowerSlope returns that of the line which touches the starts from below, once in each half of them.
func lowerSlope(steps []time.Duration) time.Duration {
	starts := make([]time.Duration, len(steps)+1)
	for i, step := range steps {
		starts[i+1] = starts[i] + step
	}
	middle := len(starts) / 2
	least := never
	for later := middle; later < len(starts); later++ {
		var most time.Duration
		for earlier := range middle {
			most = max(most, (starts[later]-starts[earlier])/time.Duration(later-earlier))
		}
		least = min(least, most)
	}
	return least
}

// fill takes a frame that follows so many empty slots, and lets out those whose delay is known by now.
func (s *schedule) fill(t *turn, empty int64) {
	j := &s.jitter
	latest := suspect{mark: mark{start: t.Start}, turn: t}
	if n := len(j.earlier); n > 0 {
		latest.slot = j.earlier[n-1].slot + empty + 1
	}
	for _, other := range j.earlier {
		if t.overslept == 0 {
			latest.behind = max(latest.behind, j.behind(latest.mark, other))
		}
	}
	j.earlier = keepLatest(j.earlier, latest.mark, jitterFrames)
	j.held = append(j.held, latest)
	s.letOut(false)
}

// letOut holds a frame back for as long as a later one may show it to be later, unless no more are coming.
func (s *schedule) letOut(all bool) {
	j := &s.jitter
	shortest := shortestDelay(s.pipeline.Period)
	for len(j.held) > 0 {
		first := j.held[0]
		var delay time.Duration
		for _, later := range j.held[1:] {
			delay = max(delay, min(first.behind, j.behind(first.mark, later.mark)))
		}
		isOld := len(j.held) > jitterFrames || j.held[len(j.held)-1].start-first.start > jitterTime
		if first.behind-delay > shortest && !isOld && !all {
			return
		}
		if delay > shortest {
			first.turn.Late = max(first.turn.Late, delay)
		}
		j.held = slices.Delete(j.held, 0, 1)
		s.pipeline.emit(first.turn)
	}
}

// countOversleeping takes a frame that its thread's own timer began, and so needs no other to show its delay. One of
// half a period or more is a matter of slots.
func (s *schedule) countOversleeping(t *turn) {
	if period := s.pipeline.Period; t.overslept > shortestDelay(period) && t.overslept < period/2 {
		t.Late = max(t.Late, t.overslept)
	}
}
