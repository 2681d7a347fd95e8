package test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

func TestAnInterruptedSweepKeepsItsRounds(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "orin-nano-jp6")
	sweep := o.do(endlessSweep + " --max-miss 100")
	o.awaitRounds(1)
	o.Throttle(306e6, 0)
	o.awaitRounds(decode[sweepSummary](o.start("report --json r").exits(0)).Rounds + 2)
	eventually(t, "a throttled round", func() bool {
		return strings.Contains(o.start("report r").exits(0).stdout.String(), "THROTTLED")
	})
	sweep.signalGroup(syscall.SIGINT)
	s := decode[sweepSummary](sweep.exits(3))
	var frames, throttled int64
	for _, p := range s.Profiles {
		frames += p.Frames
		throttled += int64(p.ThrottledRounds)
	}
	if !s.Interrupted || !s.Complete || s.Rounds < 3 || frames != 300*int64(s.Rounds) ||
		throttled == 0 || throttled == int64(s.Rounds) {
		t.Errorf("%+v", s)
	}
	o.isAsItBegan()

	o.Throttle(0, 0)
	_ = os.Remove(o.path("r"))
	sweep = o.do(endlessSweep)
	o.awaitRounds(2)
	sweep.signalGroup(syscall.SIGKILL)
	_ = sweep.Wait()
	o.awaitRestored()
	if s := decode[sweepSummary](o.start("report --json r").exits(0)); s.Complete || s.Rounds < 2 {
		t.Errorf("%+v", s)
	}
}

func TestASweepEndsBeforeACriticalTrip(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "orin-nano-jp6")
	sweep := o.do(endlessSweep)
	o.awaitRounds(1)
	o.SetTemperature(100) // the trip is at 104.5
	if s := decode[sweepSummary](sweep.exits(2, "shutdown trip is 104.5 C")); s.Rounds == 0 {
		t.Errorf("%+v", s)
	}
	o.isAsItBegan()
	o.do("sweep").exits(2, "let it cool")
}

// listedAs tells whether ps would show any of the processes under a name.
func listedAs(name string, pids []int) bool {
	return slices.ContainsFunc(pids, func(pid int) bool {
		comm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid)) // the process may have ended
		return string(comm) == name+"\n"
	})
}

// A sweep starts a new worker for each round, and an upgrade may replace the binary between two of them.
func TestASweepOutlivesTheReplacementOfItsBinary(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "orin-nano-jp6")
	o.runs("cp", binary, "jetlag")
	o.write("upgrade", "#!/bin/sh\nexit 1\n")
	o.runs("chmod", "+x", "upgrade")

	// The second clock is pinned after the first round. The sweep waits for the hook, so the next worker starts later.
	idle := o.GPUClock()
	var firstPinned atomic.Int64
	upgrade := sync.OnceFunc(func() {
		if err := os.Rename(o.path("upgrade"), o.path("jetlag")); err != nil {
			t.Error(err)
		}
	})
	o.OnChange(func() {
		if hz := o.GPUClock(); hz != idle {
			firstPinned.CompareAndSwap(0, hz)
			if hz != firstPinned.Load() {
				upgrade()
			}
		}
	})

	const line = "sweep --backend cpu --rate 10 --gpu 408,612 --rounds 3 --frames 500 --settle 0 " +
		"--budget 1m --max-miss 50 --json --out r"
	sweep := o.command(o.path("jetlag"), o.args(line)...).start()
	eventually(t, "the guard to be listed as clock-guard", func() bool { return listedAs("clock-guard", o.guards()) })
	eventually(t, "a worker to be listed as jetlag", func() bool {
		workers := slices.DeleteFunc(sweep.group(), func(pid int) bool { return pid == sweep.Process.Pid })
		return listedAs("jetlag", workers)
	})
	if s := decode[sweepSummary](sweep.exits(0)); s.Rounds != 6 || !s.Complete || s.Interrupted {
		t.Errorf("%+v", s)
	}
	o.command(o.path("jetlag"), "version").start().exits(1) // it was replaced indeed
	sweep.leavesNoWorker()
	o.awaitRestored()
}
