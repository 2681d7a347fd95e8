// Package mono is the clock of every measurement: CLOCK_MONOTONIC, which all processes share
// and which no change of the date moves.
package mono

import (
	"context"
	"time"
	_ "unsafe" // for go:linkname

	"golang.org/x/sys/unix"
)

// Package time hides the clock's origin, which processes need in order to compare readings.
//
//go:linkname nanotime runtime.nanotime
func nanotime() int64

// Now returns the time since boot.
func Now() time.Duration { return time.Duration(nanotime()) }

// Sleep waits for d, or until the context ends. It reports whether the context outlasted the wait.
// It uses Go's timers, so it is not for a timed loop.
func Sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
	}
	return ctx.Err() == nil
}

// UntilBeat returns the time until the clock next shows a multiple of the interval. Loops that keep such beats wake
// together, and waking is most of what an idle loop costs.
func UntilBeat(interval time.Duration) time.Duration { return interval - Now()%interval }

// SleepUntil blocks the calling thread in the kernel, without Go's timers and their lateness.
func SleepUntil(t time.Duration) {
	until := unix.NsecToTimespec(int64(t))
	for Now() < t {
		// A signal ends the sleep early; the loop takes it up again.
		_ = unix.ClockNanosleep(unix.CLOCK_MONOTONIC, unix.TIMER_ABSTIME, &until, nil)
	}
}

// SpinUntil waits without giving up the core.
func SpinUntil(t time.Duration) {
	for Now() < t {
		continue
	}
}

// ProcessCPU returns the CPU time that this process has used, without its children's.
func ProcessCPU() time.Duration { return cpuTime(unix.CLOCK_PROCESS_CPUTIME_ID) }

// ThreadCPU returns the CPU time that the calling thread has used.
func ThreadCPU() time.Duration { return cpuTime(unix.CLOCK_THREAD_CPUTIME_ID) }

func cpuTime(clock int32) time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(clock, &used) // every Linux has both clocks
	return time.Duration(used.Nano())
}
