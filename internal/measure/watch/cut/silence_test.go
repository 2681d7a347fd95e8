package cut_test

import (
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/record"
)

func TestALoopThatStillTakesItsInputIsNotShuttingDown(t *testing.T) {
	for _, takesInput := range []bool{true, false} {
		r := newRobot(1)
		main := r.thread(epoch)
		for i := range time.Duration(110) {
			due := epoch + (i+1)*50*ms
			if i < 80 || takesInput {
				main.sleepUntil(due)
			}
			if i < 80 {
				main.infer(10 * ms)
			}
			main.now = max(main.now, due)
		}
		main.exit()
		got := watch(cut.Options{}, r)
		if ceased, _ := got.Pipelines()[0].Silence(got.end); ceased != takesInput {
			t.Errorf("takes its input: %v; ceased: %v", takesInput, ceased)
		}
	}
}

func TestPeriodsAreMissingWhileTheRestOfTheProgramGoesOn(t *testing.T) {
	const lost = 30 // periods, which is within the time that a shutdown may take
	starve := func(t *simThread) {
		t.tellUnfinished(calls.Call{Kind: calls.Block, On: record.BlockedSignal, API: "sem_wait", Site: 2})
	}
	for name, c := range map[string]struct {
		then    func(*simThread)
		missing bool
	}{
		"its camera dies": {starve, true},
		"it spins":        {func(*simThread) {}, true},
		"it waits until it is told to end": {func(t *simThread) {
			t.take(camera, slot(frames))
			t.exit()
		}, true},
		"it has finished": {(*simThread).exit, false},
		"it has finished, and waits for the other": {func(t *simThread) {
			t.block(calls.Call{On: record.BlockedJoin, API: "pthread_join"}, slot(frames))
			t.exit()
		}, false},
	} {
		r := newRobot(1)
		main, worker := r.thread(epoch), r.thread(epoch)
		worker.id.Name = "worker"
		for i := range frames {
			main.sleepUntil(slot(i))
			main.infer(ms)
			if i < frames-lost {
				worker.take(camera, slot(i))
				worker.infer(ms)
			}
		}
		c.then(worker)
		main.compute(time.Second)
		main.endProcess(calls.Finished)
		for _, p := range watch(cut.Options{Budget: 20 * ms}, r).Pipelines() {
			var want int64
			if c.missing && p.TID == worker.id.TID {
				want = lost
			}
			if got := p.MissingBeforeShutdown(); got > want || got < want-1 {
				t.Errorf("%s: %s lacks %d frames, want %d", name, p.Name, got, want)
			}
		}
	}
}

func TestAnInputThatIsTakenAndNeverServedHasHung(t *testing.T) {
	for name, c := range map[string]struct {
		then  func(*simThread)
		stuck bool
	}{
		"it sleeps on it": {func(t *simThread) { t.sleepUntil(t.now + time.Second) }, true},
		"it waits for a lock": {func(t *simThread) {
			t.block(calls.Call{On: record.BlockedLock, API: "pthread_mutex_lock"}, t.now+time.Second)
		}, true},
		"it was the word to shut down": {func(t *simThread) { t.compute(time.Second) }, false},
	} {
		r := newRobot(1)
		main := r.thread(epoch)
		for i := range frames {
			main.take(camera, slot(i))
			main.infer(work)
		}
		main.take(camera, slot(frames))
		c.then(main)
		main.endProcess(calls.Finished)
		if p := watch(cut.Options{Budget: period}, r).Pipelines()[0]; (p.StuckSince > 0) != c.stuck {
			t.Errorf("%s: stuck since %v", name, p.StuckSince)
		}
	}
}

func TestARangeThatStaysOpenIsStuckWhileTheRecordingGoesOn(t *testing.T) {
	for _, open := range []bool{true, false} {
		r := newRobot(1)
		main := r.thread(epoch)
		for range frames {
			pacings["requests on demand"](main, 0)
			main.nvtx(calls.RangeBegin, "frame", 0)
			main.infer(work)
			main.nvtx(calls.RangeEnd, "", 0)
		}
		if open {
			main.nvtx(calls.RangeBegin, "frame", 0)
		}
		main.tellUnfinished(calls.Call{Kind: calls.Block, On: record.BlockedSleep})
		cutter := cut.New(cut.Options{Rule: rule("nvtx:frame"), Budget: period}, func(*cut.Frame) {})
		for i := range r.calls {
			cutter.Add(&r.calls[i])
		}
		cutter.Advance(main.now + time.Second)
		cutter.FindStuck(main.now + time.Second)
		if since := cutter.Pipelines()[0].StuckSince; (since > 0) != open {
			t.Errorf("with an open range: %v; stuck since %v", open, since)
		}
	}
}

func TestWorkThatHangsShortlyBeforeTheExitIsNotTakenForWorkInFlight(t *testing.T) {
	for unfinished, isLost := range map[int]bool{1: false, 3: false, 20: true} {
		r := newRobot(1)
		main, driver := r.thread(epoch), r.thread(epoch)
		for i := range frames {
			main.sleepUntil(slot(i))
			main.model(1, work)
			ticket := main.ticket()
			main.call(calls.Call{Kind: calls.HostFunc, Stream: main.stream, Object: ticket}, us)
			if i < frames-unfinished {
				driver.now = main.ends[main.stream] + wakeUp
				driver.call(calls.Call{Kind: calls.Callback, Object: ticket}, 0)
			}
		}
		if got := watch(cut.Options{}, r).Pipelines()[0]; (got.UnknownEnds > 0 || got.StuckSince > 0) != isLost {
			t.Errorf("of %d frames that never ended, %d count", unfinished, got.UnknownEnds)
		}
	}
}

func TestACallbackThatNeverComesIsAHangThoughNothingFollowsIt(t *testing.T) {
	for lasts, isStuck := range map[time.Duration]bool{100 * ms: false, time.Second: true} {
		r := newRobot(1)
		main, driver := r.thread(epoch), r.thread(epoch)
		for i := range frames {
			main.sleepUntil(slot(i))
			main.model(1, work)
			ticket := main.ticket()
			main.call(calls.Call{Kind: calls.HostFunc, Stream: main.stream, Object: ticket}, us)
			if i < frames-1 {
				driver.now = main.ends[main.stream] + wakeUp
				driver.call(calls.Call{Kind: calls.Callback, Object: ticket}, 0)
			}
		}
		main.sleepUntil(main.now + lasts)
		if since := watch(cut.Options{Budget: period}, r).Pipelines()[0].StuckSince; (since > 0) != isStuck {
			t.Errorf("after %v with no callback, it is stuck since %v", lasts, since)
		}
	}
}

// The stand-in places no stamp until it has seen that nothing waits for a thread's frame.
func TestOnlyAFirstFrameWithNoStampOfItsOwnIsStartUp(t *testing.T) {
	for _, c := range []struct {
		threads, unstamped int
		countStartUp       bool
		unknown            int64
	}{{1, 1, false, 0}, {1, 1, true, 1}, {1, 3, false, 2}, {3, 3, false, 0}, {3, 4, false, 1}} {
		r := newRobot(1)
		pool := []*simThread{r.thread(epoch), r.thread(epoch), r.thread(epoch)}
		for i := range frames {
			worker := pool[i%c.threads]
			worker.take(camera, slot(i))
			worker.model(1, work)
			if i >= c.unstamped {
				worker.stamp()
			}
		}
		if got := watch(cut.Options{CountStartUp: c.countStartUp}, r).Pipelines()[0].UnknownEnds; got != c.unknown {
			t.Errorf("%+v: %d ends are unknown", c, got)
		}
	}
}
