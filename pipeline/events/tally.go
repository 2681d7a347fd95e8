package events

import "fmt"

const (
	windowLength = 1000 // µs
	// keptWindows is how long a window stays open to events that come out of order.
	keptWindows = 1 << 12

	// Jumps of these lengths (µs) point to a clock reset, joined recordings or damage. A stray
	// EVT3 time that passes for a wrap always leaves a pause of over 8 s.
	suspectStepBack = 100_000
	suspectPause    = 5_000_000
)

// tally gathers the figures of a Summary that come from the events.
type tally struct {
	Summary
	windows         [keptWindows]window
	current         *window
	stepBack, pause jump // the longest of each
}

type window struct {
	start  int64
	events int
}

type jump struct{ length, event int64 }

func (t *tally) add(batch []Event) {
	for _, e := range batch {
		if t.Events == 0 {
			t.FirstT = e.T
			t.LastT = e.T
			t.MaxT = e.T
			t.current = t.windowAt(e.T)
		}
		t.Events++
		if e.On {
			t.OnEvents++
		}
		t.SumX += int64(e.X)
		t.SumY += int64(e.Y)
		t.MaxX = max(t.MaxX, int(e.X))
		t.MaxY = max(t.MaxY, int(e.Y))
		if e.T != t.LastT {
			t.moveTo(e.T)
		}
		t.current.events++
		t.MaxEventsPerMS = max(t.MaxEventsPerMS, t.current.events)
	}
}

func (t *tally) moveTo(now int64) {
	if back := t.LastT - now; back > 0 {
		t.BackwardSteps++
		if back > t.stepBack.length {
			t.stepBack = jump{back, t.Events}
		}
	}
	if ahead := now - t.MaxT; ahead > t.pause.length {
		t.pause = jump{ahead, t.Events}
	}
	t.LastT = now
	t.MaxT = max(t.MaxT, now)
	if now < t.current.start || now >= t.current.start+windowLength {
		t.current = t.windowAt(now)
	}
}

func (t *tally) windowAt(now int64) *window {
	index := (now - t.FirstT) / windowLength
	if (now-t.FirstT)%windowLength < 0 {
		index-- // division rounds toward zero
	}
	w := &t.windows[index&(keptWindows-1)]
	if start := t.FirstT + index*windowLength; w.start != start {
		*w = window{start: start}
	}
	return w
}

func (t *tally) warnings() []string {
	var warnings []string
	if j := t.stepBack; j.length >= suspectStepBack {
		warnings = append(warnings, fmt.Sprintf(
			"time steps back by %.1f s at event %d: the clock was reset, or the events are not in time order",
			float64(j.length)/1e6, j.event))
	}
	if j := t.pause; j.length >= suspectPause {
		warnings = append(warnings, fmt.Sprintf(
			"no events come for %.1f s before event %d", float64(j.length)/1e6, j.event))
	}
	return warnings
}
