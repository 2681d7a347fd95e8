package test

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"jetlag/internal/record"
)

func (u *user) dump(flags string) []string {
	u.t.Helper()
	return strings.Split(u.start("dump "+flags).exits(0).stdout.String(), "\n")
}

func TestADumpCrossesARealTerminal(t *testing.T) {
	t.Parallel()
	s := newScreen(newUser(t))
	s.write("r", string(must(os.ReadFile(golden()))))
	s.tmux("pipe-pane", "cat > "+s.path("screen.log"))
	s.keys("$J dump r; echo $((6*7))", "Enter")
	eventually(t, "the log", func() bool {
		log, _ := os.ReadFile(s.path("screen.log"))
		return bytes.Contains(log, []byte("\n42"))
	})
	s.start("receive screen.log --out in").exits(0, "received in/")
	s.receivedOnly("r")
}

func TestReceiveNamesTheLinesThatMakeADumpWhole(t *testing.T) {
	t.Parallel()
	u := withH100(t)
	lines := u.dump("r")
	u.write("few.log", strings.Join(slices.Delete(slices.Clone(lines), 500, 800), "\r\n"))
	u.start("receive few.log --out few").exits(0, "received few/")

	u.write("many.log", strings.Join(slices.Delete(lines, 500, 1500), "\r\n"))
	said := u.start("receive many.log --out in").exits(2, "kept a part in in/", "On the board, run").stderr.String()
	again := regexp.MustCompile(`jetlag dump (.* --lines [\d,-]+)`).FindStringSubmatch(said)[1]
	u.write("more.log", strings.Join(u.dump(again), "\n"))
	u.start("receive many.log more.log --out in").exits(0, "received in/")
	u.receivedOnly("r")
}

func TestAnExcerptFitsItsLimitAndHasTheSummaryAndTheWorstMiss(t *testing.T) {
	t.Parallel()
	u := withH100(t)
	lines := u.dump("r --max 20k")
	if size := len(strings.Join(lines, "\r\n")); size > 20_000 || !slices.Equal(lines, u.dump("r --max 20k")) {
		t.Errorf("%d bytes, or not the same twice", size)
	}
	u.write("log", strings.Join(lines, "\n"))
	u.start("receive log --out in").exits(0, "received in/excerpt-")
	path := must(filepath.Glob(u.path("in/*")))[0]
	whole := u.report("r")
	part := decode[struct {
		summary
		AsRecorded record.Standing `json:"as_recorded"`
	}](u.start("report --json", path).exits(0))
	if part.Complete || part.AsRecorded.Frames != 20_000 || part.AsRecorded.Misses != whole.Misses ||
		part.Latency["end_to_end"].Max != whole.Latency["end_to_end"].Max {
		t.Errorf("%+v\nof %+v", part, whole)
	}
	u.start("report --max-miss 50", path).exits(3)
}

func TestTheGoldenLogStillGivesItsRun(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("r", string(must(os.ReadFile(golden()))))
	u.start("receive --out in", testdata("format1-dump.log")).exits(0)
	u.receivedOnly("r")
}

func TestEachCommandThatReadsARunReadsALog(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("r", string(must(os.ReadFile(golden()))))
	log := testdata("format1-dump.log")
	for _, command := range []string{"why --json", "report", "report --format csv", "report --format perfetto"} {
		if u.start(command, log).exits(0).stdout.String() != u.start(command, "r").exits(0).stdout.String() {
			t.Errorf("%s shows the log otherwise than its run", command)
		}
	}
	u.start("compare r", log).exits(2, "are the same run")
	u.start("why --run zz", log).exits(2, `no run "zz"`)
	u.start("why r --run 0").exits(2, "leave it out for a run file")
}

func TestBadDumpsAreExplained(t *testing.T) {
	t.Parallel()
	u := withH100(t)
	u.write("notes.txt", "hello")
	for line, says := range map[string]string{
		"dump notes.txt":        "not a jetlag run file",
		"dump r --max 100":      "give more, such as 20k",
		"dump r --max lots":     "such as 20000",
		"dump r --lines 99999":  "there is no line 99999",
		"dump r --again 000000": "no longer dump 000000",
		"dump r --boot -1":      "give one file",
		"dump --state-dir none": "nothing is recorded",
		"receive notes.txt":     "turn the terminal's logging on",
		"receive absent.log":    "no such file",
	} {
		u.start(line).exits(2, says)
	}
}
