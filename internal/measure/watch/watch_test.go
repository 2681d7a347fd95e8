package watch

import (
	"testing"
	"time"

	"jetlag/internal/measure/watch/cut"
)

// A loop that has only just begun may make 300,000 calls a second, which fill a ring in 55 ms.
func TestTheRingsAreReadOftenAfterTheFirstFrame(t *testing.T) {
	w := Watcher{pulses: map[int]pulse{}}
	w.takeFrame(&cut.Frame{Pipeline: new(cut.Pipeline)})
	if w.pause(false) > 25*time.Millisecond {
		t.Errorf("it pauses for %v", w.pause(false))
	}
	w.stirred -= 2 * time.Minute
	if w.pause(false) <= 25*time.Millisecond {
		t.Error("a steady program is read as often as a new one")
	}
}
