package pipeline

import (
	"cmp"
	"context"
	"slices"
	"time"

	"jetlag/internal/sys/mono"
)

// A pacer waits for frames to be due.
type pacer struct {
	pace   Pace
	margin time.Duration // how long before a frame the hybrid pace stops sleeping
}

// longestNap bounds how long a cancellation goes unnoticed. It is longer than any CPU's
// deepest idle state needs, so that naps do not keep the core awake.
const longestNap = 250 * time.Millisecond

// waitUntil returns at the given time, or early with an error. It calls tend before each nap.
func (p pacer) waitUntil(ctx context.Context, due time.Duration, tend func() error) error {
	for last := false; !last; {
		if err := cmp.Or(ctx.Err(), tend()); err != nil {
			return err
		}
		// The odd nap comes first, so that the frame follows a full one.
		wake := due - p.margin
		ahead := max(wake-mono.Now()-1, 0) / longestNap
		if until := wake - ahead*longestNap; p.pace == Busy {
			mono.SpinUntil(until)
		} else {
			mono.SleepUntil(until)
		}
		last = ahead == 0
	}
	mono.SpinUntil(due)
	return nil
}

// calibrateMargin measures how late this thread wakes from sleeps like those of the run.
func calibrateMargin(period time.Duration) time.Duration {
	const effort = 150 * time.Millisecond
	nap := min(period, effort/5)
	var late []time.Duration
	for end := mono.Now() + effort; len(late) == 0 || mono.Now() < end; {
		due := mono.Now() + nap
		mono.SleepUntil(due)
		late = append(late, mono.Now()-due)
	}
	return marginFor(late, period)
}

// marginFor covers nearly all late wake-ups with room to spare, yet leaves half the period to sleep in.
func marginFor(late []time.Duration, period time.Duration) time.Duration {
	slices.Sort(late)
	usual := late[(len(late)-1)*95/100]
	return min(usual*3/2+20*time.Microsecond, period/2).Round(time.Microsecond)
}
