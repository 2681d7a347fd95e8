package test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"jetlag/cudaops"
	"jetlag/internal/testkit/testenv"
)

func TestWithoutADriverTheCPUStandsInAndSaysSo(t *testing.T) {
	if _, err := cudaops.Load(""); !errors.Is(err, cudaops.ErrNoDriver) {
		t.Skip("this machine has an NVIDIA driver")
	}
	t.Parallel()
	u := newUser(t)
	p := u.start("run --frames 50").exits(0, "The 1 ms budget", "50 frames", "no NVIDIA driver", "0 wrong",
		"end_to_end")
	files := must(filepath.Glob(u.path("run-*.jetlag")))
	if len(files) != 1 || !strings.Contains(p.stderr.String(), filepath.Base(files[0])) ||
		strings.Contains(p.stderr.String(), "\r") {
		t.Fatalf("files %v, and on standard error %q", files, &p.stderr)
	}
	if s := u.report(files[0]); s.Manifest["backend"] != "cpu" || s.Manifest["gpu"] != nil || len(s.Latency) != 3 {
		t.Errorf("got %+v", s)
	}
	u.start("run --backend cuda").exits(2, "no NVIDIA driver")
}

func checkRun(t *testing.T, u *user) {
	run := u.start("run --rate 500 --frames 300 --budget 2ms --verify --json --out r " +
		"--wait event --sched block --pace hybrid").exits(0)
	s := run.summary()
	if s.Frames != 300 || s.Events != 150_000 || s.Checked != 300 ||
		s.Wrong != 0 || s.Lost != 0 || !s.Complete || s.Warmup.Frames == 0 {
		t.Errorf("got %+v", s)
	}
	if len(s.Latency) != 12 || s.Latency["work"].Count != 300 || s.Latency["device"].Count != 3 {
		t.Errorf("got %+v", s.Latency)
	}
	if allocations, ok := s.Cost["loop_allocations"]; !ok || allocations != 0 && !testenv.Race {
		t.Errorf("the loop's cost: %v", s.Cost)
	}
	for key, want := range map[string]any{
		"backend": "cuda", "period_us": 1000.0, "budget_us": 2000.0, "pace": "hybrid",
		"strategy": map[string]any{"memory": "pinned", "submit": "stream", "wait": "event", "sched": "block"},
	} {
		if !reflect.DeepEqual(s.Manifest[key], want) {
			t.Errorf("manifest: %s is %v, want %v", key, s.Manifest[key], want)
		}
	}
	for _, key := range []string{"boundary", "gpu", "host", "version", "input", "granted", "margin_us"} {
		if s.Manifest[key] == nil {
			t.Errorf("manifest: no %s", key)
		}
	}
	if report := u.start("report --json r").exits(0); report.stdout.String() != run.stdout.String() {
		t.Errorf("run said\n%s\nand report\n%s", &run.stdout, &report.stdout)
	}
}

func TestRun(t *testing.T) { t.Parallel(); checkRun(t, withFakeGPU(t)) }

func TestGPURun(t *testing.T) { checkRun(t, withRealGPU(t)) }

func TestGateSetsTheExitCode(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	run := "run --backend cpu --rate 10 --warmup 0 --frames 100 "
	u.start(run+"--budget 1m --max-miss 5% --out pass").exits(0, "PASS")
	u.start(run+"--budget 1m --max-miss 0.1").exits(3, "INCONCLUSIVE", "3000 frames")
	u.start(run+"--budget 1ns --max-miss 1 --out fail").exits(1, "FAIL", "100 of 100")
	u.start(run+"--budget 1ns").exits(0, "was missed")
	u.start("report fail").exits(0, "FAIL")
	u.start("report fail --max-miss 1").exits(1)
	u.start("report pass --max-miss 0.1 --format csv").exits(3)
}

func TestOverloadLeavesUnservedFramesOnlyWithFor(t *testing.T) {
	t.Parallel()
	u := withFakeGPU(t, "slow_us.cuStreamSynchronize=4000")
	s := u.start("run --rate 10 --warmup 0 --json --for 200ms").exits(0).summary()
	if s.Frames != 200 || s.Misses != 200 || s.LongestMissRun != 200 ||
		s.Unserved < 150 || s.Unserved != 200-int64(s.Latency["work"].Count) {
		t.Errorf("--for: %+v", s)
	}
	s = u.start("run --rate 10 --warmup 0 --json --frames 50").exits(0).summary()
	if s.Frames != 50 || s.Unserved != 0 || s.Latency["end_to_end"].Max < 50*4000-49*1000 {
		t.Errorf("--frames: %+v", s)
	}
}

func TestBadCommandLinesNameTheFix(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("e.csv", "t,x,y,p\n1,2,3,1\n")
	for line, want := range map[string]string{
		"run e.csv":                            "--events e.csv",
		"run --rate 131073":                    "0 to 131072",
		"run --rate -1":                        "from 0 up",
		"run --frames 5 --for 1s":              "not both",
		"run --frames 9223372036854775807":     "ten years",
		"run --for 10":                         "with its unit",
		"run --period 1us":                     "whole microseconds",
		"run --resolution 1s":                  "1ns to 1ms",
		"run --memory managed":                 "pinned, pageable",
		"run --max-miss NaN":                   "0 to 100",
		"run --priority 100":                   "1 to 99",
		"run --burst 9 --burst-every 2ms":      "5 frames apart",
		"run --events e.csv --rate 5":          "does not go with --events",
		"run --size 4x4":                       "give one with --events",
		"run --events e.csv --size 2x2":        "--size",
		"run --events absent.raw":              "absent.raw",
		"run --events e.csv --out e.csv":       "the recording itself",
		"run --backend cpu --cpu 900":          "cannot run on cpu 900",
		"run --backend cpu --out no/such/file": "a folder that you may write to",
		"run --out -":                          "give --out a file",
		"run --out /dev/stdout":                "give --out a file",
		"run --resolution 1ms --budget 50us":   "coarser than the budget",
		"run --submit graph --memory pageable": "pinned or mapped",
		"run --submit resident --wait event":   "wait flag",
		"run --wait flag --sched block":        "spin or yield",
		"run --streams 9":                      "1 to 8",
		"probe --sections copies":              "empty, idle, copy",
		"probe --pace hybrid":                  "sleep or busy",
		"probe --rounds 51":                    "1 to 50",
		"probe --period 2s":                    "100us to 1s",
		"run --frobnicate":                     "jetlag run --help",
		"report a b":                           "give one file",
		"report e.csv":                         "not a jetlag run file",
		"report e.csv --format xml":            "choose from text, json",
		"report \x1b[2J":                       `\x1b[2J`,
	} {
		if p := u.start(line).exits(2, want); p.stdout.Len() > 0 {
			t.Errorf("%s printed %q", line, &p.stdout)
		}
	}
	if left := must(os.ReadDir(u.dir)); len(left) != 1 {
		t.Errorf("left behind: %v", left)
	}
}

func TestAShortRunOfTheSceneGivesTheLoadThatItHad(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.start("run --backend cpu --period 0 --frames 300 --warmup 0 --out r").exits(0)
	events := numbers(table(&u.start("report r --format csv").exits(0).stdout)["events"])
	u.start("report r").exits(0, fmt.Sprintf("%v to %v events a frame", slices.Min(events), slices.Max(events)))
}
