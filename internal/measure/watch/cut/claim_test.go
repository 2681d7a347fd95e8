package cut_test

import (
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
)

func (t *simThread) download() {
	t.submit(calls.Call{Kind: calls.Copy, Flags: calls.Async | calls.ToHost, Bytes: 100}, 10*us)
}

func (t *simThread) queryEvent(event uint64) {
	t.call(calls.Call{Kind: calls.Query, Flags: calls.OfEvent, Object: event}, us)
}

func TestAFrameEndsWhenItsResultIsTakenThoughALaterFramesWaitCoveredIt(t *testing.T) {
	for _, depth := range []int{2, 3} {
		r := newRobot(1)
		main := r.thread(epoch)
		main.keepInFlight(depth, func(i int) (time.Duration, bool) {
			start := main.read(3, 0, slot(i))
			if i < frames {
				main.infer(work / 2)
				main.model(2, work/2)
				main.download()
				main.stamp()
			}
			return start, i < frames
		})
		if problem := watch(cut.Options{}, r).differs(r.frames); problem != "" {
			t.Errorf("depth %d: %s", depth, problem)
		}
	}
}

func TestALaterFramesWaitThroughTheSameStreamTakesNoEarlierResult(t *testing.T) {
	const compute, copies = 0x100, 0x200
	r := newRobot(1)
	main := r.thread(epoch)
	step := func(model uint64) {
		main.stream = compute
		main.model(model, work/3)
		computed := main.record()
		main.stream = copies
		main.call(calls.Call{Kind: calls.WaitEvent, Stream: copies, Object: computed}, us)
		r.ends[copies] = r.ends[computed]
	}
	main.keepInFlight(3, func(i int) (time.Duration, bool) {
		start := main.read(3, 0, slot(i))
		if i < frames {
			for model := range uint64(2) {
				step(model)
				main.sync()
			}
			step(2)
			main.download()
		}
		return start, i < frames
	})
	if problem := watch(cut.Options{}, r).differs(r.frames); problem != "" {
		t.Error(problem)
	}
}

func TestAPollThatFindsAnOlderFrameDoneBeginsTheUseOfItsResult(t *testing.T) {
	r := newRobot(1)
	main := r.thread(epoch)
	var before uint64
	var began time.Duration
	for i := range frames {
		start := main.read(3, 0, slot(i))
		main.infer(work / 2)
		main.model(2, work/2)
		event := main.record()
		if i > 0 {
			main.queryEvent(before)
			main.compute(2 * ms)
			main.finish(began)
		}
		before = event
		began = start
	}
	main.read(3, 0, slot(frames))
	main.syncEvent(before)
	main.finish(began)
	if problem := watch(cut.Options{}, r).differs(r.frames); problem != "" {
		t.Error(problem)
	}
}

// PyTorch's allocator of pinned memory does this.
func TestAPollOfAnOldEventDoesNotLengthenAFrameThatWaitedForItself(t *testing.T) {
	r := newRobot(1)
	main := r.thread(epoch)
	var before uint64
	for i := range frames {
		start := main.read(3, 0, slot(i))
		main.upload()
		main.model(1, work)
		main.queryEvent(before)
		main.download()
		before = main.record()
		main.sync()
		main.finish(start)
	}
	if problem := watch(cut.Options{}, r).differs(r.frames); problem != "" {
		t.Error(problem)
	}
}
