package record

import "time"

//msgp:ignore Date

// A Date ties the zero of a run's times to the wall clock. The zero value knows nothing.
type Date struct {
	Origin time.Time
	// Exact is false for an older file, which has only the second in which it began.
	Exact bool
}

// IsSet reports whether the date can be right. A board with no battery starts in 1970, in 2000, or on the day on which
// its system was built, and jetlag is younger than all of those.
func (d Date) IsSet() bool {
	year := d.Origin.UTC().Year()
	return year >= 2025 && year < 2200
}

// Learn takes a run's next batch.
func (d *Date) Learn(b *Batch) {
	switch m := b.Manifest; {
	case b.View != nil && b.View.Date.IsSet():
		*d = b.View.Date
	case b.OriginUnixNS != 0:
		d.Update(Date{Origin: time.Unix(0, b.OriginUnixNS), Exact: true})
	case m != nil && m.OriginUnixNS != 0:
		d.Update(Date{Origin: time.Unix(0, m.OriginUnixNS), Exact: true})
	case m != nil:
		started, _ := time.Parse(time.RFC3339, m.Started) // An error gives the zero time.
		d.Update(Date{Origin: started})
	}
}

// Update takes a later tie of the same zero, unless that is worse.
func (d *Date) Update(later Date) {
	isWorse := d.IsSet() && (!later.IsSet() || d.Exact && !later.Exact)
	if !isWorse && !later.Origin.IsZero() {
		*d = later
	}
}

// Moved returns the tie of a zero that is so much later.
func (d Date) Moved(by time.Duration) Date {
	if !d.Origin.IsZero() {
		d.Origin = d.Origin.Add(by)
	}
	return d
}

// At returns a time of the run by the wall clock, in the reader's zone. It is zero if the date is not set.
func (d Date) At(at time.Duration) time.Time {
	switch {
	case !d.IsSet():
		return time.Time{}
	case d.Exact:
		return d.Origin.Add(at).Round(time.Microsecond).Local()
	}
	return d.Origin.Add(at).Round(time.Second).Local()
}
