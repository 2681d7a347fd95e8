package watch

import (
	"runtime"
	"slices"
	"time"

	"jetlag/internal/sys/mono"
)

// sleepCost measures what a sleep costs on this machine just now, from the watcher's own. In a virtual
// machine that is 5 to 30 µs of CPU time, which would otherwise pass for host code in every paced frame.
type sleepCost struct{ costs []time.Duration }

// sleep sleeps, and returns the median cost of the latest sleeps.
func (n *sleepCost) sleep(length time.Duration) time.Duration {
	const remembered = 31
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	before := mono.ThreadCPU()
	mono.SleepUntil(mono.Now() + length)
	n.costs = append(n.costs[max(len(n.costs)+1-remembered, 0):], mono.ThreadCPU()-before)
	return slices.Sorted(slices.Values(n.costs))[len(n.costs)/2]
}
