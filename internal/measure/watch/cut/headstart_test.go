package cut_test

import (
	"testing"

	"jetlag/internal/measure/watch/cut"
)

func TestALoopThatWentOnFromItsFirstFramesMayUseEachResultLate(t *testing.T) {
	for _, c := range []struct {
		name            string
		paced, doubted  bool
		waits, launches func(i int) bool
	}{
		{name: "one behind", paced: true, doubted: true, waits: func(i int) bool { return i >= 1 }},
		{name: "two behind", paced: true, doubted: true, waits: func(i int) bool { return i >= 2 }},
		{name: "two behind, flat out", doubted: true, waits: func(i int) bool { return i >= 2 }},
		{name: "plain", paced: true, waits: func(int) bool { return true }},
		{name: "plain, flat out", waits: func(int) bool { return true }},
		{name: "a warm-up", waits: func(i int) bool { return i >= 10 }},
		{name: "batches", paced: true, waits: func(i int) bool { return i%3 == 2 }},
		{name: "one result dropped", paced: true, waits: func(i int) bool { return i != frames/2 }},
		{
			name: "optical flow", paced: true,
			waits: func(i int) bool { return i >= 1 }, launches: func(i int) bool { return i >= 1 },
		},
	} {
		r := newRobot(1)
		main := r.thread(epoch)
		for i := range 3 * frames {
			if c.paced {
				main.read(3, 0, slot(i))
			}
			main.upload()
			main.model(1, work/2)
			if c.launches == nil || c.launches(i) {
				main.model(2, work/2)
				main.download()
			}
			if c.waits(i) {
				main.sync()
			}
		}
		if got := watch(cut.Options{}, r).Pipelines()[0].MayBeUsedLate; got > 0 != c.doubted {
			t.Errorf("%s: %d frames may be used late", c.name, got)
		}
	}
}

func TestWorkBeforeTheFirstInputIsAHeadStartOnlyIfItIsJustAFrames(t *testing.T) {
	for inferences, doubted := range map[int]bool{1: true, 10: false} {
		r := newRobot(1)
		main := r.thread(epoch)
		for range inferences {
			main.model(1, ms)
		}
		for i := range frames {
			main.sleepUntil(slot(i + 1))
			main.model(1, work)
			main.sync()
		}
		if got := watch(cut.Options{}, r).Pipelines()[0].MayBeUsedLate; got > 0 != doubted {
			t.Errorf("after %d inferences, %d frames may be used late", inferences, got)
		}
	}
}
