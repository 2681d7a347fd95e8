package cut_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/record"
)

// countWrongDelays gives a loop its inputs so long after they were due, and counts the frames whose wake is not that.
func countWrongDelays(t *testing.T, due, delay func(i int) time.Duration, byTimer bool) (wrong int) {
	t.Helper()
	const tolerance = period / 25
	r := newRobot(1)
	main := r.thread(epoch)
	var delays []time.Duration
	for i := range frames {
		delays = append(delays, delay(i))
		if byTimer {
			main.block(calls.Call{On: record.BlockedSleep, API: "nanosleep", Site: 1, At: due(i)}, due(i)+delays[i])
		} else {
			main.read(3, 0, due(i)+delays[i])
		}
		main.infer(work)
	}
	got := watch(cut.Options{Period: period}, r)
	if _, missing := got.lateAndMissing(); len(got.frames) != frames || missing > 0 {
		t.Fatalf("%d frames, and %d missing", len(got.frames), missing)
	}
	for i, f := range got.frames {
		if (f.Late - delays[i]).Abs() > tolerance {
			wrong++
		}
	}
	return wrong
}

func TestADelayOfUnderAQuarterOfThePeriodCounts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, delay := range map[string]func(i int) time.Duration{
		"now and then":         func(i int) time.Duration { return stall(i, period/5) },
		"in bursts":            func(i int) time.Duration { return time.Duration(i/10%2) * period / 6 },
		"in every other frame": func(i int) time.Duration { return time.Duration(i%2) * period / 6 },
		"mostly":               func(int) time.Duration { return time.Duration(random.IntN(3)) * period / 10 },
	} {
		for _, drift := range []time.Duration{0, period / 100, -period / 100} {
			due := func(i int) time.Duration { return slot(i) + time.Duration(i)*drift }
			// The last burst never ends, and so may be a shift.
			if wrong := countWrongDelays(t, due, delay, false); wrong > 10 {
				t.Errorf("%s, drifting by %v: %d are wrong", name, drift, wrong)
			}
		}
	}
}

func TestASourceThatShiftsForGoodDelaysNothing(t *testing.T) {
	for every, shift := range map[int]time.Duration{40: period / 5, 4: period / 20} {
		due := func(i int) time.Duration { return slot(i) + time.Duration(i/every)*shift }
		if wrong := countWrongDelays(t, due, func(int) time.Duration { return 0 }, false); wrong > 0 {
			t.Errorf("at one frame in %d: %d are wrong", every, wrong)
		}
	}
}

func TestDelaysThatGrowAndSnapBackAreNoDrift(t *testing.T) {
	for _, length := range []int{8, 16, 25} {
		delay := func(i int) time.Duration { return time.Duration(i%length) * period / time.Duration(5*length) }
		// The last ramp never snaps back, and the first frames show the period only roughly.
		if wrong := countWrongDelays(t, slot, delay, false); wrong > 2*length {
			t.Errorf("over %d frames: %d are wrong", length, wrong)
		}
	}
}

func TestATimerThatAlwaysWakesLateDelaysEveryFrame(t *testing.T) {
	if wrong := countWrongDelays(t, slot, func(int) time.Duration { return period / 5 }, true); wrong > 0 {
		t.Errorf("%d are wrong", wrong)
	}
}
