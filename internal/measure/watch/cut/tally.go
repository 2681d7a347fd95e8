package cut

import (
	"time"

	"jetlag/internal/measure/watch/calls"
)

// tally sums up a run of calls, so that a frame's figures stay right when its calls cannot be kept.
type tally struct {
	start, end                        time.Duration
	launch, copy, alloc, wait, device time.Duration
	calls, launches                   int64
	timed, untimed, dropped           bool
}

func (t *tally) add(c *calls.Call) {
	if t.calls == 0 {
		t.start = c.Start
	}
	t.end = c.End
	t.calls++
	t.dropped = t.dropped || c.Dropped != 0
	switch length := c.End - c.Start; c.Kind {
	case calls.Launch, calls.GraphLaunch:
		t.launch += length
	case calls.Copy, calls.Memset:
		t.copy += length
	case calls.Alloc, calls.Free:
		t.alloc += length
	default:
		t.wait += length
	}
	if launches(c) {
		t.launches++
	}
	switch {
	case c.Kind > calls.Memset || !c.Ran():
	case c.Device < 0 || c.Device > time.Hour:
		t.untimed = true
	default:
		t.timed = true
		t.device += c.Device
	}
}

func sum(steps []step) tally {
	t := steps[0].tally
	for i := 1; i < len(steps); i++ {
		s := &steps[i]
		t.end = s.end
		t.launch += s.launch
		t.copy += s.copy
		t.alloc += s.alloc
		t.wait += s.wait
		t.device += s.device
		t.calls += s.calls
		t.launches += s.launches
		t.timed, t.untimed, t.dropped = t.timed || s.timed, t.untimed || s.untimed, t.dropped || s.dropped
	}
	return t
}

func (t *tally) frame(start, end time.Duration, kept []calls.Call) Frame {
	f := Frame{
		Start: start, End: end, Launch: t.launch, Copy: t.copy, Alloc: t.alloc, Wait: t.wait,
		Host:   end - start - t.launch - t.copy - t.alloc - t.wait,
		Device: -1, Late: -1, Damaged: t.dropped, Calls: kept, Omitted: t.calls - int64(len(kept)),
	}
	if t.timed && !t.untimed {
		f.Device = t.device
	}
	return f
}

func launches(c *calls.Call) bool { return c.Kind <= calls.GraphLaunch && c.Ran() }
