package cut_test

import (
	"slices"
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/record"
)

// This file has threads that wait for another's work, and are so busy that they seldom wait to be handed any.

func TestABusyWaitersWaitForAReplyIsPartOfTheFrame(t *testing.T) {
	r := newRobot(1)
	main, output := r.thread(epoch), r.thread(epoch)
	var free [2]time.Duration
	for i := range 3 * frames {
		start := main.take(output.id.TID, free[i%2])
		main.model(1, work)
		event := main.record()
		output.take(main.id.TID, main.now)
		output.syncEvent(event)
		output.read(4, calls.Reply, output.now+r.about(2*ms)+stall(i, 5*ms))
		output.finish(start)
		free[i%2] = output.now
	}
	if problem := watch(cut.Options{}, r).differs(r.frames); problem != "" {
		t.Error(problem)
	}
}

func TestABusyWaiterIsIdleWhileItsLoopIsHeldUp(t *testing.T) {
	r := newRobot(1)
	main, output := r.thread(epoch), r.thread(epoch)
	for i := range frames {
		start := main.read(3, 0, slot(i))
		if i%8 == 5 {
			main.block(calls.Call{On: record.BlockedLock, API: "pthread_mutex_lock"}, main.now+period/2)
		}
		// Frames run side by side, and each outlasts its period.
		r.gpuFree = 0
		main.stream = uint64(0x100 + i%2)
		main.submit(calls.Call{Kind: calls.Launch, Object: 1}, period+5*ms)
		event := main.record()
		output.take(main.id.TID, main.now)
		output.syncEvent(event)
		output.finish(start)
	}
	if problem := watch(cut.Options{}, r).differs(r.frames); problem != "" {
		t.Error(problem)
	}
}

func TestALoopThatWaitsOnlyWithinItsFramesStillBeginsThemAtTheUpload(t *testing.T) {
	r := newRobot(1)
	loop, waiter := r.thread(epoch), r.thread(epoch)
	for range 3 * frames {
		start := loop.now
		loop.infer(work)
		loop.model(2, work)
		event := loop.record()
		waiter.take(loop.id.TID, loop.now)
		waiter.syncEvent(event)
		waiter.finish(start)
	}
	if problem := watch(cut.Options{}, r).differs(r.frames); problem != "" {
		t.Error(problem)
	}
}

func TestAThreadThatOnlyFetchesTheResultEndsAFrameThatHasWaitedBefore(t *testing.T) {
	r := newRobot(1)
	loop := r.thread(epoch)
	for i := range frames {
		start := loop.sleepUntil(slot(i))
		loop.infer(work)
		loop.model(2, work)
		loop.stamp()
		fetcher := r.thread(loop.now + 100*us)
		fetch := calls.Call{Kind: calls.Copy, Flags: calls.ToHost, Stream: loop.stream}
		fetcher.awaitGPU(fetch, r.ends[loop.stream])
		fetcher.compute(3 * ms)
		fetcher.exit()
		fetcher.finish(start)
	}
	got := watch(cut.Options{}, r)
	got.frames = slices.DeleteFunc(got.frames, func(f cut.Frame) bool { return f.TID != loop.id.TID })
	if problem := got.differs(r.frames); problem != "" {
		t.Error(problem)
	}
}
