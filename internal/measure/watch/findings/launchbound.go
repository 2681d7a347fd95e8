package findings

import (
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
)

const (
	minLaunches = 10
	// A longer gap between launches is the program's own work, and a longer launch is a full queue.
	maxLaunchStep = 200 * time.Microsecond
)

// launchBound applies where launching takes half of the frame, and little is left to wait for after it.
func launchBound(f *cut.Frame) (h hit) {
	var waiting time.Duration
	waited := false          // without a wait, nothing shows whether the GPU kept up
	var launched *calls.Call // the launch before, if only the ordering of streams has come since
	for i := range f.Calls {
		c := &f.Calls[i]
		before := launched
		launched = nil
		switch {
		case c.Kind == calls.Launch && c.Ran():
			cost := c.Took()
			if before != nil && c.Start >= before.End && c.Start-before.End <= maxLaunchStep {
				cost = c.End - before.End
			}
			if c.Took() <= maxLaunchStep {
				h.add(i, cost)
			}
			launched = c
			waited = false
		case c.Kind == calls.RecordEvent || c.Kind == calls.WaitEvent:
			launched = before
		case c.Waits() || c.Kind == calls.Query:
			waiting += c.Took()
			waited = waited || c.Waits()
		}
	}
	gpuBusy := f.Device > f.Length()/10*9
	if h.calls < minLaunches || !waited || h.cost < f.Length()/2 || waiting > h.cost/2 || gpuBusy {
		return hit{}
	}
	return h
}
