package test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// resultsWithoutTimes returns the rows of a CSV of results, less the host's times, which differ from run to run.
func (u *user) resultsWithoutTimes(name string) (rows []string) {
	for line := range strings.Lines(string(must(os.ReadFile(u.path(name))))) {
		rows = append(rows, strings.Join(slices.Delete(strings.Split(line, ","), 3, 4), ","))
	}
	return rows
}

const withResults = "run --rate 3000 --frames 40 --warmup 0 --out /dev/null --json --results "

func checkResults(t *testing.T, u *user) {
	u.start(withResults + "cpu.csv --backend cpu").exits(0)
	want := u.resultsWithoutTimes("cpu.csv")
	if len(want) < 1000 {
		t.Fatalf("the scene has only the flow %q", want)
	}
	for _, submit := range []string{"stream", "resident"} {
		u.start(withResults + "gpu.csv --force --submit " + submit).exits(0)
		if !slices.Equal(u.resultsWithoutTimes("gpu.csv"), want) {
			t.Errorf("submit %s has other results than the CPU", submit)
		}
	}
}

func TestResultsAreTheSameOnEachBackEnd(t *testing.T) { t.Parallel(); checkResults(t, withFakeGPU(t)) }

func TestGPUResultsAreTheSameOnEachBackEnd(t *testing.T) { checkResults(t, withRealGPU(t)) }

func TestTheManualsPythonReadsResults(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	python := u.saveTheManualsPython("run.md", 1)
	u.start(withResults + "flow.csv --backend cpu").exits(0)
	want := table(bytes.NewBuffer(must(os.ReadFile(u.path("flow.csv")))))
	var wantLines strings.Builder
	for i, vx := range want["vx"] {
		if vx != "" {
			fmt.Fprintln(&wantLines, want["frame"][i], want["x"][i], want["y"][i], vx, want["vy"][i])
		}
	}
	p := u.runs("sh", "-c", binary+" "+withResults+"- --backend cpu | "+python+" read.py")
	if p.stdout.String() != wantLines.String() || !strings.Contains(p.stderr.String(), `"frames": 40`) {
		t.Errorf("Python read %.200s, and the report was %.200s", &p.stdout, &p.stderr)
	}
}

func TestAReaderOfResultsHoldsNoFrameUp(t *testing.T) {
	t.Parallel()
	const run = "run --backend cpu --rate 300 --period 0 --frames 8000 --warmup 0 --json --out r --results "
	check := func(u *user, name string, got int) {
		s := decode[streamSummary](u.start("report r --json").exits(0))
		if s.Frames != 8000 || !s.Complete || s.ResultsLost == 0 || got >= 0 && s.ResultsLost != int64(8000-got) {
			t.Errorf("%s: it got %d frames of %+v", name, got, s)
		}
		u.start("report r").exits(0, "their reader was slow or gone")
	}

	u := newUser(t)
	if err := syscall.Mkfifo(u.path("fifo"), 0o600); err != nil {
		t.Fatal(err)
	}
	u.start(run + "fifo").exits(0)
	check(u, "a reader that never comes", 0)

	reader := must(os.OpenFile(u.path("fifo"), os.O_RDONLY|syscall.O_NONBLOCK, 0))
	defer reader.Close()
	u.start(run + "fifo --results-format csv --force").exits(0)
	frames := table(bytes.NewBuffer(must(io.ReadAll(reader))))["frame"]
	check(u, "a reader that takes nothing", len(slices.Compact(frames)))

	u.runs("bash", "-o", "pipefail", "-c", binary+" "+run+"- --force | head -c 100")
	check(u, "a reader that leaves", -1)
}

func TestResultsFollowTheRulesForFiles(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("kept", "mine")
	for flags, says := range map[string]string{
		"--results kept":                   "kept exists",
		"--results r --out r":              "names the run file",
		"--results no/folder":              "a folder that you may write to",
		"--results /dev/full":              "no space left",
		"--results x --work surface":       "no flow vectors",
		"--results x --results-format xml": "choose from msgpack, csv",
		"--results-format csv":             "needs --results",
	} {
		u.start("run --backend cpu --frames 5 --warmup 0 "+flags).exits(2, says)
	}
	if string(must(os.ReadFile(u.path("kept")))) != "mine" {
		t.Error("the file was changed")
	}
}

func TestATerminalGetsNoBinaryAndGivesNoEvents(t *testing.T) {
	t.Parallel()
	s := newScreen(newUser(t))
	const run = "$J run --backend cpu --rate 0 --frames 2 --warmup 0 --out /dev/null --results "
	s.keys(run+"-", "Enter")
	s.await(`(?s)version,frame,start_us.*\n1,1,1000,.*2 frames`)
	s.keys(run+"/dev/tty --results-format msgpack", "Enter")
	s.await("would put MessagePack on a terminal")
	s.keys("$J run --events -", "Enter")
	s.await("it is a terminal")
}
