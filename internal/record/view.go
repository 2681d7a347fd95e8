package record

import "time"

//msgp:ignore View Window

// A View is what a reader knows of a run beyond its batches. It travels with them, and is never stored or sent.
type View struct {
	// Recording says that the run still goes on.
	Recording bool
	// Date, if it is set, is better than the run's own.
	Date Date

	// Window is set if the batches are only those of a span. The rest is set only with it.
	Window *Window
	// LeadIn has frames from just before the span, and Readings some from around it. They count for nothing, but they
	// may explain a miss within it.
	LeadIn   *Columns
	Readings []Readings
	// Doubts are about the span. Absent is the most frames, or messages of one chain, that it may lack.
	Doubts []Doubt
	Absent int64
	// Unfinished says that the run has no end mark, and EndsEarly that the span does not reach one.
	Unfinished, EndsEarly bool
}

// A Window is a stretch of time that begins at From, and ends just before Until.
type Window struct{ From, Until time.Duration }

// Has reports whether a time is within it.
func (w Window) Has(at time.Duration) bool { return at >= w.From && at < w.Until }

// Length is negative or zero if it is empty.
func (w Window) Length() time.Duration { return w.Until - w.From }

// Within returns the part of it that the other has too.
func (w Window) Within(other Window) Window {
	return Window{From: max(w.From, other.From), Until: min(w.Until, other.Until)}
}

// Moved returns it so much later.
func (w Window) Moved(by time.Duration) Window {
	return Window{From: w.From + by, Until: w.Until + by}
}

// Widened returns it with so much more at either end.
func (w Window) Widened(by time.Duration) Window {
	return Window{From: w.From - by, Until: w.Until + by}
}
