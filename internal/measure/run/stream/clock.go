package stream

import "time"

const (
	// The clocks may drift apart by one part in so many, which is 500 ppm. Crystals stay within 100.
	mostDrift = 2000
	// longestSpan keeps sums of times from overflowing, whatever a stream holds.
	longestSpan = 20 * 365 * 24 * time.Hour
)

// span converts a time of the camera's.
func span(microseconds int64) time.Duration {
	const most = int64(longestSpan / time.Microsecond)
	return time.Duration(min(max(microseconds, -most), most)) * time.Microsecond
}

// A tie relates the camera's clock to the host's. No event arrives before it has happened, so the least that arrival
// less event time has been is the best estimate of their offset. Any delay that all events share is part of it.
//
// That lower envelope may rise only as fast as clocks drift. Unlike the least in a sliding window, it then follows a
// drift with no lag, and does not take a growing backlog for one.
type tie struct {
	offset time.Duration
	at     time.Duration // when it was last set; zero at first
}

// observe takes the time of the newest event that has just arrived. It returns by how much that was earlier than any
// drift allows.
func (t *tie) observe(arrival, eventTime time.Duration) (gain time.Duration) {
	offset := arrival - eventTime
	gain = max(t.lowestAt(arrival)-offset, 0)
	if t.at == 0 {
		gain = 0
	} else {
		offset = min(offset, t.offset+(arrival-t.at)/mostDrift)
	}
	*t = tie{offset: offset, at: arrival}
	return gain
}

// lowestAt returns what the offset may have drifted down to.
func (t *tie) lowestAt(now time.Duration) time.Duration { return t.offset - (now-t.at)/mostDrift }

// hostTime returns when an event happened by the host's clock.
func (t *tie) hostTime(eventTime time.Duration) time.Duration { return eventTime + t.offset }
