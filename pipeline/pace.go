package pipeline

import (
	"context"
	"slices"
	"time"

	"jetlag/internal/sys/mono"
	"jetlag/internal/sys/stats"
)

// A pacer waits for frames to be due.
type pacer struct {
	pace   Pace
	margin time.Duration // how long before a frame the hybrid pace stops sleeping
}

// longestSleep bounds how long a cancellation goes unnoticed. It is longer than any CPU's
// deepest idle state needs, so that waking this often does not keep the core awake.
const longestSleep = 250 * time.Millisecond

// waitUntil returns at the given time, or early with an error. It calls maintain before each sleep.
func (p pacer) waitUntil(ctx context.Context, due time.Duration, maintain func() error) error {
	wake := due - p.margin
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := maintain(); err != nil {
			return err
		}
		// The shorter sleep comes first, so that the frame follows one of full length.
		fullSleepsLeft := max(wake-mono.Now()-1, 0) / longestSleep
		until := wake - fullSleepsLeft*longestSleep
		if p.pace == Busy {
			mono.SpinUntil(until)
		} else {
			mono.SleepUntil(until)
		}
		if fullSleepsLeft == 0 {
			mono.SpinUntil(due)
			return nil
		}
	}
}

// calibrateMargin measures how late this thread wakes from sleeps like those of the run.
func calibrateMargin(period time.Duration) time.Duration {
	const calibrationTime = 150 * time.Millisecond
	sleep := min(period, calibrationTime/5)
	var late []time.Duration
	end := mono.Now() + calibrationTime
	for len(late) == 0 || mono.Now() < end {
		due := mono.Now() + sleep
		mono.SleepUntil(due)
		late = append(late, mono.Now()-due)
	}
	return marginFor(late, period)
}

// marginFor covers nearly all late wake-ups with room to spare, yet leaves half the period to sleep in.
func marginFor(late []time.Duration, period time.Duration) time.Duration {
	slices.Sort(late)
	// The worst is left out, since among the few sleeps of a long period one stall would be the p95.
	if len(late) > 1 {
		late = late[:len(late)-1]
	}
	const p95 = 950
	usual := stats.Percentile(late, p95)
	return min(usual*3/2+20*time.Microsecond, period/2).Round(time.Microsecond)
}
