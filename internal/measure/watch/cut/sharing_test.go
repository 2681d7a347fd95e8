package cut_test

import (
	"testing"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/record"
)

// only leaves the frames that began on a thread.
func (r *result) only(t *simThread) *result {
	kept := &result{Cutter: r.Cutter}
	for _, f := range r.frames {
		if f.TID == t.id.TID {
			kept.frames = append(kept.frames, f)
		}
	}
	return kept
}

func TestALoopsOwnWaitEndsItsFrameThoughAnotherLoopCoveredItsWorkFirst(t *testing.T) {
	for name, c := range map[string]struct{ lidar, camera body }{
		"its own wait is slow": {
			func(t *simThread, _ int) { t.ends[t.stream] += 20 * ms },
			func(*simThread, int) {},
		},
		"the other loop goes on for long": {
			func(*simThread, int) {},
			func(t *simThread, _ int) { t.compute(20 * ms) },
		},
	} {
		r := newRobot(1)
		lidar, camera := r.thread(epoch), r.thread(epoch)
		for i := range frames {
			start := lidar.sleepUntil(slot(i))
			lidar.model(2, ms)
			camera.sleepUntil(slot(i) + 200*us)
			camera.infer(ms)
			c.camera(camera, i)
			lidar.compute(3 * ms)
			c.lidar(lidar, i)
			lidar.sync()
			lidar.finish(start)
		}
		got := watch(cut.Options{}, r).only(lidar)
		if len(got.frames) != frames {
			t.Fatalf("%s: %d frames", name, len(got.frames))
		}
		for i, f := range got.frames {
			if want := r.frames[i].end - r.frames[i].start; (f.Length() - want).Abs() > 200*us {
				t.Errorf("%s: frame %d took %v, want %v", name, i, f.Length(), want)
				break
			}
		}
	}
}

func TestTheNextFramesWaitDoesNotEndTheWorkOfALaterStage(t *testing.T) {
	for name, wait := range pacings {
		r := newRobot(1)
		first, second := r.thread(epoch), r.thread(epoch)
		for i := range frames {
			start := wait(first, i)
			first.model(2, 200*us)
			first.sync()
			second.take(first.id.TID, first.now)
			second.model(1, 400*us)
			second.stamp()
			r.frames = append(r.frames, span{start, r.gpuFree})
		}
		got := watch(cut.Options{}, r)
		if problem := got.differs(r.frames); problem != "" || len(got.Pipelines()) != 1 {
			t.Errorf("%s: %d pipelines; %s", name, len(got.Pipelines()), problem)
		}
	}
}

// A wait for a stream also covers the later frames on it. A thread that is behind takes their results only later.
func TestAWaiterThatStaysBehindLeavesTheEndsUnknown(t *testing.T) {
	for name, use := range map[string]func(t *simThread){
		"computing": func(t *simThread) {
			t.sync()
			t.compute(ms)
		},
		"asking a server": func(t *simThread) {
			t.sync()
			t.read(4, calls.Reply, t.now+ms)
		},
		"waiting for a transform": func(t *simThread) {
			t.sync()
			t.block(calls.Call{On: record.BlockedSignal, API: "sem_wait", Site: 9, Waker: camera}, t.now+ms)
		},
		"polling": func(t *simThread) {
			for !t.query() {
				t.sleepUntil(t.now + ms)
			}
		},
	} {
		for behind, isUnknown := range map[int]bool{0: false, 3: true} {
			r := newRobot(1)
			main, output := r.thread(epoch), r.thread(epoch)
			for i := range frames {
				main.sleepUntil(slot(i))
				main.model(1, work)
				if i < behind {
					continue
				}
				if behind == 0 {
					output.take(main.id.TID, main.now)
				}
				output.now = max(output.now, main.now) // It was busy with an earlier result.
				use(output)
			}
			if got := watch(cut.Options{}, r).Pipelines()[0].UnknownEnds; (got > 0) != isUnknown {
				t.Errorf("%s %d frames behind, it leaves %d ends unknown", name, behind, got)
			}
		}
	}
}

func TestALaterStageHasEachFrameThoughItsInputsKeepComingLate(t *testing.T) {
	r := newRobot(1)
	first, second := r.thread(epoch), r.thread(epoch)
	for i := range frames {
		start := first.read(3, 0, slot(i))
		first.compute(stall(i, period-4*ms) + stall(i+2, period-4*ms))
		first.model(2, ms)
		second.take(first.id.TID, first.now)
		second.infer(work)
		second.finish(start)
	}
	if problem := watch(cut.Options{}, r).differs(r.frames); problem != "" {
		t.Error(problem)
	}
}

func TestALaterFramesWaitDoesNotTimeAFirstFrameWithNoStamp(t *testing.T) {
	r := newRobot(1)
	main := r.thread(epoch)
	for i := range frames {
		main.sleepUntil(slot(i))
		main.stream = uint64(0x100 + i%4)
		main.infer(work)
		main.model(2, ms)
		if i > 0 {
			main.stamp()
		}
	}
	main.sleepUntil(slot(frames))
	got := watch(cut.Options{}, r)
	if len(got.startUp) > 0 || len(got.frames) != frames-1 || got.Pipelines()[0].UnknownEnds > 0 {
		t.Errorf("%d frames, and %d of start-up", len(got.frames), len(got.startUp))
	}
}

func TestAStageThatReusesAStreamIsNoWaiterForTheNextStage(t *testing.T) {
	r := newRobot(1)
	first, second := r.thread(epoch), r.thread(epoch)
	for i := range frames {
		start := first.sleepUntil(slot(i))
		first.stream = uint64(0x100 + i%4)
		second.stream = first.stream
		first.model(2, 2*ms)
		first.sync()
		second.take(first.id.TID, first.now)
		second.model(1, 2*ms)
		second.stamp()
		r.frames = append(r.frames, span{start, r.gpuFree})
	}
	got := watch(cut.Options{}, r)
	if problem := got.differs(r.frames); problem != "" || len(got.Pipelines()) != 1 {
		t.Errorf("%d pipelines; %s", len(got.Pipelines()), problem)
	}
}

func TestALoopIsNotHiddenByAnotherWhoseThreadWarmedUpItsNetwork(t *testing.T) {
	r := newRobot(1)
	main := r.thread(epoch)
	main.infer(work)
	worker := r.thread(main.now)
	worker.stream++
	for range 3 * frames {
		main.upload()
		main.model(2, work/2)
		main.sync()
		worker.model(1, work/2)
		worker.sync()
	}
	got := watch(cut.Options{}, r)
	if len(got.Pipelines()) != 2 || len(got.frames) < 6*frames-4 {
		t.Errorf("%d frames in %d pipelines", len(got.frames), len(got.Pipelines()))
	}
}
