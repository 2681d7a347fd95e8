package span

import (
	"time"

	"jetlag/internal/record"
)

// A track follows the frames of one series, or the messages of one chain, into a span and out of it.
type track struct {
	window record.Window

	// These are of the latest that came before the span's end, and is no warm-up.
	seen      bool
	last      time.Duration
	nextIndex int64

	firstAt time.Duration // when the run's first one after the warm-up was due, if that has been read

	kept, lost  int64
	longestGap  time.Duration
	warmsUp     bool  // It has warm-up within the span.
	passed      bool  // One has come after the span.
	missingLast int64 // the periods before that one which lie within the span
}

// take reports whether a frame or a message is within the span, and how many of the periods before it are.
func (t *track) take(f *record.Frame, period time.Duration) (isInside bool, missing int64) {
	isInside = t.window.Has(f.Due)
	if f.Warmup {
		t.warmsUp = t.warmsUp || isInside
		return isInside, f.Missing
	}
	if t.passed {
		return false, 0
	}
	if f.Index == 0 {
		t.firstAt = f.Due
	}
	if t.seen && f.Index == t.nextIndex {
		period = (f.Due - t.last) / time.Duration(f.Missing+1)
		t.longestGap = max(t.longestGap, f.Due-t.last)
	} else if t.seen && f.Due >= t.window.From {
		t.lost += max(f.Index-t.nextIndex, 0)
	}
	missing = f.Missing
	if period > 0 {
		first := f.Due - time.Duration(f.Missing)*period
		missing = slots(first, period, t.window.Within(record.Window{From: first, Until: f.Due}))
	}
	if f.Due >= t.window.Until {
		t.passed = true
		t.missingLast = missing
		return false, 0
	}
	t.seen = true
	t.last = f.Due
	t.nextIndex = f.Index + 1
	if isInside {
		t.kept++
	}
	return isInside, missing
}

// slots counts the times first, first + period and so on that lie within a window.
func slots(first, period time.Duration, w record.Window) int64 {
	before := func(at time.Duration) int64 { return int64((max(at-first, 0) + period - 1) / period) }
	return max(before(w.Until)-before(w.From), 0)
}

// slotsAfterLast counts the periods of the span that followed its last frame, up to a time.
func (t *track) slotsAfterLast(period, until time.Duration) int64 {
	if period <= 0 {
		return 0
	}
	first := max(t.window.From, 0)
	if t.seen {
		first = t.last + period
	}
	return slots(first, period, t.window.Within(record.Window{From: first, Until: until}))
}

// hasCeased reports whether it broke off its rhythm, given that nothing of it came up to a time.
func (t *track) hasCeased(period, until time.Duration) bool {
	const leeway = 2 * time.Second
	// Frames with no period have shown a rhythm once there have been many, and the silence dwarfs all their gaps.
	const manyFrames, dwarfs = 100, 10
	last := t.window.From - Near
	if t.seen {
		last = t.last
	}
	if period <= 0 {
		return t.kept >= manyFrames && min(until, t.window.Until)-last > dwarfs*t.longestGap+leeway
	}
	return until-last > 3*period+leeway && t.slotsAfterLast(period, until) > 0
}

// descriptions are those of one series or chain that bear on a span.
type descriptions[T any] struct {
	before *T // the last from before the span
	after  *T // the first from after it, or else the latest
	latest *T
	known  *T // the last from when all of the span's frames had been written

	isLate    bool // The first came after the span.
	isSettled bool // One has come after the span.
	unsent    bool
}

func (d *descriptions[T]) take(next *T, now time.Duration, w record.Window) {
	// A description is written just before the next tally.
	const untilNextTally = 2 * time.Second
	if now+untilNextTally < w.From {
		d.before = next
	}
	if now < w.Until+Lag {
		d.known = next
	}
	if d.latest == nil {
		d.isLate = now >= w.Until
	}
	if !d.isSettled {
		d.after = next
		d.unsent = true
	}
	d.isSettled = now >= w.Until
	d.latest = next
}
