package test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
)

// forgeTwoLoops writes a run with no budget. Of detector's 400 frames, 40 take 8 ms. All other frames take 2 ms.
func (u *user) forgeTwoLoops(name string) {
	u.forge(name, func(send func(record.Batch)) {
		detector := recordtest.Loop{Series: record.Series{Name: "detector"}, Frames: 400, SlowEvery: 10}
		planner := recordtest.Loop{Series: record.Series{Name: "planner"}, Frames: 400}
		for _, b := range recordtest.Program(0, nil, detector, planner) {
			if b.End != nil {
				b.Standing = &record.Standing{Frames: 800}
			}
			send(*b)
		}
	})
}

const detectorBudgets = "max_miss = 1\n[[pipeline]]\nname = 'detector'\nbudget = '5ms'\n"

func TestEveryFormatJudgesARunAgain(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.forgeTwoLoops("r")
	u.forgeTwoLoops("other")
	u.write("b.toml", detectorBudgets)
	const headline = "detector missed its 5 ms budget in 40 of 400 frames"
	u.start("report r --budgets b.toml").exits(1, headline, "Not judged, for lack of a budget: planner", "judged again")
	u.start("report r --budgets b.toml --max-miss 80").exits(0, "PASS")
	u.start("report r --budgets b.toml --budget 1ms").exits(1, "planner missed its 1 ms budget in 400 of 400")
	u.start("report r --budget 5ms").exits(0, "missed in 40 of 800", "That was in detector.")
	u.start("why r --budgets b.toml").exits(0, headline)
	u.start("report r --budgets b.toml --json").exits(1, `"budget_us": 5000`, `"not_judged": true`)
	u.start("compare r other --pipeline detector --budget 5ms --json").exits(0, `"misses": 40`)
	formats := []string{"html", "csv", "junit", "markdown", "mcap", "bench --pipeline detector", "perfetto"}
	for _, format := range formats {
		code := 1
		if format == "perfetto" {
			code = 0
		}
		recorded := u.start("report r --format " + format).exits(0).stdout.String()
		again := u.start("report r --budgets b.toml --format " + format).exits(code).stdout.String()
		if again == recorded {
			t.Errorf("%s is as it was recorded", format)
		}
	}
	u.command("sh", "-c", `cat r | "$0" report /dev/stdin --budgets b.toml`, binary).start().exits(1, headline)
}

func TestFilesOfRelease1AreJudgedAgain(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for _, name := range []string{"format1.jetlag", "format1-watch.jetlag"} {
		tight := u.start("report --json --budget 1us", testdata(name)).exits(0).summary()
		loose := u.start("report --json --budget 1m", testdata(name)).exits(0).summary()
		if tight.Frames == 0 || tight.Misses != tight.Frames || loose.Misses != 0 {
			t.Errorf("%s has %d frames, and %d or %d misses", name, tight.Frames, tight.Misses, loose.Misses)
		}
	}
	u.write("b.toml", u.start("budgets", testdata("format1-watch.jetlag")).exits(0).stdout.String())
	u.start("report --budgets b.toml", testdata("format1-watch.jetlag")).exits(0, "held: no miss")
	u.start("report --budget 1us --max-miss 5", testdata("format1-sweep.jetlag")).exits(1, "1 us budget")
	u.start("report --budgets b.toml", golden()).exits(2, "give --budget")
	u.start("report --budget 1ms", testdata("format1-probe.jetlag")).exits(2, "leave out --budget")
	u.start("budgets", golden()).exits(2, "give a file of jetlag watch")
}

func TestABadBudgetsFileStopsACommandAndNeverAService(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("b.toml", "[[pipeline]]\nname = 'detector'\nbudget = 25\n")
	const mistake = `b.toml: line 3: budget "25" is no time`
	watch := func(unit, script string) *process {
		return u.command("env", "INVOCATION_ID="+unit, binary, "watch", "--budgets=b.toml", "sh", "-c", script).start()
	}
	watch("", "touch ran").exits(2, mistake)
	u.start("sweep --profiles current --budgets b.toml -- touch ran").exits(2, mistake)
	if _, err := os.Stat(u.path("ran")); err == nil {
		t.Error("the program was started")
	}
	watch("1", "echo the robot is up").exits(3, "the robot is up", "runs unwatched", mistake)
	watch("1", "exit 7").exits(7)
}

func TestALimitInTheFileMakesWatchAGate(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("b.toml", detectorBudgets)
	u.start("watch --out r --budgets b.toml -- true").
		exits(3, `"detector", on line 2 of the budgets file, made no frame`)
	u.start("watch --out missing/r --budgets b.toml -- true").exits(3, "INCONCLUSIVE: the program ran unwatched")
	u.write("b.toml", strings.TrimPrefix(detectorBudgets, "max_miss = 1"))
	u.start("watch --out r --budgets b.toml -- true").exits(0)
	u.start("watch --out r --budgets b.toml --max-miss 1 -- true").exits(3)
}

func TestADraftNamesEachLoopOfAProgramAndJudgesItsNextRun(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	slow := "cuLaunchKernel kernel:edge; cuStreamSynchronize sleep=20000;"
	script := "thread { name lidar;" + repeat(40, "tick 60000;"+slow) + "};" + repeat(80, cameraTick+frame)
	d.watch("", script).exits(0)
	draft := d.start("budgets r").exits(0, `name = "program/lidar"`, `name = "program"`).stdout.String()
	d.write("b.toml", draft)
	if s := d.start("report r --budgets b.toml --json").exits(0).summary(); s.Frames < 100 || s.Misses > 0 {
		t.Errorf("%d frames and %d misses by\n%s", s.Frames, s.Misses, draft)
	}
	const entry = "[[pipeline]]\nname = '%s'\nbudget = '%s'\n"
	d.write("b.toml", "max_miss = 5\n"+fmt.Sprintf(entry, "*/lidar", "10ms")+fmt.Sprintf(entry, "*", "10s"))
	d.watch("--budgets b.toml", script).exits(1, "program/lidar missed its 10 ms budget in 40 of 40 frames")
}

func TestWhatARunWithNoBudgetCouldNotVouchForDoesNotPassLater(t *testing.T) {
	t.Parallel()
	loop := repeat(300, "tick 10000;"+frame)
	for name, c := range map[string]struct{ flags, script, says string }{
		"work in no frame": {
			"", "thread { name odd; sleep 1500000;" + launch + "cuStreamSynchronize sleep=300000 };" + loop,
			"could not cut the work of program/odd",
		},
		"a hang": {
			"--for 7s --stop", "fork { name det;" + launch + "cuStreamSynchronize sleep=60000000 };" + repeat(20, loop),
			"hung in its last frame",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDeveloper(t)
			_ = d.watch(c.flags, c.script).Wait() // It exits as its program does.
			d.start("report r --budget 200ms --max-miss 90").exits(3, c.says)
		})
	}
}

func TestTheAgentJudgesARunThatHasNoBudget(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "orin-nano-jp6")
	o.forgeTwoLoops("r")
	o.write("b.toml", detectorBudgets)
	config := "textfile = 'm.prom'\nbudgets = '" + o.path("b.toml") + "'\n"
	agent := o.agent(config)
	o.start("send r --to agent").exits(0)
	o.start("remote agent status").exits(0, "800 frames, 40 missed")
	o.do("doctor").exits(0, "missed 40 of 800 frames", "why --budgets")
	agent.stop()
	metrics, _ := os.ReadFile(o.path("m.prom"))
	if !regexp.MustCompile(`jetlag_agent_judged_misses_total\{.*\} 40\n`).Match(metrics) {
		t.Errorf("%s", metrics)
	}

	o.write("b.toml", "[[pipeline]]\nnaem = 'detector'")
	o.do("agent --config agent.toml --check").exits(2, "b.toml: line 2")
	o.agent(config)
	o.awaitNote("no run is judged by the budgets file")
}
