package test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"jetlag/internal/measure/watch/preload/preloadtest"
	"jetlag/internal/testkit/testenv"
)

func TestWatchSaysWhereTheTimeWent(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	body := "cuMemcpyHtoDAsync_v2 device pinned 4096 spin=200; spin 100; " +
		"cuLaunchKernel kernel:blur spin=400 gpu=40; cuStreamSynchronize spin=800;"
	for _, rule := range []string{"auto", "nvtx:frame", "kernel:blur", "sync"} {
		script := "cuMemAlloc_v2 &p 4096;" + repeat(200, push+body+pop) + "print done"
		run := d.watch("--device-time all --frame "+rule, script)
		run.exits(0, "200 frames", "200 launch", "exited with code 0")
		if run.stdout.String() != "done\n" {
			t.Errorf("standard output has %q", &run.stdout)
		}
		s := d.recorded()
		if s.Frames != 200 || !s.Complete || s.Warmup.Frames > 0 || s.Calls["copy"] != 200 || s.Pipelines[0].Cut == "" {
			t.Errorf("%s: %+v", rule, s)
		}
		if rule == "kernel:blur" {
			continue // its frames begin at the launch
		}
		// Each part spins, so it takes no less. If two were mixed up, one would fall short.
		for part, least := range map[string]float64{
			"host":   100,
			"copy":   200,
			"launch": 400,
			"wait":   800,
			"device": 40,
		} {
			if got := s.Latency[part].P50; got < least || part == "device" && got > least {
				t.Errorf("%s: %s takes %v us, want %v", rule, part, got, least)
			}
		}
	}
	d.start("report r").exits(0, "the slowest frame", "a typical frame", "cuLaunchKernel blur", "4,096 B")
	columns := table(&d.start("report r --format csv").exits(0).stdout)
	if len(numbers(columns["launch_us"])) != 200 || columns["pipeline"][0] != "1" {
		t.Error("the CSV lacks frames")
	}
}

// On a shared core, the scheduler takes the loop off the CPU in a steady rhythm, much like a sleep.
func TestWatchDoesNotTakePreemptionForPacing(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	d.launcher = []string{testenv.Tool(t, "taskset"), "-c", "0"}
	// It ends by itself, in case the tests are interrupted.
	hog := d.through(d.launcher, d.kit.Args(preloadtest.Linked, "spin 120000000")...).start()
	defer hog.kill()
	for _, wait := range []string{"spin=300", "spin=800", "spin=1500", "sleep=300"} {
		body := upload + "spin 100; cuLaunchKernel kernel:blur spin=400; cuStreamSynchronize " + wait + ";"
		d.watch("", repeat(200, body)).exits(0)
		s := d.recorded()
		if s.Frames != 200 || !strings.HasSuffix(s.Pipelines[0].Cut, "each from the end of the one before") {
			t.Errorf("with waits of %s, %d frames: %s", wait, s.Frames, s.Pipelines[0].Cut)
		}
	}
}

func TestWatchKeepsTheCallsOfTheWorstFrame(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	good := repeat(50, push+frame+pop)
	d.watch("--frame nvtx:frame --budget 500ms", good+push+launch+"cuMemFree_v2 device sleep=600000;"+wait+pop+good).
		exits(0, "missed in 1 of 101 frames")
	s := d.recorded()
	e := s.Pipelines[0].Examples[0]
	if s.Slow != 1 || e.Frame != 50 || e.Calls[1].API != "cuMemFree" || s.Latency["alloc"].Max < 600_000 {
		t.Errorf("%+v", s)
	}
}

func TestWatchCountsSlowLateAndMissingApart(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	// The period dwarfs the machine's noise.
	const tick = "tick 300000;"
	good := func(n int) string { return repeat(n, tick+push+frame+pop) }
	slow := tick + push + frame + "sleep 200000;" + pop
	late := tick + "sleep 200000;" + push + frame + pop
	missing := tick + tick
	script := good(12) + slow + good(3) + late + good(3) + missing + good(8)
	d.watch("--frame nvtx:frame --period 300ms --budget 150ms", script).
		exits(0, "missed in 2 of 28 frames", "2 of 30 periods had no frame", "1 frame took too long, and 1 began late")
}

func TestWatchFollowsThreadsAndChildren(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	loop := func(n int, more string) string { return repeat(n, push+frame+more+pop) }
	// The camera's calls all fit its ring, however late that is read.
	// The fork comes first: one while another thread loads the driver may crash the child, watched or not.
	script := "fork { name lidar;" + loop(40, "sleep 110000;") + "}; " +
		"thread { name camera;" + loop(2500, "") + "}; wait; join; " +
		"exec { thread { name planner;" + loop(60, "") + "} }"
	d.watch("--frame nvtx:frame --budget 100ms --max-miss 2", script).exits(1, "FAIL: in program,")
	var frames []int64
	var camera string
	s := d.recorded()
	for _, p := range s.Pipelines {
		frames = append(frames, p.Frames)
		if strings.Contains(p.Name, "camera") {
			camera = p.Name
		}
	}
	slices.Sort(frames)
	if !slices.Equal(frames, []int64{40, 60, 2500}) || s.Frames != 2600 {
		t.Fatalf("frames %v, %d in all, problems %v", frames, s.Frames, s.Problems)
	}
	// It stopped seconds before the end, and the later start of another does not make up for that.
	d.start("report r --max-miss 2 --pipeline", camera).exits(3, "2,500 frames on record", "ceased early")
	d.start("report r --pipeline radar").exits(2, "there are", camera)
	d.write("copy", string(must(os.ReadFile(d.path("r")))))
	d.watch("--frame nvtx:frame", "thread { name camera;"+loop(2500, "spin 100;")+"}").exits(0)
	d.start("compare copy r").exits(0, "INCONCLUSIVE: some of the runs have no frames of", "program/planner")
	d.start("report copy --format bench").exits(2, "several pipelines", camera)
	text := d.start("compare copy r --pipeline", camera).exits(0, "end_to_end", "launch").stdout.String()
	if strings.Contains(text, "alloc") {
		t.Errorf("a stage that neither run has is shown:\n%s", text)
	}
}

func TestEachFindingFiresOnItsFaultAlone(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	// A thread that is forever preempted burns no core.
	d.launcher = []string{"chrt", "--fifo", "1"}
	if d.command("chrt", "--fifo", "1", "true").Run() != nil {
		testenv.Missing(t, "real-time priority needs root")
	}
	many := "cuLaunchKernel kernel:blur spin=30 times=30;"
	for id, twins := range map[string][2]string{
		"pageable-copy": {strings.Replace(frame, "pinned", "pageable", 1), frame},
		"blocking-copy": {"cuMemcpyHtoD_v2 device pinned 64;" + frame, "cuMemsetD8_v2 device 0 10;" + frame},
		"device-sync":   {upload + launch + "cuCtxSynchronize;", frame},
		"allocation": {
			"cuMemAlloc_v2 &p 64;" + frame + "cuMemFree_v2 $p;",
			"cuMemAllocAsync &p 64;" + frame + "cuMemFreeAsync $p;",
		},
		"launch-bound": {many + wait, "cuGraphLaunch 1;" + wait},
		"spinning":     {launch + "cuStreamSynchronize spin=700;", launch + "cuStreamSynchronize sleep=700;"},
	} {
		for i, body := range twins {
			s := decode[watchSummary](d.watch("--json --frame nvtx:frame", repeat(200, push+body+pop)).exits(0))
			want := 1 - i
			if len(s.Findings) != want || want == 1 && (s.Findings[0].ID != id || s.Findings[0].CostUS <= 0) {
				t.Errorf("%s: got %+v", body, s.Findings)
			}
		}
	}
}

func TestWatchPassesOnlyWhatItSaw(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	const gate = "--budget 10s --max-miss 5 "
	frames := repeat(300, frame)
	d.watch(gate, frames).exits(0, "PASS")
	d.watch(gate, "exit 0").exits(3, "No CUDA call was seen", "never passes")
	d.watch(gate, frames+"exit 9").exits(3, "the program failed")
	d.watch(gate+"--frame nvtx:step", repeat(300, push+frame+pop)).exits(3, "one of: frame")
	d.watch(gate+"--frame nvtx:frame --warmup 1h", repeat(300, push+frame+pop)).exits(3, "warm-up 300 frames")
	d.watch("--budget 1us --max-miss 1", repeat(300, frame+"spin 20")).exits(1, "FAIL")
	d.watch("--frame nvtx:frame --budget 1s --max-miss 5 --for 5s --stop",
		repeat(299, push+frame+pop)+push+launch+"sleep 60000000").
		exits(3, "HUNG", "1 of 300 frames")
	d.watch("--frame nvtx:frame --budget 1s --max-miss 5 --for 5s --stop",
		repeat(300, push+frame+pop)+"sleep 60000000").exits(3, "ceased early")
	d.watch("--frame nvtx:frame --period 200ms --for 5s --stop",
		repeat(12, "tick 200000;"+push+frame+pop)+"sleep 60000000").exits(0, "periods had no frame")
}

func TestANodeThatDiesBeneathItsLauncherLeavesPeriodsMissing(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	node := "fork { " + repeat(20, "tick 200000;"+push+frame+pop) + "exit 0 };"
	d.watch("--frame nvtx:frame --period 200ms --for 10s --stop", node+"sleep 60000000").
		exits(0, "made no frame in the last")
	if s := d.recorded(); s.Frames != 20 || s.Missing < 10 || s.Missing > 30 {
		t.Errorf("%+v", s)
	}
	d.write("died", string(must(os.ReadFile(d.path("r")))))
	d.watch("--frame nvtx:frame", repeat(20, push+frame+pop)).exits(0)
	d.start("compare r died").exits(0, "died had no frame in", "died ceased to make frames")
}

func TestWatchRefusesBeforeStartingTheProgram(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	for line, want := range map[string]string{
		"watch":                                     "give the program",
		"watch -- ./absent":                         "give the program's path",
		"watch --max-miss 1 -- touch ran":           "needs a budget",
		"watch --stop -- touch ran":                 "give --for",
		"watch --frame blur -- touch ran":           "nvtx:NAME",
		"watch --device-time some -- touch ran":     "choose from off",
		"watch --profile fast -- touch ran":         "unknown profile",
		"sweep --profiles current -- touch ran":     "give --budget or --period",
		"sweep --budget 1ms --rate 5 -- touch ran":  "for the built-in pipeline",
		"sweep --budget 1ms --profiles current max": "profiles go in --profiles",
		"sweep --frame sync":                        "for a program",
	} {
		d.start(line).exits(2, want)
	}
	if left := must(os.ReadDir(d.dir)); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}
