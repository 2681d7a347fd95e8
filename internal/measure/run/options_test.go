package run

import (
	"errors"
	"math"
	"testing"
	"time"

	"jetlag/internal/measure/run/worker"
	"jetlag/internal/record"
	"jetlag/pipeline"
)

func TestAPlanServesEveryFrameThatFallsDueInTheTime(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		period, length, budget time.Duration
		frames                 int64
		cutOff                 time.Duration
	}{
		"the input once":         {period: ms, frames: 3000},
		"whole periods":          {period: 2 * ms, length: 10 * ms, frames: 5, cutOff: 10 * ms},
		"a part of a period":     {period: 4 * ms, length: 10 * ms, frames: 3, cutOff: 12 * ms},
		"a budget over a period": {period: 2 * ms, length: 10 * ms, budget: 7 * ms, frames: 5, cutOff: 15 * ms},
		"back to back":           {length: 10 * ms, frames: math.MaxInt64, cutOff: 10 * ms},
	} {
		input, err := SceneInput(pipeline.SceneConfig{Seed: 1})
		if err != nil {
			t.Fatal(err)
		}
		o := Options{Pipeline: pipeline.Config{Period: c.period}, Input: input, For: c.length, Budget: c.budget}
		plan := o.plan()
		if plan.Frames != c.frames || plan.CutOff != c.cutOff {
			t.Errorf("%s: %d frames, cut off after %v", name, plan.Frames, plan.CutOff)
		}
	}
}

func TestFramesThatAHangKeptFromRunningAreUnserved(t *testing.T) {
	const ms = time.Millisecond
	plan := worker.Plan{Pipeline: pipeline.Config{Period: ms}, Budget: ms, Frames: 1000}
	w := &eventWorkload{supply: new(played), plan: plan, verifier: newVerifier()}
	w.take(&worker.Sample{Frame: record.Frame{Index: 9, Due: time.Second + 9*ms}})
	// At 50.5 ms the budgets of frames 0 to 49 have run out, and ten of those were served.
	s := &supervisor{workload: w, stoppedAt: time.Second + 50*ms + ms/2, err: errHung}
	if got := w.unserved(s); got != 40 {
		t.Errorf("after a hang, %d are unserved", got)
	}
	s.err = errors.New("the disk is full")
	if got := w.unserved(s); got != 0 {
		t.Errorf("after another error, %d are unserved", got)
	}
}
