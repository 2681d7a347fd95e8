package test

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"jetlag/internal/measure/watch/preload/preloadtest"
	"jetlag/internal/sys/mono"
)

// The faults of a watched program.

const (
	gpuTime = 700 * time.Microsecond
	// A frame takes about a millisecond.
	frameStart = push + upload + "spin 100;" + launch
	frameEnd   = "cuStreamSynchronize sleep=700;" + pop
)

// A mistake is a statement in a frame that takes so many µs.
type mistake struct{ cause, statement string }

var mistakes = []mistake{
	{"host-code", "spin %d"},
	{"blocked", "sleep %d"},
	{"page-faults", "touch %d"},
	{"io-wait", "write %d"},
	{"hidden-sync", "cuMemFree_v2 device spin=%d"},
	{"hidden-sync", "cuMemcpyDtoHAsync_v2 pageable device 64 sleep=%d"},
	{"hidden-sync", "cuCtxSynchronize sleep=%d"},
	{"input-burst", "cuStreamSynchronize sleep=%d"},
}

// script has the program print the time on either side. In a burst, the GPU's time follows the bytes.
func (m mistake) script(size time.Duration) string {
	statement := fmt.Sprintf(m.statement, size.Microseconds())
	if m.cause == "input-burst" {
		statement = fmt.Sprintf("cuMemcpyHtoDAsync_v2 device pinned %d;%s", 4096*size/gpuTime, statement)
	}
	return frameStart + "print " + m.cause + ";clock;" + statement + ";clock;" + frameEnd
}

// watchInRealTime watches a script that has real-time priority, and returns a reader of the program's output.
func (d *developer) watchInRealTime(flags []string, script string, launcher ...string) (*process, *bufio.Reader) {
	placed := strings.Fields("chrt -f 10 taskset -c " + loopCore)
	jetlag := []string{binary, "watch", "--frame", "nvtx:frame", "--out", "r"}
	line := slices.Concat(jetlag, flags, []string{"--"}, launcher, placed)
	watch := d.through(line, d.kit.Args(preloadtest.ProcAddress2, script)...)
	watch.Stdout = nil
	printed := bufio.NewReader(must(watch.StdoutPipe()))
	return watch.start(), printed
}

func (d *developer) programOf(watch *process) int {
	pids := watch.group()
	return pids[slices.IndexFunc(pids, func(pid int) bool {
		path, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
		return filepath.Dir(path) == d.kit.Dir
	})]
}

// ownFaults reads what the program says of its mistakes, until it ends.
func ownFaults(watch *process, printed *bufio.Reader) (faults []fault) {
	for {
		var f fault
		if _, err := fmt.Fscan(printed, &f.cause, &f.from, &f.to); err != nil {
			watch.exits(0)
			return faults
		}
		faults = append(faults, f)
	}
}

func faultsInAProgram(d *developer, random *rand.Rand) []fault { return d.mixedFaults(random) }

// faultsInANode has a launcher between jetlag and the program, which hides short stops.
func faultsInANode(d *developer, random *rand.Rand) []fault {
	return d.mixedFaults(random, "sh", "-c", `"$@"; exit`, "launcher")
}

// mixedFaults puts a program's own mistakes, a hog and stops on one schedule of frames.
func (d *developer) mixedFaults(random *rand.Rand, launcher ...string) (faults []fault) {
	const each, outsideKinds = 8, 3
	type outsideFault struct {
		kind     int
		at, size time.Duration
	}
	var planned []outsideFault
	tick := fmt.Sprintf("tick %d;", scorePeriod.Microseconds())
	at := time.Duration(0)
	script := tick + "clock;"
	addSteadyFrames := func(span time.Duration) {
		frames := span/scorePeriod + 1
		script += repeat(int(frames), tick+frameStart+frameEnd)
		at += frames * scorePeriod
	}
	addSteadyFrames(2 * time.Second)
	kinds := len(mistakes) + outsideKinds
	for _, n := range random.Perm(each * kinds) {
		size := between(random, scoreBudget, longestFault)
		if kind := n % kinds; kind < outsideKinds {
			planned = append(planned, outsideFault{kind, at + time.Duration(random.Int64N(int64(scorePeriod))), size})
		} else {
			script += tick + mistakes[kind-outsideKinds].script(size)
			at += scorePeriod
		}
		addSteadyFrames(size*5/4 + between(random, faultPause[0], faultPause[1]))
	}
	watch, printed := d.watchInRealTime(strings.Fields(scorePace), script, launcher...)
	var began time.Duration
	must(fmt.Fscan(printed, &began))
	injectors := [outsideKinds]injector{d.hog(), stopping(d.programOf(watch)), stopping(-watch.Process.Pid)}
	inRealTime(d.t, func() {
		for _, b := range planned {
			mono.SleepUntil(began + b.at)
			faults = append(faults, injectors[b.kind].inject(b.size))
		}
	})
	return append(faults, ownFaults(watch, printed)...)
}
