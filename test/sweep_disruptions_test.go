package test

import (
	"os"
	"strings"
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
