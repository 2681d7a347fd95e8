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
	waited := false // without a wait, nothing shows whether the GPU kept up
	for i := range f.Calls {
		c := &f.Calls[i]
		switch {
		case c.Kind == calls.Launch && c.Ran():
			cost := c.End - c.Start
			if i > 0 && f.Calls[i-1].Kind == calls.Launch && c.Start-f.Calls[i-1].End <= maxLaunchStep {
				cost = c.End - f.Calls[i-1].End
			}
			if c.End-c.Start <= maxLaunchStep {
				h.add(i, cost)
			}
			waited = false
		case c.Waits() || c.Kind == calls.Query:
			waiting += c.End - c.Start
			waited = waited || c.Waits()
		}
	}
	gpuBusy := f.Device > f.Length()/10*9
	if h.calls < minLaunches || !waited || h.cost < f.Length()/2 || waiting > h.cost/2 || gpuBusy {
		return hit{}
	}
	return h
}
