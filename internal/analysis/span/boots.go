package span

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"jetlag/internal/record"
)

// usualLength is how much is read where no --since is given.
const usualLength = time.Hour

// A Boot is what an agent recorded from one start of the board to its end. Its times are on the monotonic clock.
type Boot struct {
	Number  int
	Present bool
	Date    record.Date
	End     time.Duration // now, or else when it last stored anything
	Runs    []*StoredRun  // oldest first
}

// A StoredRun is a run of a boot.
type StoredRun struct {
	Run
	Origin   time.Duration
	IsAgents bool
}

// during returns the run's time on its boot's clock.
func (r *StoredRun) during() record.Window { return r.Extent().Moved(r.Origin) }

// start returns when its record begins.
func (b *Boot) start() time.Duration {
	if len(b.Runs) == 0 {
		return 0
	}
	return slices.MinFunc(b.Runs, func(x, y *StoredRun) int { return cmp.Compare(x.Origin, y.Origin) }).Origin
}

// agentsRuns returns the agent's own runs, oldest first.
func (b *Boot) agentsRuns() []*StoredRun {
	return slices.DeleteFunc(slices.Clone(b.Runs), func(r *StoredRun) bool { return !r.IsAgents })
}

// A Moment is a time of a board, which has a date only if that was set in its boot.
type Moment struct {
	Boot int       `json:"boot"`
	UpS  float64   `json:"up_s"` // since that boot began; negative before it
	Time time.Time `json:"time,omitzero"`
}

func (b *Boot) at(up time.Duration) Moment {
	return Moment{Boot: b.Number, UpS: up.Round(time.Microsecond).Seconds(), Time: b.Date.At(up)}
}

// Compare orders moments by their boots, and never by their dates.
func (m Moment) Compare(other Moment) int {
	return cmp.Or(cmp.Compare(m.Boot, other.Boot), cmp.Compare(m.UpS, other.UpS))
}

// Until returns how long it is to a later moment, if that can be told.
func (m Moment) Until(later Moment) (length time.Duration, known bool) {
	if m.Boot == later.Boot {
		return time.Duration((later.UpS - m.UpS) * 1e9), true
	}
	length = later.Time.Sub(m.Time)
	return length, !m.Time.IsZero() && !later.Time.IsZero() && length >= 0
}

// A part is a span's share of one boot. The first may begin before its boot, and the last may end after it.
type part struct {
	*Boot
	window record.Window
}

// Query says which span of a board is wanted.
type Query struct {
	Bounds
	// Boot, unless it is nil, is the one that the span is confined to, and whose end lengths count back from.
	Boot *Boot
}

// parts returns at least one. The boots are in order, and the last is the present one.
func (q Query) parts(boots []*Boot) ([]part, error) {
	anchor := q.anchor(boots)
	extent := record.Window{From: anchor.start(), Until: anchor.End}
	if q.Boot == nil {
		extent.From = -far // A time of day is then the last that has been.
	}
	w, err := q.Window(anchor.Date, extent)
	if err != nil {
		return nil, err
	}
	if q.Boot != nil && w.From < anchor.End || anchor.Present {
		w.Until = min(w.Until, anchor.End)
	}
	if q.Since.kind == none {
		if q.Until.kind == none {
			w.Until = anchor.End
		}
		w.From = w.Until - usualLength
		if anchor.start() < w.Until {
			w.From = max(w.From, anchor.start())
		}
	}
	if w.From > w.Until || w.From > anchor.End && q.Boot != nil {
		return nil, fmt.Errorf("--since %s is after the end of what can have been recorded: give an earlier one",
			q.Since.text)
	}
	if q.Boot != nil {
		if w.Until > anchor.start() {
			w.From = max(w.From, anchor.start())
		}
		return []part{{anchor, w}}, nil
	}
	return spread(w, anchor, boots), nil
}

// anchor returns the boot on whose clock the bounds are placed.
func (q Query) anchor(boots []*Boot) *Boot {
	present := boots[len(boots)-1]
	if q.Boot != nil {
		return q.Boot
	}
	for _, b := range slices.Backward(boots) {
		if q.needsDate() && b.Date.IsSet() {
			return b
		}
	}
	return present
}

// spread divides a window on the anchor's clock among it and the boots before it.
// A boot with no date has a part only if it lies between two that have.
func spread(w record.Window, anchor *Boot, boots []*Boot) []part {
	parts := []part{{anchor, w}}
	if w.Until >= far {
		for _, b := range boots[slices.Index(boots, anchor)+1:] {
			parts[len(parts)-1].window.Until = parts[len(parts)-1].End
			parts = append(parts, part{b, record.Window{Until: b.End}})
		}
	}
	var undated []part
	for _, b := range slices.Backward(boots[:slices.Index(boots, anchor)]) {
		if parts[0].window.From >= 0 || !anchor.Date.IsSet() {
			break
		}
		if !b.Date.IsSet() {
			undated = slices.Insert(undated, 0, part{b, record.Window{Until: b.End}})
			continue
		}
		own := w.Moved(anchor.Date.Origin.Sub(b.Date.Origin))
		if own.From >= b.End {
			break
		}
		if parts[0].window.Until <= 0 {
			parts = nil // The span is over before those begin.
			undated = nil
		}
		parts = slices.Concat([]part{{b, own}}, undated, parts)
		undated = nil
	}
	return parts
}
