package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"jetlag/internal/measure/watch/preload"
	"jetlag/internal/measure/watch/preload/preloadtest"
	"jetlag/internal/testkit/fakecuda"
)

// withProgram gives a board, and a function that sweeps its clocks beneath a script.
func withProgram(t *testing.T) (*owner, func(flags, script string) *process) {
	d := newDeveloper(t)
	o := withBoard(d.user, "orin-nano-jp6")
	return o, func(flags, script string) *process {
		args := slices.Concat(o.args("sweep --settle 100ms --max-miss 20 --force --out r "+flags), []string{"--"})
		return d.command(binary, append(args, d.kit.Args(preloadtest.ProcAddress2, script)...)...).start()
	}
}

func TestASweepChangesTheClocksBeneathAProgram(t *testing.T) {
	t.Parallel()
	o, sweep := withProgram(t)
	const two = "--gpu 612,408 --budget 10s --for 500ms "
	run := sweep(two+"--rounds 2", "print started;"+repeat(1_000_000, "tick 2000;"+frame)).
		exits(0, "missed is gpu=408MHz.", "round 4 of 4")
	s := decode[sweepSummary](o.start("report --json r").exits(0))
	if strings.Count(run.stdout.String(), "started\n") != 1 || s.Rounds != 4 ||
		!s.Complete || s.Profiles[0].Clocks["gpu"].Achieved.Mean != 612 {
		t.Errorf("%+v", s)
	}
	run.leavesNoWorker()
	o.awaitRestored()

	sweep(two+"--rounds 100 --frame sync", repeat(2500, "tick 2000;"+frame)).exits(2, "ended before the sweep did")
	sweep(two+"--rounds 1", "exit 0").exits(2, "No CUDA call was seen")
	o.awaitRestored()
}

func TestASweptProgramOutlivesTheRemovalOfTheBinaryAndTheStandIn(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	o := withBoard(d.user, "orin-nano-jp6")
	o.runs("cp", binary, filepath.Join(filepath.Dir(binary), preload.PrebuiltName), ".")
	line := o.args("sweep --settle 0 --gpu 612,408 --budget 10s --for 300ms --rounds 1 --out r")
	launcher := []string{"--", "sh", "-c", "rm jetlag " + preload.PrebuiltName + ` && exec "$@"`, "sh"}
	program := d.kit.Args(preloadtest.ProcAddress2, repeat(1_000_000, "tick 2000;"+frame))
	sweep := d.command(o.path("jetlag"), slices.Concat(line, launcher, program)...).start()
	defer sweep.signalGroup(syscall.SIGKILL)
	sweep.leavesNoWorker() // Without the stand-in, the sweep would wait for frames for ever.
	sweep.exits(0, "round 2 of 2")
	o.awaitRestored()
}

func TestARoundWaitsForTheBacklogOfTheOneBefore(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	driver := fakecuda.New(t, "hold_us=-1")
	d.env = append(d.env, driver.Env())
	d.runs("cc", "-o", "loop", testdata("paced-loop.c"), "-L", filepath.Dir(driver.Path), "-l:libcuda.so.1")
	o := withBoard(d.user, "orin-nano-jp6")
	// At the lower clock, the program makes one frame in five periods.
	delays := map[int64]time.Duration{408e6: 250 * time.Millisecond, 612e6: 20 * time.Millisecond}
	tie := func() { _ = driver.SetSyncDelay(delays[o.GPUClock()]) }
	tie()
	o.OnChange(tie)

	// In any order of these rounds, one of the higher clock follows one of the lower.
	flags := o.args("sweep --gpu 408,612 --rounds 2 --for 1s --settle 0 --period 50ms --json --out r")
	s := decode[sweepSummary](o.command(binary, append(flags, "--", o.path("loop"), "50000")...).start().exits(0))
	// Its two seconds have 40 periods. With a backlog, a round has 50 frames in place of 20.
	if frames := s.Profiles[1].Frames; frames == 0 || frames > 55 {
		t.Errorf("%d frames in %+v", frames, s)
	}
	o.awaitRestored()
}

func TestNoProfileHoldsOnceAPipelineHasHung(t *testing.T) {
	t.Parallel()
	o, sweep := withProgram(t)
	// The lidar hangs before the first round, and has no rhythm by which it would be missed.
	script := "thread { name lidar;" + repeat(20, push+frame+pop) + push + launch + "sleep 60000000 };" +
		repeat(1_000_000, "tick 5000;"+push+frame+pop)
	sweep("--gpu 612,408 --rounds 1 --frame nvtx:frame --budget 1s --for 2s", script).
		exits(3, "No profile was shown to hold", "program/lidar hung")
	o.awaitRestored()
}

func TestAKilledSweepStopsItsProgramUnlessToldNotTo(t *testing.T) {
	t.Parallel()
	o, sweep := withProgram(t)
	const endless = "--gpu 612,408 --budget 10s --for 300ms --rounds 100 "
	loop := repeat(1_000_000, "tick 2000;"+frame)
	for flags, left := range map[string]int{"": 0, "--stop=false": 2} {
		_ = os.Remove(o.path("r"))
		p := sweep(endless+flags, "fork { "+loop+"};"+loop)
		t.Cleanup(p.kill)
		o.awaitRounds(1)
		_ = p.Process.Kill()
		o.awaitRestored()
		eventually(t, fmt.Sprint(left, " processes to be left"), func() bool { return len(p.group()) == left })
		p.kill()
	}
}
