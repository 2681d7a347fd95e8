package cut_test

import (
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/record"
)

// This file has loops that use a frame's result only once they have queued later frames.

// keepInFlight runs such a loop. The function takes an input and queues its work, and says whether there was one.
func (t *simThread) keepInFlight(depth int, begin func(i int) (start time.Duration, ok bool)) {
	var events []uint64
	var starts []time.Duration
	finishOldest := func() {
		t.syncEvent(events[0])
		t.finish(starts[0])
		events = events[1:]
		starts = starts[1:]
	}
	for i := 0; ; i++ {
		start, ok := begin(i)
		if !ok {
			break
		}
		events = append(events, t.record())
		starts = append(starts, start)
		if len(events) == depth {
			finishOldest()
		}
	}
	for len(events) > 0 {
		finishOldest()
	}
}

func TestTheWaitThatEndsAStreamIsNoPartOfAFrameThatHasHadItsResult(t *testing.T) {
	r := newRobot(1)
	main := r.thread(epoch)
	main.keepInFlight(3, func(i int) (time.Duration, bool) {
		start := main.read(3, 0, slot(i))
		if i < frames {
			main.model(1, work)
		}
		return start, i < frames
	})
	main.block(calls.Call{On: record.BlockedSleep, API: "nanosleep"}, main.now+period)
	got := watch(cut.Options{}, r)
	if len(got.frames) != frames {
		t.Fatalf("%d frames", len(got.frames))
	}
	for i, f := range got.frames {
		if want := r.frames[i].end - r.frames[i].start; (f.Length() - want).Abs() > 200*us {
			t.Errorf("frame %d took %v, want %v", i, f.Length(), want)
		}
	}
}

func TestAFirstFrameThatIsSlowerByAWholeTurnIsStartUp(t *testing.T) {
	for first, isStartUp := range map[time.Duration]bool{7 * period / 2: true, 5 * period / 2: false} {
		r := newRobot(1)
		main := r.thread(epoch)
		main.keepInFlight(3, func(i int) (time.Duration, bool) {
			start := main.read(3, 0, slot(i))
			if i == 0 {
				main.model(1, first)
			} else {
				main.model(1, work)
			}
			return start, i < frames
		})
		if got := watch(cut.Options{}, r); len(got.startUp) > 0 != isStartUp {
			t.Errorf("a first frame of %v leaves %d frames of start-up", first, len(got.startUp))
		}
	}
}

func TestAReplyAfterTheInputDoesNotExcuseAGapInIt(t *testing.T) {
	const gap = 30
	for _, input := range []calls.Call{
		{On: record.BlockedSignal, API: "sem_wait", Waker: camera},
		{On: record.BlockedRead, API: "read", Object: 3},
	} {
		r := newRobot(1)
		main := r.thread(epoch)
		reply := calls.Call{On: record.BlockedRead, API: "recv", Site: 5, Object: 4, Flags: calls.Reply}
		reply.Origin = main.id.TID
		main.keepInFlight(3, func(i int) (time.Duration, bool) {
			if i >= frames/2 {
				i += gap
			}
			start := main.block(input, slot(i))
			main.block(reply, main.now+main.about(ms))
			main.model(1, work)
			return start, i < frames
		})
		if _, missing := watch(cut.Options{Budget: 3 * period}, r).lateAndMissing(); missing != gap {
			t.Errorf("%s: %d are missing", input.API, missing)
		}
	}
}

func TestALoopThatSleepsForWhatIsLeftOfItsPeriodHasAFrameAfterAnOverrun(t *testing.T) {
	r := newRobot(1)
	main := r.thread(epoch)
	woke := slot(0)
	main.keepInFlight(2, func(i int) (time.Duration, bool) {
		main.compute(stall(i, 2*period))
		woke = main.pace(woke + period)
		main.compute(200 * us)
		main.model(1, work)
		return woke, i < frames
	})
	if got := watch(cut.Options{}, r); len(got.frames) < frames {
		t.Errorf("%d frames", len(got.frames))
	}
}
