package robot

import (
	"slices"
	"testing"
	"time"
)

const ms = time.Millisecond

func frame(slot int, due, taken, done time.Duration) Frame {
	return Frame{Slot: slot, Due: due * ms, Taken: taken * ms, Done: done * ms}
}

func TestAnAccountFollowsTheDefinitionOfAFrame(t *testing.T) {
	// The first frame is slow, and the next two wait behind it. Slot 4 never comes, and the last frame never ends.
	frames := []Frame{
		frame(0, 0, 0, 95), frame(1, 40, 95, 103), frame(2, 80, 103, 112), frame(3, 120, 120, 130),
		frame(5, 200, 200, 211), frame(6, 240, 240, 0),
	}
	for _, c := range []struct {
		start, ending string
		givesPeriod   bool
		want          Account
	}{
		{"none", "crashed", false, Account{Frames: 5, Misses: 1, Missing: 1, P50: 10 * ms}},
		{"none", "hung", false, Account{Frames: 6, Misses: 2, Missing: 1, P50: 10 * ms}},
		{"none", "crashed", true, Account{Frames: 5, Misses: 3, Missing: 1, P50: 32 * ms}},
		{"slow-first", "crashed", false, Account{Frames: 4, Missing: 1, P50: 9 * ms}},
		{"slow-first", "crashed", true, Account{Frames: 2, Missing: 1, P50: 10 * ms}},
	} {
		s := Shape{Start: c.start, GivesPeriod: c.givesPeriod, Period: 40 * ms, Budget: 25 * ms}
		if got, _ := s.Accounts(Log{Ending: c.ending, First: frames}); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestASeedGivesTheSameShapesAndHalfHaveNoFault(t *testing.T) {
	healthy := 0
	for index := range 1000 {
		s := Generate(1, index)
		if s != Generate(1, index) || slices.Equal(s.Arguments(), Generate(2, index).Arguments()) {
			t.Fatalf("shape %d does not go by its seed", index)
		}
		if s.Fault == "none" {
			healthy++
		}
	}
	if healthy < 450 || healthy > 550 {
		t.Errorf("%d of 1000 have no fault", healthy)
	}
}
