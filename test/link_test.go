package test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"syscall"
	"testing"

	"jetlag/internal/record"
)

const shortRun = "run --backend cpu --rate 10 --frames 1200 --warmup 0 "

// listening starts a receiver in the agent's place, which writes to the folder in.
func (u *user) listening(flags string) *process {
	p := u.start("receive agent --out in " + flags)
	eventually(u.t, "the socket", func() bool { return len(must(filepath.Glob(u.path("agent.sock")))) > 0 })
	return p
}

// receivedOnly checks that the folder in has one file, equal to the one named.
func (u *user) receivedOnly(file string) {
	u.t.Helper()
	got := must(filepath.Glob(u.path("in/*")))
	if len(got) != 1 || !u.sameBytes("in/"+filepath.Base(got[0]), file) {
		u.t.Errorf("%v is not just %s", got, file)
	}
}

func TestARunThatFoundNobodyIsSentLater(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.start(shortRun+"--out r --to agent --label site=north").exits(0, "no agent listens", "are not delivered", "jetlag send r --to")
	u.start("send r --to agent --timeout 100ms").exits(2, "took nothing for 100ms")
	receiver := u.listening("--runs 1")
	u.start("send r r --to agent").exits(0, "sent r")
	receiver.exits(0, "received in/")
	u.receivedOnly("r")
	if s := u.report("r"); s.Frames != 1200 || fmt.Sprint(s.Manifest["labels"]) != "map[site:north]" {
		t.Errorf("%+v", s)
	}
}

func TestARunWithNoFileOfItsOwnArrivesWhole(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	receiver := u.listening("--runs 1")
	own := u.start(shortRun + "--out /dev/null --to agent --json").exits(0).summary()
	receiver.exits(0)
	if s := u.report(must(filepath.Glob(u.path("in/*")))[0]); !s.Complete || s.Frames != 1200 || s.Latency["work"] != own.Latency["work"] {
		t.Errorf("%+v, and the run's own %+v", s, own)
	}
}

func TestWatchGivesItsRunToARunningAgentUnlessToldNotTo(t *testing.T) {
	t.Parallel()
	u := newDeveloper(t).user
	receiver := u.listening("")
	u.start("watch --out kept --agent=false -- true").exits(0)
	u.start("watch --out given -- true").exits(0)
	receiver.signalGroup(syscall.SIGINT)
	receiver.exits(0)
	u.receivedOnly("given")
}

func TestAFileOfSummariesAloneTellsHowTheRunStood(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	whole := u.start(shortRun + "--budget 1us --out r --json").exits(0).summary()
	var summaries []byte
	var packer record.Packer
	if err := record.ReadFile(u.path("r"), func(b *record.Batch) {
		if b.Kind != record.KindFrames {
			summaries = append(summaries, must(packer.Pack(b)).Data...)
		}
	}); err != nil {
		t.Fatal(err)
	}
	u.write("summaries", string(summaries))
	u.start("report summaries").exits(0, "INCOMPLETE", "the run had 1200 frames and 1200 misses")
	got := decode[struct {
		AsRecorded map[string]any `json:"as_recorded"`
	}](u.start("report --json summaries").exits(0)).AsRecorded
	if got["p99_us"] != whole.Latency["end_to_end"].P99 || got["max_us"] != whole.Latency["end_to_end"].Max || got["cause"] == nil {
		t.Errorf("%v, of %+v", got, whole.Latency)
	}
	if p := u.start("report --json r").exits(0); bytes.Contains(p.stdout.Bytes(), []byte("as_recorded")) {
		t.Error("a whole file needs no second account")
	}
}

func TestReceiveShowsTheRunAsItComes(t *testing.T) {
	t.Parallel()
	s := newScreen(newUser(t))
	s.keys("$J receive agent --out in", "Enter")
	run := s.start(endlessRun + " --to agent")
	s.await(`\.jetlag\n[\d,]+ frames \(\d+%\), [\d,]+ missed the 1 us budget\n.*p99.*\nwhole run`)
	run.signalGroup(syscall.SIGINT)
	run.exits(0)
	s.await(`received in/`)
	s.keys("C-c")
	s.awaitClean()
}

func TestBadLinksAndFilesAreExplained(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("notes.txt", "hello")
	for line, says := range map[string]string{
		"send --to agent": "give a run file and a link", "send notes.txt": "give a run file and a link",
		"send notes.txt --to agent": "not a jetlag run file", "send absent --to agent": "no such file", "send . --to agent": "not a plain file",
		"run --to ftp://host": "is no link", "run --label north": "give a key and a value", "receive agent --out notes.txt/in": "give --out a folder",
	} {
		u.start(line).exits(2, says)
	}
}
