package cut_test

import (
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/record"
)

func TestALockAfterAPoolsFrameIsIdleTimeOnlyIfAFellowHeldItToWaitForInput(t *testing.T) {
	lock := calls.Call{On: record.BlockedLock, API: "pthread_mutex_lock"}
	for _, takesTurns := range []bool{false, true} {
		r := newRobot(1)
		pool := []*simThread{r.thread(epoch), r.thread(epoch)}
		bystander := r.thread(epoch)
		for i := range frames {
			bystander.sleepUntil(slot(i) + 15*ms)
			worker, fellow := pool[i%2], pool[(i+1)%2]
			// A main thread that joins its pool waits at another depth of its stack.
			input := calls.Call{On: record.BlockedRead, API: "poll", Object: 3, Site: uint32(1 + i%2)}
			start := worker.block(input, slot(i))
			if takesTurns {
				fellow.block(lock, start+20*us)
			}
			worker.infer(work)
			if !takesTurns && i%8 == 5 {
				worker.block(lock, worker.now+20*ms)
			}
			worker.finish(start)
		}
		if problem := watch(cut.Options{}, r).differs(r.frames); problem != "" {
			t.Errorf("taking turns is %v: %s", takesTurns, problem)
		}
	}
}

func TestAWorkerThatWakesInVainIsStillIdle(t *testing.T) {
	r := newRobot(1)
	pool := []*simThread{r.thread(epoch), r.thread(epoch), r.thread(epoch)}
	last := pool[2]
	for i := range 3 * frames {
		worker := pool[i%3]
		start := worker.awaitHelper(last, last.now+100*us)
		if i%10 == 4 {
			pool[(i+1)%3].awaitHelper(last, start)
		}
		worker.infer(work + time.Duration(r.IntN(1500))*us)
		worker.finish(start)
		last = worker
	}
	if problem := watch(cut.Options{}, r).differs(r.frames); problem != "" {
		t.Error(problem)
	}
}

func TestAPoolThatWaitsForInputSideBySideHasNoLockToTakeTurnsBy(t *testing.T) {
	r := newRobot(1)
	pool := []*simThread{r.thread(epoch), r.thread(epoch), r.thread(epoch)}
	for i := range frames {
		worker := pool[i%3]
		start := worker.take(camera, slot(i))
		worker.infer(work)
		if i%8 == 5 {
			// It gets the lock just after a fellow has woken.
			worker.block(calls.Call{On: record.BlockedLock, API: "pthread_mutex_lock"}, slot(i+1)+ms)
		}
		worker.finish(start)
	}
	if problem := watch(cut.Options{}, r).differs(r.frames); problem != "" {
		t.Error(problem)
	}
}
