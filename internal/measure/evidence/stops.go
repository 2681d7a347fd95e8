package evidence

import (
	"time"

	"golang.org/x/sys/unix"

	"jetlag/internal/sys/mono"
)

// latestGaps is how far back among a thread's readings a stop may be put.
const latestGaps = 4

// noteStops finds the stops that fell between two readings. resumed says that this process was stopped itself.
func (c *Collector) noteStops(resumed bool) {
	continued := map[int]bool{} // by process, as the kernel tells of each stop once
	for _, t := range c.threads {
		// A parent can ask whether its child has been continued, however short the stop. That does not reap it.
		var info unix.Siginfo
		isChild := unix.Waitid(unix.P_PID, t.pid, &info, unix.WCONTINUED|unix.WNOHANG, nil) == nil
		continued[t.pid] = continued[t.pid] || info.Signo != 0
		if continued[t.pid] {
			t.now[seenStopped]++
		} else if resumed && !isChild {
			t.noteSharedStop(mono.Now())
		}
	}
}

// noteSharedStop puts a stop of this process into the longest of the latest gaps between readings,
// since some polls may have come before the signal.
func (t *thread) noteSharedStop(now time.Duration) {
	n := len(t.readings)
	firstAfter := n
	longest := time.Duration(0)
	end := now
	for i := n - 1; i >= max(n-latestGaps, 0); i-- {
		if gap := end - t.readings[i].from; gap > longest {
			firstAfter = i + 1
			longest = gap
		}
		end = t.readings[i].from
	}
	for i := firstAfter; i < n; i++ {
		t.readings[i].counters[seenStopped]++
	}
	t.now[seenStopped]++
}
