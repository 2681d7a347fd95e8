package record

import (
	"slices"
	"time"
)

//msgp:ignore Calm CalmLimits Walker

// A Calm is a stretch of a plain run in which nothing happened: no frame has a label, and none waited for the one
// before it for longer than it worked. Nearly all of a long run is calm, and its frames need only be counted.
type Calm struct {
	Frames, Events, Excess int64
	// Last is the last of them. The frame that follows it is calm too, and is given by itself.
	Last *Frame

	columns *Columns
	first   int
}

// CalmLimits says which of the next frames a reader has no need to see by themselves.
type CalmLimits struct {
	Frames    int64         // the most of them
	Latency   time.Duration // the most that one may take
	Gap       time.Duration // the most from one start to the next
	EndBefore time.Duration
}

// A Walker reads a run's frames, and takes its calm stretches whole.
type Walker interface {
	Add(f *Frame)
	// CalmLimits is asked after Add, and is given the same frame.
	CalmLimits(latest *Frame) CalmLimits
	AddCalm(c *Calm)
}

// calmPlaces are the columns of a calm frame.
var calmPlaces = []int{eventsPlace, excessPlace, duePlace, wakePlace, workPlace, stagePlace, submitPlace}

// Walk gives each frame to w, by itself or in a calm stretch. Either is valid only during the call.
func (c *Columns) Walk(w Walker) {
	mayBeCalm := c.mayBeCalm()
	r := c.newFrameReader()
	calm := &Calm{Last: &r.frame, columns: c}
	for i := 0; i < c.Len(); i++ {
		r.read(i)
		w.Add(&r.frame)
		if !mayBeCalm || r.frame.Flags != 0 {
			continue
		}
		calm.first = i + 1
		calm.Frames = int64(c.countCalm(calm.first, &r.frame, w.CalmLimits(&r.frame)) - 1)
		if calm.Frames <= 0 {
			continue
		}
		i += int(calm.Frames)
		calm.Events = sum(calm.entries(eventsPlace))
		calm.Excess = sum(calm.entries(excessPlace))
		r.frame.Due += time.Duration(sum(c.values[duePlace][calm.first:i]) * c.UnitNS)
		r.read(i)
		w.AddCalm(calm)
	}
}

// mayBeCalm reports whether an unlabelled frame of the batch has no number that a [Calm] would leave out.
func (c *Columns) mayBeCalm() bool {
	for i, entries := range c.values {
		if len(entries) > 0 && !Table[i].need.perStamp() && !slices.Contains(calmPlaces, i) {
			return false
		}
	}
	return c.Kind() == PlainRun
}

// countCalm returns how many frames are calm and within the limits, from the one that follows latest.
func (c *Columns) countCalm(first int, latest *Frame, limits CalmLimits) int {
	end := first + int(min(limits.Frames, int64(c.Len()-first)))
	for _, flags := range [...][]byte{c.lowFlags, c.highFlags} {
		for i := first; i < min(end, len(flags)); i++ {
			if flags[i] != 0 {
				end = i
			}
		}
	}
	steps := c.values[duePlace][first:end]
	wakes := c.values[wakePlace][first:end]
	works := c.values[workPlace][first:end]
	unit := time.Duration(c.UnitNS)
	due, started, ended := latest.Due, latest.Due+latest.Wake, latest.End()
	for i, step := range steps {
		due += time.Duration(step) * unit
		start := due + time.Duration(wakes[i])*unit
		work := time.Duration(works[i]) * unit
		if ended-due > work || start < started || start-started > limits.Gap {
			return i
		}
		started = start
		ended = start + work
		if ended-due > limits.Latency || ended >= limits.EndBefore {
			return i
		}
	}
	return len(steps)
}

func (c *Calm) entries(place int) []uint64 {
	return c.columns.values[place][c.first:][:c.Frames]
}

func sum(entries []uint64) (total int64) {
	for _, entry := range entries {
		total += int64(entry)
	}
	return total
}

// AddCalm takes the figures of a calm stretch, for which there must be room. They are those of [Frame.Figures].
func (c *FigureColumns) AddCalm(calm *Calm) {
	unit := time.Duration(calm.columns.UnitNS)
	next := func(figure Figure) []time.Duration {
		first := c.next[figure]
		c.next[figure] += int(calm.Frames)
		return c.cells[first:c.next[figure]]
	}
	stored := func(figure Figure, place int) []time.Duration {
		values := next(figure)
		for i, entry := range calm.entries(place)[:len(values)] {
			values[i] = time.Duration(entry) * unit
		}
		return values
	}
	wake := stored(Wake, wakePlace)
	work := stored(Work, workPlace)
	endToEnd := next(EndToEnd)
	for i := range endToEnd {
		endToEnd[i] = wake[i] + work[i]
	}
	if !calm.Last.Split {
		return
	}
	stage := stored(Stage, stagePlace)
	submit := stored(Submit, submitPlace)
	wait := next(Wait)
	for i := range wait {
		wait[i] = work[i] - stage[i] - submit[i]
	}
}
