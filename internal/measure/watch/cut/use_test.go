package cut_test

import (
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
)

func TestAFrameThatIsFinishedOnTheNextTickLastsUntilThen(t *testing.T) {
	start := func(t *simThread) {
		t.upload()
		t.model(1, work)
		t.stamp()
	}
	// Each function is a tick after the first. It calls used when it has finished the frame before.
	for name, tick := range map[string]func(t *simThread, used func()){
		"by a blocking copy": func(t *simThread, used func()) {
			t.awaitGPU(calls.Call{Kind: calls.Copy, Flags: calls.ToHost, Stream: t.stream}, t.ends[t.stream])
			t.compute(ms)
			used()
			start(t)
		},
		"by more kernels": func(t *simThread, used func()) {
			t.model(2, ms)
			t.download()
			t.sync()
			t.compute(ms)
			used()
			start(t)
		},
		"by the CPU, while the GPU has the next": func(t *simThread, used func()) {
			t.sync()
			start(t)
			t.compute(8 * ms)
			used()
		},
	} {
		r := newRobot(1)
		main := r.thread(epoch)
		var began time.Duration
		for i := range frames {
			woke := main.read(3, 0, slot(i))
			if i == 0 {
				start(main)
			} else {
				tick(main, func() { main.finish(began) })
			}
			began = woke
		}
		main.read(3, 0, slot(frames))
		main.sync()
		main.finish(began)
		if problem := watch(cut.Options{}, r).differs(r.frames); problem != "" {
			t.Errorf("%s: %s", name, problem)
		}
	}
}
