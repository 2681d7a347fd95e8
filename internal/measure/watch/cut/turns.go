package cut

import (
	"time"

	"jetlag/internal/measure/watch/calls"
)

// turns tells a thread whose input stopped from one whose work went to another thread of a pool.
type turns struct {
	launched         time.Duration // its latest launch
	stopped, resumed time.Duration // its latest spell of over 1.5 periods without one
	kernel           uint64        // the launch that ended that spell
	relievedUntil    time.Duration // the end of the latest spell in which another thread stood in
}

func (t *thread) noteLaunch(c *calls.Call) {
	period, own := t.schedule.given, &t.turns
	if period > 0 && c.Start-own.launched > period*3/2 {
		own.stopped, own.resumed, own.kernel = own.launched, c.Start, c.Object
		for _, other := range t.cutter.threads {
			// The other was idle while this one worked, and then took up the same kernel.
			if its := &other.turns; other.id.Process.PID == t.id.Process.PID && its.kernel == own.kernel &&
				own.stopped > 0 && its.stopped < own.stopped-period/2 &&
				its.resumed > own.stopped && its.resumed < c.Start-period/2 {
				own.relievedUntil = c.Start
			}
		}
	}
	if own.launched = c.Start; t.pipeline != nil {
		t.pipeline.Launched = c.Start
	}
}
