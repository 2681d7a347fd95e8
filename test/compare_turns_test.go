package test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"jetlag/internal/measure/watch/preload/preloadtest"
)

const briefRun = "jetlag run --backend cpu --work surface --rate 10 --warmup 0 --frames 30"

func TestCompareIsAGate(t *testing.T) {
	t.Parallel()
	u := withRuns(t, map[string]int{"a": 96, "a2": 97, "slow": 146})
	u.start("compare --fail-on slower a slow").exits(1, "SLOWER")
	u.start("compare --fail-on slower a a2").exits(3, "INCONCLUSIVE", "The gate allows p50 to rise by 5%")
	u.start("compare --fail-on slower --margin 30 --tail-margin 120 a a2").exits(0, "SAME")
}

func TestCompareRunsTwoProgramsInTurns(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	program := func(sleep string) []string {
		script := repeat(21, push+frame+sleep+pop) + "print done"
		return slices.Concat([]string{"env", "TOKEN=hunter2"}, d.kit.Args(preloadtest.ProcAddress2, script))
	}
	p := d.start("compare --json --fail-on slower --turns 8 --out runs --frame nvtx:frame --warmup 0 --",
		slices.Concat(program(""), []string{"--vs"}, program("sleep 10000;"))...).exits(1, "turn 3 of at most 8")
	got := decode[struct {
		Resampled string
		Turns     struct{ Taken int }
	}](p)
	kept := must(filepath.Glob(d.path("runs/*")))
	if got.Resampled != "pairs" || len(kept) != 2*got.Turns.Taken {
		t.Errorf("got %+v, and the files %v", got, kept)
	}
	said := p.stdout.String() + p.stderr.String() + d.start("report --json runs/new-01.jetlag").exits(0).stdout.String()
	if strings.Contains(said, "hunter2") {
		t.Errorf("the secret is in %s", said)
	}
	// Each side goes first in one of the first two turns.
	oldFirst := func(turn string) bool {
		ended := func(side string) time.Time { return must(os.Stat(d.path("runs/" + side + turn))).ModTime() }
		return ended("old-").Before(ended("new-"))
	}
	if oldFirst("01.jetlag") == oldFirst("02.jetlag") {
		t.Error("the order did not change")
	}
	d.start("compare --out runs -- true --vs true").exits(2, "runs/old-01.jetlag exists")
}

func TestCtrlCEndsTheTurnsWithTheAnswerSoFar(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "tk1")
	line := o.args("compare --profiles current,max --turns 200 --margin 0.001 --fail-on slower --out runs")
	p := o.start("", slices.Concat(line, []string{"--"}, strings.Fields(briefRun+" --period 20ms"))...)
	eventually(t, "the second turn", func() bool { return len(must(filepath.Glob(o.path("runs/*-02.jetlag")))) > 0 })
	p.signalGroup(syscall.SIGINT)
	p.exits(3, "INCONCLUSIVE: max against current", "It was cut short after", "profile.name")
	o.awaitRestored()
}

func TestCompareRefusesTurnsWithTheFix(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for args, says := range map[string]string{
		"a b --turns 5":                       "--turns is for running in turns",
		"a b --fail-on faster":                "give slower",
		"--turns 2 -- true --vs true":         "from 3 up",
		"--turns 201 -- true --vs true":       "give 3 to 200",
		"a -- true --vs true":                 "takes no run files",
		"-- true --vs":                        "a command is empty",
		"-- true --vs true --vs true":         "one --vs",
		"-- true --vs ./none":                 "give the program's path",
		"-- jetlag probe --vs true":           "only run and watch",
		"-- other/jetlag run --vs true":       "another jetlag",
		"-- true --vs true --fail-on slower":  "put it before the --",
		"-- true --vs ./none --turns 5":       "warning: --turns follows --",
		"true --vs true":                      "commands go after --",
		"-- true vs true":                     "put --vs between them",
		"--profiles max":                      "give two profiles",
		"--profiles max,none":                 "none",
		"-- jetlag run -x --vs jetlag run -x": "nothing was recorded",
	} {
		if p := u.start("compare "+args).exits(2, says); p.stdout.Len() > 0 {
			t.Errorf("%s printed %s", args, &p.stdout)
		}
	}
}
