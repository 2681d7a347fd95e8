package cut_test

import (
	"slices"
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
)

func rule(text string) cut.Rule {
	r, err := cut.ParseRule(text)
	if err != nil {
		panic(err)
	}
	return r
}

func TestParseRule(t *testing.T) {
	for _, text := range []string{"", "nvtx", "nvtx:", "kernel:", "sync:", "sync:0", "sync:65", "auto:1", "frame"} {
		if _, err := cut.ParseRule(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
	if rule("auto") != (cut.Rule{}) || rule("sync") != rule("sync:1") {
		t.Error("equal rules differ")
	}
}

func FuzzParseRule(f *testing.F) {
	for _, text := range []string{"auto", "sync", "sync:3", "nvtx:a:b*", "kernel:a::b"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if r, err := cut.ParseRule(text); err == nil && rule(r.String()) != r {
			t.Errorf("%q came back as %q", text, r)
		}
	})
}

func TestKernelRuleNeedsNoWait(t *testing.T) {
	p := newProgram(1)
	p.loop(200, 5*ms, func(p *program, _ int) { p.layers(0, 10); p.layers(10, 10) })
	if problem := watch(cut.Options{Rule: rule("kernel:net::k0000")}, p).differs(p); problem != "" {
		t.Error(problem)
	}
}

func TestRangesAndMarks(t *testing.T) {
	for name, body := range map[string]func(*program, int){
		"nested": func(p *program, i int) {
			p.nvtx(calls.RangeBegin, "frame 17", 0)
			p.nvtx(calls.RangeBegin, "frames", 0)
			p.nvtx(calls.RangeEnd, "", 0)
			tensorRT(p, i)
			p.nvtx(calls.RangeEnd, "", 0)
		},
		"with ids": func(p *program, i int) {
			p.nvtx(calls.RangeBegin, "frame", 5)
			tensorRT(p, i)
			p.nvtx(calls.RangeEnd, "", 5)
		},
		"marks": func(p *program, i int) { p.nvtx(calls.Mark, "frame", 0); tensorRT(p, i) },
	} {
		for _, text := range []string{"nvtx:frame", "nvtx:fr*"} {
			p := newProgram(1)
			p.loadWeights()
			p.loop(200, 0, body)
			r := watch(cut.Options{Rule: rule(text)}, p)
			if problem := r.differs(p); problem != "" || r.frames[9].Omitted != 27 || r.frames[9].Unsplit {
				t.Errorf("%s, %s: %s", name, text, problem)
			}
			r = watch(cut.Options{Rule: rule("nvtx:step")}, p)
			if len(r.frames) > 0 || !slices.Contains(r.Names(), "frame") {
				t.Errorf("%s: %d frames, and names %q", name, len(r.frames), r.Names())
			}
		}
	}
}

func TestRangesAcrossThreads(t *testing.T) {
	begins, ends := newProgram(1), newProgram(2)
	for i := range uint64(300) {
		begins.sleepUntil(time.Hour + time.Duration(i)*5*ms)
		begins.nvtx(calls.RangeBegin, "frame", i+1)
		ends.sleepUntil(begins.now + ends.about(12*ms))
		ends.nvtx(calls.RangeEnd, "", i+1)
		begins.frames = append(begins.frames, interval{begins.now, ends.now})
	}
	for _, order := range [][]*program{{begins, ends}, {ends, begins}} {
		var got []interval
		for _, f := range watch(cut.Options{Rule: rule("nvtx:frame")}, order...).frames {
			if f.Unsplit {
				got = append(got, interval{f.Start, f.End})
			}
		}
		if !slices.Equal(got, begins.frames) {
			t.Errorf("%d frames, or the wrong ones", len(got))
		}
	}
}
