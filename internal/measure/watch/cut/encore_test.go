package cut_test

import (
	"testing"
	"time"

	"jetlag/internal/measure/watch/cut"
)

func TestWorkAfterASleepIsHeldToTheBudget(t *testing.T) {
	for name, c := range map[string]struct {
		sleep, then func(i int) time.Duration
		overruns    bool
	}{
		"it polls now and then": {
			func(i int) time.Duration { return stall(i, 20*ms) }, func(int) time.Duration { return 2 * ms }, true,
		},
		"it polls until the next input is there": {
			func(i int) time.Duration { return stall(i, period-work) }, func(int) time.Duration { return 2 * ms }, true,
		},
		"it limits its rate": {
			func(int) time.Duration { return 20 * ms }, func(int) time.Duration { return 50 * us }, false,
		},
		"it limits its rate, and is seldom held up": {
			func(int) time.Duration { return 20 * ms }, func(i int) time.Duration { return stall(i, 2*ms) }, false,
		},
	} {
		r := newRobot(1)
		loop := r.thread(epoch)
		var worked time.Duration
		for i := range frames {
			before := len(r.calls)
			loop.take(camera, slot(i))
			for j := before; j < len(r.calls); j++ {
				r.calls[j].CPUBefore = worked
			}
			loop.infer(work)
			if c.sleep(i) > 0 {
				loop.pollUntil(shortSleep, c.sleep(i), loop.now+us)
			}
			worked = c.then(i)
			loop.now += worked
		}
		got := downstream(cut.Options{Budget: 20 * ms}, r)
		if c.overruns && (got.Overruns < frames/8-1 || got.Thread != nil) || !c.overruns && got.Overruns > 0 {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
