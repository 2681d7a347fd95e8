package cut_test

import (
	"slices"
	"strconv"
	"testing"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
)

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
	for _, text := range []string{"auto", "auto:gpu", "sync", "sync:3", "nvtx:a:b*", "kernel:a::b"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if r, err := cut.ParseRule(text); err == nil && rule(r.String()) != r {
			t.Errorf("%q came back as %q", text, r)
		}
	})
}

func TestRulesCutWhereTheySay(t *testing.T) {
	counts := map[string]int{
		"auto": 100, "auto:gpu": 100, "kernel:k2_0": 100, "kernel:net::k1_*": 400, "sync": 200, "sync:2": 100,
	}
	for text, want := range counts {
		r := newRobot(1)
		r.thread(epoch).loop(100, func(t *simThread, _ int) {
			t.model(2, ms)
			t.sync()
			t.infer(work)
		})
		got := watch(cut.Options{Rule: rule(text), CountStartUp: true}, r)
		if len(got.frames) != want || want == 100 && got.differs(r.frames) != "" {
			t.Errorf("%s: %d frames; %s", text, len(got.frames), got.differs(r.frames))
		}
	}
}

func TestRangesAndMarks(t *testing.T) {
	for name, do := range map[string]body{
		"nested": func(t *simThread, i int) {
			t.nvtx(calls.RangeBegin, "frame "+strconv.Itoa(i), 0)
			for range 2 {
				t.nvtx(calls.RangeBegin, "a layer", 0)
				t.infer(work)
				t.nvtx(calls.RangeEnd, "", 0)
			}
			t.nvtx(calls.RangeEnd, "", 0)
		},
		"with ids": func(t *simThread, _ int) {
			t.nvtx(calls.RangeBegin, "frame", 5)
			t.infer(work)
			t.nvtx(calls.RangeEnd, "", 5)
		},
		"around the launches alone": func(t *simThread, _ int) {
			t.nvtx(calls.RangeBegin, "frame", 0)
			t.model(1, work)
			t.nvtx(calls.RangeEnd, "", 0)
			t.sync()
		},
		"marks": func(t *simThread, _ int) {
			t.nvtx(calls.Mark, "frame", 0)
			t.infer(work)
		},
	} {
		r := newRobot(1)
		main := r.thread(epoch)
		main.loadWeights()
		for i := range 300 {
			start := main.now
			do(main, i)
			main.finish(start)
		}
		for _, text := range []string{"nvtx:frame", "nvtx:fr*"} {
			got := watch(cut.Options{Rule: rule(text)}, r)
			if problem := got.differs(r.frames); problem != "" || got.frames[9].Unsplit || got.frames[9].Launch == 0 {
				t.Errorf("%s, %s: %s", name, text, problem)
			}
		}
		if got := watch(cut.Options{Rule: rule("nvtx:step")}, r); len(got.frames) > 0 || got.Names()[0] != "frame" {
			t.Errorf("%s: %d frames, and the names %q", name, len(got.frames), got.Names())
		}
	}
}

func TestRangesAcrossThreads(t *testing.T) {
	r := newRobot(1)
	begins, ends := r.thread(epoch), r.thread(epoch)
	for i := range frames {
		begins.sleepUntil(slot(i))
		id := begins.ticket()
		begins.nvtx(calls.RangeBegin, "frame", id)
		ends.now = begins.now + r.about(3*period)
		ends.nvtx(calls.RangeEnd, "", id)
		ends.finish(begins.now)
	}
	got := watch(cut.Options{Rule: rule("nvtx:frame")}, r)
	if problem := got.differs(
		r.frames,
	); problem != "" ||
		slices.ContainsFunc(got.frames, func(f cut.Frame) bool { return !f.Unsplit }) {
		t.Errorf("some are split, or %s", problem)
	}
}
