package test

import (
	"math"
	"strings"
	"testing"
)

// sliceCounts counts a trace's slices by name. It fails on one that Perfetto would drop, for overlapping another
// without nesting.
func sliceCounts(p *process) map[string]int {
	p.t.Helper()
	counts := map[string]int{}
	open := map[int][]float64{}
	for _, e := range decode[struct {
		TraceEvents []struct {
			Ph, Name string
			TID      int
			TS, Dur  float64
		}
	}](p).TraceEvents {
		if e.Ph != "X" {
			continue
		}
		name := e.Name
		if strings.HasSuffix(name, " frame") {
			name = "frame" // It may be queued, missed or part of the warm-up.
		}
		counts[name]++
		from := math.Round(e.TS * 1000)
		ends := open[e.TID]
		for len(ends) > 0 && ends[len(ends)-1] <= from {
			ends = ends[:len(ends)-1]
		}
		to := from + math.Trunc(e.Dur*1000)
		if len(ends) > 0 && to > ends[len(ends)-1] {
			p.t.Fatalf("%+v outlasts its parent", e)
		}
		open[e.TID] = append(ends, to)
	}
	return counts
}

func TestTheTraceOfARun(t *testing.T) {
	t.Parallel()
	u := withFakeGPU(t)
	u.start("run --rate 10 --frames 300 --period 10us --warmup 0 --resolution 1ns --device-time all --out r").exits(0)
	got := sliceCounts(u.start("report r --format perfetto").exits(0))
	if got["frame"] != 300 || got["submit"] != 300 || got["device"] != 300 {
		t.Errorf("got %v", got)
	}
	for _, flag := range []string{"--miss 1", "--frame 0"} {
		if got := sliceCounts(u.start("report r --format perfetto " + flag).exits(0)); got["frame"] < 51 {
			t.Errorf("%s gave %v", flag, got)
		}
	}
	for flags, says := range map[string]string{
		"--miss 1":                             "give --format perfetto",
		"--format perfetto --miss 0":           "from 1 up",
		"--format perfetto --miss 999":         "give --frame for another",
		"--format perfetto --frame 300":        "has no frame 300",
		"--format perfetto --frame 1 --miss 1": "not both",
		"--format perfetto --max-miss 1":       "no verdict",
		"--format perfetto --pipeline a":       "only a file of jetlag watch",
	} {
		if p := u.start("report r "+flags).exits(2, says); p.stdout.Len() > 0 {
			t.Errorf("%s wrote %s", flags, &p.stdout)
		}
	}
}

func TestTheTraceOfAWatchedProgram(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	d.watch("--frame sync", repeat(100, frame)).exits(0)
	got := sliceCounts(d.start("report r --format perfetto").exits(0))
	if got["frame"] != int(d.recorded().Frames) || got["frame"] < 99 ||
		got["cuStreamSynchronize"] == 0 || got["submit"]+got["wait"] > 0 {
		t.Errorf("got %v", got)
	}
}
