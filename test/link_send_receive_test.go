package test

import (
	"fmt"
	"path/filepath"
	"syscall"
	"testing"
)

func TestARunThatFoundNobodyIsSentLater(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.start(shortRun+"--out r --to agent --label site=north").
		exits(0, "no agent listens", "are not delivered", "jetlag send r --to")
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
	s := u.report(must(filepath.Glob(u.path("in/*")))[0])
	if !s.Complete || s.Frames != 1200 || s.Latency["work"] != own.Latency["work"] {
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

func TestBadLinksAndFilesAreExplained(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("notes.txt", "hello")
	for line, says := range map[string]string{
		"send --to agent":                  "give a run file and a link",
		"send notes.txt":                   "give a run file and a link",
		"send notes.txt --to agent":        "not a jetlag run file",
		"send absent --to agent":           "no such file",
		"send . --to agent":                "not a plain file",
		"run --to ftp://host":              "is no link",
		"run --label north":                "give a key and a value",
		"receive agent --out notes.txt/in": "give --out a folder",
	} {
		u.start(line).exits(2, says)
	}
}
