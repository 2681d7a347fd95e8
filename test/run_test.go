package test

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"jetlag/cudaops"
	"jetlag/internal/testkit/testenv"
)

func TestWithoutADriverTheCPUStandsInAndSaysSo(t *testing.T) {
	if _, err := cudaops.Load(""); !errors.Is(err, cudaops.ErrNoDriver) {
		t.Skip("this machine has an NVIDIA driver")
	}
	t.Parallel()
	u := newUser(t)
	p := u.start("run --frames 50").exits(0, "The 1 ms budget", "50 frames", "no NVIDIA driver", "0 wrong", "end_to_end")
	files := must(filepath.Glob(u.path("run-*.jetlag")))
	if len(files) != 1 || !strings.Contains(p.stderr.String(), filepath.Base(files[0])) || strings.Contains(p.stderr.String(), "\r") {
		t.Fatalf("files %v, and on standard error %q", files, &p.stderr)
	}
	if s := u.report(files[0]); s.Manifest["backend"] != "cpu" || s.Manifest["gpu"] != nil || len(s.Latency) != 3 {
		t.Errorf("got %+v", s)
	}
	u.start("run --backend cuda").exits(2, "no NVIDIA driver")
}

func checkRun(t *testing.T, u *user) {
	run := u.start("run --rate 500 --frames 300 --budget 2ms --verify --json --out r --wait event --sched block --pace hybrid").exits(0)
	s := run.summary()
	if s.Frames != 300 || s.Events != 150_000 || s.Checked != 300 || s.Wrong != 0 || s.Lost != 0 || !s.Complete || s.Warmup.Frames == 0 {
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

func expectedRecordings(t *testing.T) (expected map[string]map[string]any) {
	decoder := json.NewDecoder(must(os.Open(testenv.Shared(t, "events/expected.json"))))
	decoder.UseNumber()
	if err := decoder.Decode(&expected); err != nil || len(expected) == 0 {
		t.Fatal(err)
	}
	return expected
}

func checkRecordings(t *testing.T, u *user, period string) {
	for name, want := range expectedRecordings(t) {
		path := testenv.Shared(t, "events/"+name)
		var got map[string]any
		decoder := json.NewDecoder(&u.start("events --json", path).exits(0).stdout)
		decoder.UseNumber()
		delete(want, "truth")
		delete(want, "note")
		if err := decoder.Decode(&got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}

		number := func(key string) int64 { return must(want[key].(json.Number).Int64()) }
		frames := (number("last_t_us")-number("first_t_us"))/1000 + 1
		s := u.start("run --verify --json --period "+period+" --events", path).exits(0).summary()
		if s.Events != number("events") || s.Frames != frames || s.Checked != frames || s.Wrong != 0 || !s.Complete ||
			s.Manifest["input"].(map[string]any)["sha256"] != want["sha256"] {
			t.Errorf("%s: got %+v", name, s)
		}
		t.Logf("%s: %d frames, %d events, %d wrong, %d missed, work %+v", name, s.Frames, s.Events, s.Wrong, s.Misses, s.Latency["work"])
	}
}

func TestRecordings(t *testing.T) { t.Parallel(); checkRecordings(t, withFakeGPU(t), "0") }

func TestGPURecordings(t *testing.T) { checkRecordings(t, withRealGPU(t), "1ms") }

func TestARecordingPlaysOnceUnlessAskedForMore(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("e.csv", "\ufeffTitle\r\n\r\nP;Y;X;Time\r\n1;2;3;0,0010\r\n-1;2;4;0,0035\r\n")
	for flags, want := range map[string][2]int64{"": {3, 2}, "--frames 7": {7, 5}, "--frames 1": {1, 1}, "--period 2ms": {2, 2}, "--for 6ms --budget 1m": {6, 4}} {
		if s := u.start("run --backend cpu --warmup 0 --verify --json --events e.csv " + flags).exits(0).summary(); [2]int64{s.Frames, s.Events} != want {
			t.Errorf("%q: %d frames and %d events, want %v", flags, s.Frames, s.Events, want)
		}
	}
	u.start("events e.csv").exits(0, "csv", "2, of which 1 ON", "2.5 ms")
}

func TestACutRecordingPlaysWithAWarning(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("cut.raw", string(must(os.ReadFile(testenv.Shared(t, "events/gen3_640x480.evt2.raw")))[:10_001]))
	p := u.start("run --backend cpu --json --events cut.raw").exits(0, "warning:", "cut")
	if s := p.summary(); s.Events < 2000 || s.Events > 2500 || s.Manifest["notes"] == nil {
		t.Errorf("got %+v", s)
	}
}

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
	if s.Frames != 200 || s.Misses != 200 || s.LongestMissRun != 200 || s.Unserved < 150 || s.Unserved != 200-int64(s.Latency["work"].Count) {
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
		"report":                               "give one file",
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

func TestAnExistingFileIsKept(t *testing.T) {
	t.Parallel()
	u := withFakeGPU(t, "fail.cuInit=1", "code=34")
	u.write("r", "precious")
	u.start("run --backend cpu --out r").exits(2, "r exists", "--force")
	u.start("run --out r --force").exits(2, "cuInit", "STUB_LIBRARY") // a failing driver is no reason to fall back
	if got := string(must(os.ReadFile(u.path("r")))); got != "precious" {
		t.Fatalf("the file holds %q", got)
	}
	u.start("run --backend cpu --out r --force --frames 5").exits(0)
	if s := u.report("r"); s.Frames != 5 {
		t.Errorf("got %+v", s)
	}
}

func TestProgressShowsOnATerminal(t *testing.T) {
	t.Parallel()
	p := newUser(t).command(binary, strings.Fields("run --backend cpu --rate 10 --frames 1200")...)
	terminal, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	p.Stderr = tty
	p.start()
	tty.Close()
	screen, _ := io.ReadAll(terminal) // a pty ends with an error
	p.exits(0)
	lines := strings.Split(string(screen), "\r")
	if !strings.Contains(string(screen), "\r1,200 frames (100%)") || strings.Count(string(screen), "\n") != 1 ||
		!strings.HasPrefix(lines[len(lines)-2], "run file:") {
		t.Errorf("got %q", screen)
	}
}

func TestAPausedTerminalHoldsNothingUp(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.env = append(u.env, "TERM=xterm")
	p := u.command(binary, strings.Fields("run --backend cpu --rate 10 --frames 1200 --out r")...)
	terminal, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	defer tty.Close()
	p.Stderr = tty
	_ = pty.Setsize(tty, &pty.Winsize{Rows: 24, Cols: 80})
	_ = unix.IoctlSetInt(int(tty.Fd()), unix.TCXONC, unix.TCOOFF) // as Ctrl-S does
	p.start()
	u.awaitFrames()
	eventually(t, "the run to end", func() bool { return u.report("r").Complete })
	_ = unix.IoctlSetInt(int(tty.Fd()), unix.TCXONC, unix.TCOON)
	p.exits(0, "1,200 frames")
}
