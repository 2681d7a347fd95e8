package history

import (
	"time"

	"jetlag/internal/record"
)

// Clock has what ties a run's own times to the calendar. A board's date may be wrong, and its batches may be weeks old.
type Clock struct {
	// Dated is the run's origin by the board's date, if that was set, and DatedSeq the batch that said so.
	Dated    time.Time `json:"dated,omitzero"`
	DatedSeq uint64    `json:"dated_seq,omitempty"`
	// Heard is the latest that the origin can be by the broker's clock, since no batch comes before it is made.
	Heard time.Time `json:"heard,omitzero"`
	// Live says that batches have come as they were made, so that Heard is the origin.
	Live bool `json:"live,omitempty"`
	// HeardAt is the run's time in the batch that gave Heard, and Reached the latest in any batch, both in seconds.
	HeardAt int32 `json:"heard_at,omitempty"`
	Reached int32 `json:"reached,omitempty"`
}

// seconds returns a time of a run, which a forged batch cannot put beyond 30 years.
func seconds(at time.Duration) int32 { return int32(min(max(at/time.Second, 0), 1e9)) }

// timeOf converts the microseconds of a batch, which a forged one cannot make overflow.
func timeOf(us int64) time.Duration { return time.Duration(min(max(us, 0), 1e15)) * time.Microsecond }

func after(origin time.Time, seconds int32) time.Time {
	return origin.Add(time.Duration(seconds) * time.Second)
}

func (c *Clock) learnDate(b *record.Batch) {
	var date record.Date
	date.Learn(b)
	if date.IsSet() {
		c.join(Clock{Dated: date.Origin.UTC(), DatedSeq: b.Seq})
	}
}

func (c *Clock) learn(b *record.Batch, stored time.Time) {
	c.learnDate(b)
	var made time.Duration
	switch {
	case b.Standing != nil:
		made = timeOf(b.Standing.AtUS)
	case b.Frames != nil && b.Frames.Len() > 0:
		made = max(b.Frames.LastDue(), 0)
	}
	heard := Clock{Heard: stored.Add(-made), HeardAt: seconds(made), Reached: seconds(made)}
	// A backlog comes far faster or slower than it was made.
	const apartS, tolerance = 3, 500 * time.Millisecond
	heard.Live = b.Standing != nil && heard.HeardAt-c.HeardAt >= apartS && heard.Heard.Sub(c.Heard).Abs() < tolerance
	c.join(heard)
}

func (c *Clock) join(other Clock) {
	if !other.Dated.IsZero() && (c.Dated.IsZero() || other.DatedSeq > c.DatedSeq) {
		c.Dated = other.Dated
		c.DatedSeq = other.DatedSeq
	}
	c.Reached = max(c.Reached, other.Reached)
	if other.Heard.IsZero() {
		return
	}
	const slack = time.Second
	switch lead := c.Heard.Sub(other.Heard); {
	case c.Heard.IsZero() || lead > slack: // What came so far was a backlog.
		c.Heard = other.Heard
		c.HeardAt = other.HeardAt
		c.Live = other.Live
	case lead > -slack:
		c.Live = c.Live || other.Live
	}
}

// isSure reports whether the run's origin rests on more than the time at which its batches came.
func (c *Clock) isSure() bool {
	return c.Live || !c.Dated.IsZero() && c.Dated.Before(c.Heard.Add(time.Minute))
}

// ownOrigin takes the broker's clock for a run that was heard live, and else the board's date, unless that is ahead.
func (r *run) ownOrigin() time.Time {
	if c := &r.Clock; c.isSure() && !c.Live && c.Dated.Before(c.Heard) {
		return c.Dated
	}
	return r.Clock.Heard
}

// boots has when each boot began, as far as a run of it is sure of its date. That dates its other runs.
type boots map[string]time.Time

func (b *board) boots() boots {
	began := boots{}
	for _, r := range b.runs {
		if about := r.about(); about != nil && about.Boot != "" && r.Clock.isSure() {
			at := r.ownOrigin().Add(-time.Duration(about.OriginUS) * time.Microsecond)
			if at.After(began[about.Boot]) {
				began[about.Boot] = at
			}
		}
	}
	return began
}

func (began boots) originOf(r *run) time.Time {
	origin := r.ownOrigin()
	if about := r.about(); about != nil && !r.Clock.isSure() && !began[about.Boot].IsZero() {
		if byBoot := began[about.Boot].Add(time.Duration(about.OriginUS) * time.Microsecond); byBoot.Before(origin) {
			return byBoot
		}
	}
	return origin
}
