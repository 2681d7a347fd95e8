package cut_test

import (
	"slices"
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/record"
)

// This file has loops that no clock paces, whose waits their own threads bring about.

const helper = 8 // a thread with no GPU work

// awaitHelper waits for a helper, which another thread has woken.
func (t *simThread) awaitHelper(wokenBy *simThread, until time.Duration) time.Duration {
	wait := calls.Call{On: record.BlockedSignal, API: "pthread_cond_wait", Site: 4, Waker: helper}
	wait.Origin = wokenBy.id.TID
	return t.block(wait, until)
}

func TestALongWaitForAHelperInSomeFramesIsNoInput(t *testing.T) {
	r := newRobot(1)
	main := r.thread(epoch)
	for i := range 3 * frames {
		start := main.now
		if i%5 == 4 {
			main.awaitHelper(main, main.now+50*ms)
		}
		main.infer(work)
		main.finish(start)
	}
	if problem := watch(cut.Options{}, r).differs(r.frames); problem != "" {
		t.Error(problem)
	}
}

func TestACameraThatGetsItsBuffersBackIsStillTheInput(t *testing.T) {
	r := newRobot(1)
	main := r.thread(epoch)
	for i := range frames {
		start := main.awaitHelper(main, slot(i))
		bodies["three like steps"](main, i)
		main.finish(start)
	}
	if problem := watch(cut.Options{}, r).differs(r.frames); problem != "" {
		t.Error(problem)
	}
}

func TestAPoolThatIsFedAsItFinishesMissesNoInput(t *testing.T) {
	r := newRobot(1)
	pool := []*simThread{r.thread(epoch), r.thread(epoch), r.thread(epoch)}
	last := pool[2]
	for i := range 3 * frames {
		worker := pool[i%3]
		start := worker.awaitHelper(last, last.now+100*us)
		worker.infer(work + stall(i, 40*ms))
		worker.finish(start)
		last = worker
	}
	got := watch(cut.Options{Budget: 20 * ms}, r)
	if _, missing := got.lateAndMissing(); got.differs(r.frames) != "" || missing > 0 {
		t.Errorf("%d are missing; %s", missing, got.differs(r.frames))
	}
}

func TestAPoolMayBeFedAsItFinishesByTheThreadThatLoadedItsNetwork(t *testing.T) {
	r := newRobot(1)
	main := r.thread(epoch)
	main.loadWeights()
	pool := []*simThread{r.thread(main.now), r.thread(main.now), r.thread(main.now)}
	last := pool[2]
	for i := range 3 * frames {
		worker := pool[i%3]
		start := worker.take(main.id.TID, main.take(last.id.TID, last.now)+50*us)
		worker.infer(work + stall(i, 40*ms))
		worker.finish(start)
		last = worker
	}
	got := watch(cut.Options{Budget: 20 * ms}, r)
	if _, missing := got.lateAndMissing(); got.differs(r.frames) != "" || missing > 0 {
		t.Errorf("%d are missing; %s", missing, got.differs(r.frames))
	}
}

func TestAWaiterIsIdleWhileItsLoopIsStillLaunching(t *testing.T) {
	r := newRobot(1)
	main, output := r.thread(epoch), r.thread(epoch)
	for i := range 3 * frames {
		start := main.take(output.id.TID, output.now)
		main.model(2, 2*ms)
		main.sync()
		main.model(1, 2*ms+stall(i, 100*ms))
		event := main.record()
		output.take(main.id.TID, main.now)
		output.syncEvent(event)
		output.compute(ms)
		output.finish(start)
	}
	if problem := watch(cut.Options{}, r).differs(r.frames); problem != "" {
		t.Error(problem)
	}
}

func TestThreadsThatAreStartedAsEachEndsMissNoInput(t *testing.T) {
	for _, hasCamera := range []bool{false, true} {
		r := newRobot(1)
		const interval = work + ms
		var dropped int64
		born := epoch
		for i := range 3 * frames {
			worker := r.thread(born)
			worker.infer(work + stall(i, 4*interval))
			worker.exit()
			born = worker.now + 50*us
			if hasCamera {
				born = epoch + (born - epoch).Truncate(interval) + interval
				dropped += int64(stall(i, 4))
			}
		}
		if _, missing := watch(cut.Options{Budget: 20 * ms}, r).lateAndMissing(); missing != dropped {
			t.Errorf("with a camera is %v: %d are missing, want %d", hasCamera, missing, dropped)
		}
	}
}

func TestStagesThatPassOneBufferRoundCountEachStepOnceAndMissNoInput(t *testing.T) {
	for _, firstStep := range []time.Duration{ms, work, 8 * work} {
		r := newRobot(1)
		first, second := r.thread(epoch), r.thread(epoch)
		second.queue++
		for i := range 3 * frames {
			start := first.take(second.id.TID, second.now)
			first.model(2, firstStep)
			first.sync()
			second.take(first.id.TID, first.now)
			second.infer(work)
			second.compute(stall(i, 40*ms))
			second.finish(start)
		}
		budget := firstStep + 2*work
		got := watch(cut.Options{Budget: budget}, r)
		var misses int
		var lengths []time.Duration
		for _, f := range got.frames {
			lengths = append(lengths, f.Length())
			if f.Length() > budget {
				misses++
			}
		}
		slices.Sort(lengths)
		p50 := lengths[len(lengths)/2]
		_, missing := got.lateAndMissing()
		if want := firstStep + work; (p50-want).Abs() > want/20 || misses != 3*frames/8 || missing > 0 {
			t.Errorf("a first step of %v: p50 is %v, with %d misses and %d missing", firstStep, p50, misses, missing)
		}
	}
}

func TestAFirstStageThatOftenStallsIsInEachFrameUntilTheEnd(t *testing.T) {
	for count := 150; count < 400; count += 50 {
		r := newRobot(1)
		first, second := r.thread(epoch), r.thread(epoch)
		// No later stage takes these up.
		for range 2 {
			first.model(2, ms)
			first.sync()
		}
		for i := range count {
			start := first.take(second.id.TID, second.now)
			if i%3 == 2 {
				first.block(calls.Call{On: record.BlockedLock, API: "pthread_mutex_lock"}, first.now+40*ms)
			}
			first.compute(200 * us)
			first.model(2, ms)
			second.take(first.id.TID, first.now)
			second.infer(work)
			second.finish(start)
		}
		got := watch(cut.Options{}, r)
		if problem := got.differs(r.frames); problem != "" || len(got.Pipelines()) != 1 {
			t.Errorf("of %d: %d pipelines; %s", count, len(got.Pipelines()), problem)
		}
	}
}

func TestAClosedLoopWithTwoFramesInFlightMissesInputsOnlyWhileItIsIdle(t *testing.T) {
	for _, pause := range []time.Duration{0, 100 * ms} {
		r := newRobot(1)
		free := [2]time.Duration{epoch, epoch + 2*ms}
		for i := range 6 * frames {
			if i == 5*frames {
				free = [2]time.Duration{free[0] + pause, free[1] + pause}
			}
			worker := r.thread(free[i%2])
			worker.stream = uint64(0x100 + i%2)
			worker.submit(calls.Call{Kind: calls.Launch, Object: 1}, 0)
			worker.sync()
			worker.now = free[i%2] + work - 200*us
			worker.exit()
			free[i%2] += work
		}
		if _, missing := watch(cut.Options{Budget: 20 * ms}, r).lateAndMissing(); missing > 0 != (pause > 0) {
			t.Errorf("with a pause of %v, %d are missing", pause, missing)
		}
	}
}
