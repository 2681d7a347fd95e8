package cut_test

import (
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
)

func TestAWaitForAReplyIsInDoubtUnlessItsLoopServesOrKeepsTime(t *testing.T) {
	const budget = 30 * ms
	anyTime := func(t *simThread, _ int) time.Duration { return t.now + time.Duration(t.ExpFloat64()*float64(period)) }
	after := func(d time.Duration) func(*simThread, int) time.Duration {
		return func(t *simThread, _ int) time.Duration { return t.now + d }
	}
	for name, c := range map[string]struct {
		first   calls.Flags
		comes   func(t *simThread, i int) time.Duration
		inDoubt bool
	}{
		"a client of a service":    {calls.Reply, anyTime, true},
		"a server":                 {0, anyTime, false},
		"a client of a camera":     {calls.Reply, func(_ *simThread, i int) time.Duration { return slot(i) }, false},
		"a client of a fast one":   {calls.Reply, after(9 * ms), false},
		"a client of a steady one": {calls.Reply, after(25 * ms), true},
	} {
		r := newRobot(1)
		loop := r.thread(epoch)
		var want int64
		flags := c.first
		for i := range frames {
			asked := loop.now
			loop.read(3, flags, c.comes(loop, i))
			loop.infer(work)
			flags = calls.Reply
			if c.inDoubt && loop.now-asked > budget {
				want++
			}
		}
		got := watch(cut.Options{Budget: budget}, r).Pipelines()[0].Asking.Overruns
		if got > want || got < want-3 {
			t.Errorf("%s: %d overruns, want %d", name, got, want)
		}
	}
}
