package stream

import (
	"fmt"
	"slices"
	"time"

	"jetlag/internal/measure/run/worker"
	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
	"jetlag/pipeline"
	"jetlag/pipeline/events"
)

const (
	// largestPiece is small beside a frame, so that whole pieces nearly fill one.
	largestPiece = pipeline.MaxEvents / 16

	// A live camera's clock has stepped if it goes back by more than events are ever out of order, or if it skips
	// further ahead of the host's than a driver's lumps account for.
	leastStepBack    = 10 * time.Millisecond
	leastStepForward = 100 * time.Millisecond

	// A source that seemed live is a recording once it has gained so much on the host. One part in mostLiveGain of the
	// time that passes is forgiven.
	recordingsGain = 500 * time.Millisecond
	mostLiveGain   = 100
)

// A cutter makes pieces of deliveries. As in a file, an event that is out of order joins the period being read, and
// those that a period has beyond a frame's room are excess.
type cutter struct {
	kind   Kind
	window int64 // µs
	note   func(string)

	begun  bool
	origin int64 // the time that counts as zero; it moves when the camera's clock steps back
	start  int64 // of the period being read
	filled int   // events in that period

	scratch [largestPiece]pipeline.Event

	tie           tie
	newest        int64
	gained        time.Duration
	latestArrival time.Duration
	// settledAt is when the source was found to be live. What it had gained by then was in its buffers.
	settledAt time.Duration
	// resumedAt is when jetlag last read on, after holding the source back. Events from before then have no age.
	resumedAt time.Duration
}

func (c *cutter) cut(d *delivery) (pieces []worker.Piece) {
	if !c.begun {
		c.begun = true
		c.origin = d.events[0].T
	}
	for rest := d.events; len(rest) > 0; {
		part := rest
		hasAge := false
		if c.kind == Live {
			part, hasAge = c.follow(rest, d.arrival)
		}
		rest = rest[len(part):]
		for len(part) > 0 {
			piece := worker.Piece{Timing: c.timing(d, part[0].T, hasAge)}
			piece.Input, part = c.nextPiece(part)
			piece.Events = slices.Clone(piece.Events) // One that is kept must not hold the memory of those dropped.
			pieces = append(pieces, piece)
		}
	}
	c.latestArrival = d.arrival
	return pieces
}

// timing is for a piece that begins with an event of this time.
func (c *cutter) timing(d *delivery, eventTime int64, hasAge bool) worker.Timing {
	t := worker.Timing{Kind: worker.Recorded, Arrival: d.arrival, Waited: d.waited, Age: record.NotMeasured}
	if c.kind == Live {
		t.Kind = worker.Live
	}
	if happened := c.tie.hostTime(span(eventTime - c.origin)); hasAge && happened >= c.resumedAt {
		t.Age = max(d.arrival-happened, 0)
		gap := d.arrival - c.latestArrival
		t.Lump = min(t.Age, gap)
		// A lump's first event comes some time after its gathering began.
		if t.Age > gap/2 && t.Age > span(c.window) {
			t.Lump = gap
		}
	}
	return t
}

// nextPiece takes the first piece off a list. Its events are valid until the next call.
func (c *cutter) nextPiece(list []events.Event) (in pipeline.Input, rest []events.Event) {
	if first := list[0].T - c.origin; first-c.start >= c.window {
		c.start = first - first%c.window
		c.filled = 0
	}
	in = pipeline.Input{Start: c.start, Events: c.scratch[:0]}
	from := c.origin + c.start
	for i, e := range list {
		switch {
		case e.T-from >= c.window || len(in.Events) == largestPiece:
			return in, list[i:]
		case c.filled == pipeline.MaxEvents:
			in.Excess++
		default:
			c.filled++
			in.Events = append(in.Events, pipeline.NewEvent(e.X, e.Y, e.On, e.T-from))
		}
	}
	return in, nil
}

// follow ties the clocks by the events of a live source up to the next step of its clock, and returns those.
func (c *cutter) follow(list []events.Event, arrival time.Duration) (part []events.Event, hasAge bool) {
	wasTied := c.tie.at != 0
	sinceLatest := arrival - c.tie.at
	stepped := wasTied && c.isStep(list[0].T, arrival)
	if stepped {
		c.passStep(list[0].T, arrival)
	}
	first := list[0].T - c.origin
	c.newest = max(c.newest, first)
	part = list
	for i, e := range list {
		if i > 0 && c.isStep(e.T, arrival) {
			part = list[:i]
			break
		}
		c.newest = max(c.newest, e.T-c.origin)
	}
	gain := c.tie.observe(arrival, span(c.newest))
	// Events that move the tie by much of their own age come out of a buffer, which may hold newer ones yet.
	hasAge = wasTied && !stepped && gain <= max(span(c.newest-first)/2, time.Millisecond)

	if stepped {
		gain = min(gain, leastStepForward)
	}
	if arrival > c.settledAt {
		c.gained = max(c.gained-sinceLatest/mostLiveGain, 0) + gain
	}
	if c.gained >= recordingsGain {
		c.kind = Recorded
		c.note("the source runs ahead of the host's clock, so from here on it is paced by its own times")
	}
	return part, hasAge && c.kind == Live
}

// isBeforeResuming reports whether the events so far are all from before jetlag last read on.
func (c *cutter) isBeforeResuming() bool { return c.tie.hostTime(span(c.newest)) < c.resumedAt }

func (c *cutter) isStep(eventTime int64, arrival time.Duration) bool {
	skip := eventTime - c.origin - c.newest
	if skip < -leastStepBack.Microseconds() {
		return true
	}
	if skip <= leastStepForward.Microseconds() || c.tie.at == 0 {
		return false
	}
	return c.tie.lowestAt(arrival)+span(eventTime-c.origin)-arrival > leastStepForward
}

// passStep has time go on after a step back, since the surface keeps only each pixel's latest event.
// A step forward needs nothing, since the tie follows it at once.
func (c *cutter) passStep(eventTime int64, arrival time.Duration) {
	step := c.tie.hostTime(span(eventTime-c.origin)) - arrival
	direction := "forward"
	if eventTime-c.origin < c.newest {
		direction = "back"
		c.origin = eventTime - max((arrival-c.tie.offset).Microseconds(), c.newest)
	}
	size := termtext.Span(record.Microseconds(step.Abs()))
	c.note(fmt.Sprintf("the camera's clock stepped %s by about %s, and was tied to the host's again", direction, size))
}
