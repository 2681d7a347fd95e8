package test

import (
	"strings"
	"testing"

	"jetlag/internal/measure/watch/preload/preloadtest"
)

// These scripts have no NVTX mark. Their stalls dwarf the machine's noise, and so does what is left of their budget.
const (
	cameraTick = "tick 30000;"
	stallGate  = "--budget 200ms --max-miss 5 "
)

func TestWatchCountsAWaitWithinAFrameAndNotASleepAfterIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		before, after string
		misses        int64
		blockedOn     string
	}{
		"a lock before the work":   {before: "block pthread_mutex_lock 400000;", misses: 3, blockedOn: "a lock"},
		"a socket after the work":  {after: "block read 400000;", misses: 3, blockedOn: "a socket or pipe"},
		"host code after the work": {after: "spin 400000;", misses: 3},
		"a sleep after the work":   {after: "block usleep 400000;"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDeveloper(t)
			good := repeat(30, cameraTick+frame)
			d.watch("--budget 200ms", repeat(3, good+cameraTick+c.before+frame+c.after)+good).exits(0)
			if s := d.recorded(); s.Frames != 123 || s.Misses != c.misses || len(s.Pipelines) != 1 {
				t.Errorf("%d frames and %d misses, in %+v", s.Frames, s.Misses, s.Pipelines)
			}
			if c.blockedOn != "" {
				d.start("why r").exits(0, "blocked", c.blockedOn)
			}
		})
	}
}

func TestWatchEndsAFrameWhenTheGPUDoesIfNobodyWaits(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	script := "realtime;" + repeat(80, "tick 50000; cuLaunchKernel kernel:blur gpu=20000;") + "sleep 100000"
	d.watch("--budget 1s", script).exits(0, "nothing waits for its GPU work")
	if s := d.recorded(); s.Frames < 78 || s.Latency["end_to_end"].P50 < 19_900 ||
		s.Latency["end_to_end"].P50 > 40_000 {
		t.Errorf("%d frames of %+v", s.Frames, s.Latency["end_to_end"])
	}
	d.watch("--budget 1s --max-miss 5 --device-time off", script).
		exits(3, "INCONCLUSIVE", "whose end was not seen", "Leave out --device-time off")
}

func TestWatchGivesTheSyncCostUnlessItIsToAddNothing(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	// The GPU has ended 2 ms into a wait that takes 5.
	script := "realtime;" + repeat(
		100,
		"tick 10000; cuLaunchKernel kernel:blur gpu=2000; cuStreamSynchronize sleep=5000;",
	)
	d.watch("", script+"extras").exits(0, "because this thread blocks")
	s := d.recorded()
	if _, sampled := s.Latency["device"]; sampled || s.Latency["sync_cost"].P50 < 2500 {
		t.Errorf("%+v", s.Latency)
	}
	d.watch("--device-time off", script).exits(0)
	if cost, timed := d.recorded().Latency["sync_cost"]; timed {
		t.Errorf("%+v", cost)
	}
}

func TestWatchSetsTheStartUpApart(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	script := upload + "spin 600000;" + frame + repeat(100, "tick 10000;"+frame)
	program := d.kit.Args(preloadtest.ProcAddress2, script)
	d.start("watch --out r --budget 400ms --", program...).exits(0, "no miss", "start-up")
	if s := d.recorded(); s.Warmup.Frames == 0 || s.Latency["end_to_end"].Max > 400_000 {
		t.Errorf("%+v", s)
	}
	d.watch("--budget 400ms", script).exits(0, "missed in 1 of")
}

func TestWatchHoldsAThreadThatTakesTheResultToTheBudget(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	good := repeat(20, cameraTick+frame+"thread { spin 5000 };")
	script := repeat(2, good+cameraTick+frame+"thread { spin 900000 };") + good
	const gate = "--budget 600ms --max-miss 10 "
	d.watch(gate, script).exits(3, "INCONCLUSIVE", "may hand its results to thread", "auto:gpu")
	d.start("report --budget 1m --max-miss 10 r").exits(0, "PASS", "work may go on with its results")
	d.start("budgets r").exits(0, "with the later use of its results")
	d.watch(gate+"--frame auto:gpu", script).exits(0, "PASS")
}

func TestWatchDoesNotPassBesideAThreadThatSpins(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	script := "thread { spin 3000000 };" + repeat(60, cameraTick+frame)
	const gate = "--budget 1m --max-miss 10 "
	d.watch(gate, script).exits(3, "INCONCLUSIVE", "spins or waits unseen", "auto:gpu")
	d.watch(gate+"--frame auto:gpu", script).exits(0, "PASS")
}

func TestWatchDoesNotPassWhatItCannotVouchFor(t *testing.T) {
	t.Parallel()
	loop := func(n int) string { return repeat(n, "tick 10000;"+frame) }
	for name, c := range map[string]struct{ flags, script, says string }{
		"a crash beneath the launcher": {"", "fork { " + loop(200) + "raise 11 }; wait", "ended with SIGSEGV"},
		"a restart": {
			"--frame sync", repeat(2, "fork { "+loop(200)+"}; wait;"), "went on in a new process",
		},
		"a hang in the first frame": {
			"--for 3s --stop", "fork { name det;" + launch + "cuStreamSynchronize sleep=60000000 };" + loop(6000),
			"hung",
		},
		"a head start": {
			"", "tick 10000;" + launch + repeat(300, "tick 10000;"+launch+wait), "went on from its first frame",
		},
		"an early end": {"--for 1m", loop(200), "before --for 1m0s"},
		"another rate": {
			"--period 50ms",
			"thread { name slow;" + repeat(14, "tick 250000; cuLaunchKernel kernel:edge;"+wait) + "};" +
				repeat(70, "tick 50000;"+frame),
			"program/slow runs",
		},
		"too few frames to cut": {
			"", "cuLaunchKernel kernel:blur; cuStreamSynchronize sleep=300000", "Watch again with --frame kernel:blur",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run := newDeveloper(t).watch("--budget 1s --max-miss 60 "+c.flags, c.script)
			_ = run.Wait()
			said := strings.Join(strings.Fields(run.stderr.String()), " ")
			if code := run.ProcessState.ExitCode(); code != 1 && code != 3 || !strings.Contains(said, c.says) ||
				strings.Contains(said, "held") {
				t.Errorf("exit code %d, and it should say %q:\n%s", code, c.says, &run.stderr)
			}
		})
	}
}

func TestAProcessThatUsesTheGPUUnseenIsNamed(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	// The shell starts the program twice: once as it is, and once without the stand-in.
	d.launcher = []string{"sh", "-c", `"$@" & env -u LD_PRELOAD "$@"; wait`, "sh"}
	d.watch(stallGate, repeat(150, cameraTick+frame)).exits(3, "INCONCLUSIVE", "unseen", "LD_PRELOAD")
}
