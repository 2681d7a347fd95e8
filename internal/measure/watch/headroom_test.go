package watch

import (
	"runtime/debug"
	"testing"
	"time"
)

func TestTheCollectorHasRoomOnlyDuringAFlood(t *testing.T) {
	const lean = 3
	defer debug.SetGCPercent(debug.SetGCPercent(lean))
	setting := func() int {
		percent := debug.SetGCPercent(lean)
		debug.SetGCPercent(percent)
		return percent
	}
	var h headroom
	for _, step := range []struct {
		isFlood, hasRoom bool
		at               time.Duration
	}{{false, false, 0}, {true, true, 100}, {true, true, 200}, {false, true, 900}, {false, false, 1300}} {
		h.adjust(step.isFlood, step.at*time.Millisecond)
		if got := setting(); got < lean || (got > lean) != step.hasRoom {
			t.Errorf("after %+v it is %d", step, got)
		}
	}
}
