package cut

import (
	"time"

	"jetlag/internal/record"
)

// This file finds work that a frame's thread does after a timed sleep, and before it waits for its next input. It may
// have been polling for something that the frame needs. Or it may limit its rate, and then get ready for the next.

const shortestEncore = 500 * time.Microsecond

// An encore is what followed a frame that ended in a sleep.
type encore struct {
	slept bool
	until time.Duration // or zero if it did no more work
}

// findEncore looks from the end of a frame to the next input. A loop that polls has work of its own between its sleeps.
func (t *thread) findEncore(end, input int) (found encore) {
	p := t.pattern
	if end == input || t.events[end].On != record.BlockedSleep || p.input.on == record.BlockedSleep && !p.once {
		return found
	}
	found.slept = true
	for i := end + 1; i <= input; i++ {
		e := &t.events[i]
		if e.CPUBefore >= shortestEncore {
			found.until = e.Start
		}
		if p.isIdle(e) && e.On != record.BlockedSleep {
			break
		}
	}
	return found
}

// findEncoreBeforeWork is for a thread whose next input was there by the end of its sleep. What it did before the next
// frame's work, beyond the usual, may have been for the last.
func (t *thread) findEncoreBeforeWork(b *boundary, work int) (found encore) {
	p := t.pattern
	if b.startIndex == b.endIndex || t.events[b.startIndex-1].On != record.BlockedSleep || !p.input.exists() {
		return found
	}
	found.slept = true
	if until := t.events[work].Start - p.lead; until-b.start >= shortestEncore {
		found.until = until
	}
	return found
}

// encores counts those of a pipeline.
type encores struct{ sleeps, worked int64 }

// take returns an encore as a sequel with no thread, or nil. Work that seldom follows a sleep is only noise.
func (all *encores) take(e encore) *sequel {
	if e.slept {
		all.sleeps++
	}
	if e.until == 0 {
		return nil
	}
	all.worked++
	if 2*all.worked <= all.sleeps {
		return nil
	}
	return &sequel{reach: e.until}
}
