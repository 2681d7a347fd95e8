// Package span reads a stretch of time: of one run, or of all that an agent has recorded, across runs and boots.
// It cuts each run's batches down to the span, so that every view of a run can show one.
package span

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"jetlag/internal/record"
)

// far stands for no bound. It leaves room to add any time of a run.
const far = 100 * 365 * day

const day = 24 * time.Hour

type boundKind int

const (
	none      boundKind = iota
	ago                 // 10m
	timeOfDay           // 14:02
	moment              // 2026-03-01 14:02
)

// A Bound is one end of a span, as the user gave it. The zero value is none.
type Bound struct {
	kind boundKind
	text string
	ago  time.Duration
	at   time.Time // Of a time of day, only the clock and the zone count.
}

var (
	clockLayouts = []string{"15:04", "15:04:05"}
	dateLayouts  = []string{
		"2006-01-02", "2006-01-02 15:04", "2006-01-02 15:04:05",
		"2006-01-02 15:04Z07:00", "2006-01-02 15:04:05Z07:00",
	}
	withDays = regexp.MustCompile(`^(\d{1,4})d(\d.*)?$`)

	errBound = errors.New(`give a length such as 10m or 2d, a time such as 14:02, ` +
		`or a date such as 2026-03-01, "2026-03-01 14:02" or 2026-03-01T14:02:00+01:00`)
)

// Parse reads a bound. One that names no zone is in the given one.
func Parse(text string, zone *time.Location) (Bound, error) {
	b := Bound{text: strings.TrimSpace(text)}
	if length, ok := parseLength(b.text); ok {
		b.kind = ago
		b.ago = length
		return b, nil
	}
	// Reports end their times with the zone's name, and a user may paste one.
	plain := strings.Replace(b.text, "T", " ", 1)
	if rest, name, named := cutZoneName(b.text); named {
		plain = rest
		if name == "UTC" {
			zone = time.UTC
		} else if at, err := parseAny(dateLayouts, plain, zone); err != nil || at.Format("MST") != name {
			return Bound{}, fmt.Errorf("%s is not this machine's zone then: give an offset, "+
				"as in 2026-03-01T14:02:00+01:00, or set TZ", name)
		}
	}
	var err error
	if b.at, err = parseAny(clockLayouts, plain, time.UTC); err == nil {
		b.kind = timeOfDay
		b.at = time.Date(2001, 1, 1, b.at.Hour(), b.at.Minute(), b.at.Second(), b.at.Nanosecond(), zone)
		return b, nil
	}
	if b.at, err = parseAny(dateLayouts, plain, zone); err != nil {
		return Bound{}, errBound
	}
	b.kind = moment
	return b, nil
}

var zoneName = regexp.MustCompile(`^(.*\d) ([A-Z]{3,5})$`)

func cutZoneName(text string) (rest, name string, found bool) {
	parts := zoneName.FindStringSubmatch(text)
	if parts == nil {
		return text, "", false
	}
	return parts[1], parts[2], true
}

func parseAny(layouts []string, text string, zone *time.Location) (at time.Time, err error) {
	for _, layout := range layouts {
		if at, err = time.ParseInLocation(layout, text, zone); err == nil {
			break
		}
	}
	return at, err
}

// parseLength takes what [time.ParseDuration] does, and days.
func parseLength(text string) (length time.Duration, ok bool) {
	var days int
	if parts := withDays.FindStringSubmatch(text); parts != nil {
		days, _ = strconv.Atoi(parts[1]) // The pattern has checked it.
		text = "0s" + parts[2]
	}
	length, err := time.ParseDuration(text)
	return min(min(length, far)+time.Duration(days)*day, far), err == nil && length >= 0
}

// needsDate reports whether it goes by the wall clock.
func (b Bound) needsDate() bool { return b.kind == timeOfDay || b.kind == moment }

// onDayOf returns a time of day on the day of another time, or so many days later.
func (b Bound) onDayOf(other time.Time, days int) time.Time {
	year, month, date := other.In(b.at.Location()).Date()
	return time.Date(year, month, date+days, b.at.Hour(), b.at.Minute(), b.at.Second(), b.at.Nanosecond(),
		b.at.Location())
}

// around returns the last time that a time of day came, up to a moment, and the next.
func (b Bound) around(at time.Time) (last, next time.Time) {
	if sameDay := b.onDayOf(at, 0); sameDay.After(at) {
		return b.onDayOf(at, -1), sameDay
	}
	return b.onDayOf(at, 0), b.onDayOf(at, 1)
}

// within places the bound among the times of a record, whose zero is origin.
// A time of day is the last that the record has. If it has none, it is the nearest.
func (b Bound) within(origin time.Time, extent record.Window) time.Duration {
	if b.kind == ago {
		return extent.Until - b.ago
	}
	at := b.at
	if b.kind == timeOfDay {
		start, end := origin.Add(extent.From), origin.Add(extent.Until)
		last, next := b.around(end)
		at = last
		if next.Sub(end) < start.Sub(last) {
			at = next
		}
	}
	return min(max(at.Sub(origin), -far), far)
}

// Bounds are --since and --until.
type Bounds struct{ Since, Until Bound }

// IsZero reports whether neither was given.
func (b Bounds) IsZero() bool { return b.Since.kind == none && b.Until.kind == none }

func (b Bounds) needsDate() bool { return b.Since.needsDate() || b.Until.needsDate() }

var errNoDate = errors.New("the machine's date was never set, so no time of day is known: " +
	"give a length, which counts back from the end, such as --since 10m")

// Window places the bounds among the times of a record, which has this date and extent.
func (b Bounds) Window(date record.Date, extent record.Window) (record.Window, error) {
	if b.needsDate() && !date.IsSet() {
		return record.Window{}, errNoDate
	}
	w := record.Window{From: -far, Until: far}
	if b.Since.kind != none {
		w.From = b.Since.within(date.Origin, extent)
	}
	if b.Until.kind != none {
		w.Until = b.Until.within(date.Origin, extent)
	}
	if b.Until.kind == timeOfDay && (b.Since.needsDate() || w.Length() <= 0) {
		_, next := b.Until.around(date.Origin.Add(w.From))
		w.Until = min(max(next.Sub(date.Origin), -far), far)
	}
	if w.Length() <= 0 && b.Since.kind != none && b.Until.kind != none {
		return w, fmt.Errorf("--since %s is not before --until %s: a length counts back from the end, "+
			"and a date alone is its first moment", b.Since.text, b.Until.text)
	}
	return w, nil
}
