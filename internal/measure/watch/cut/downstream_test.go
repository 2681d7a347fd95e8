package cut_test

import (
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
)

// A simTaker is a thread that never calls the driver.
type simTaker struct {
	*robot
	tid  int
	now  time.Duration
	open calls.Call
}

// The places at which a taker waits.
const (
	atBirth = iota
	atQueue
	atLock
	atCamera
)

func (r *robot) taker() *simTaker {
	r.threads++
	return &simTaker{robot: r, tid: r.process.PID + r.threads - 1}
}

// wake begins a spell, unless the thread was still busy and so did not have to wait.
func (t *simTaker) wake(site uint32, giver int, at time.Duration) {
	if at < t.now {
		for i := range t.calls {
			if c := &t.calls[i]; c.Thread == t.open.Thread && !c.Has(calls.Unfinished) {
				*c = t.open
			}
		}
		return
	}
	t.now = at + wakeUp
	t.open = calls.Call{
		Thread: &calls.Thread{Process: t.process, TID: t.tid}, Kind: calls.Spell, Flags: calls.Unfinished,
		Start: t.now, End: t.now, Site: site, Waker: giver, At: at,
	}
	t.calls = append(t.calls, t.open)
}

// workThen ends the spell with a wait at a site.
func (t *simTaker) workThen(length time.Duration, site uint32) {
	t.now += t.about(length)
	t.end(0, site)
}

func (t *simTaker) end(flags calls.Flags, site uint32) {
	ended := t.open
	ended.Flags = flags
	ended.End = t.now
	ended.Object = uint64(site)
	t.calls = append(t.calls, ended)
}

// poll has the thread look every millisecond, until it finds what was left for it at a time.
func (t *simTaker) poll(at, work time.Duration) {
	found := at + time.Duration(t.IntN(1000))*us
	t.calls = append(t.calls, calls.Call{
		Thread: &calls.Thread{Process: t.process, TID: t.tid}, Kind: calls.Spell, Flags: calls.Polling | calls.Sleeping,
		Start: found, End: found + work, Site: atQueue, Object: atQueue, Waker: t.tid, At: found - ms,
	})
	t.now = found + work
}

func downstream(o cut.Options, r *robot) cut.Downstream { return watch(o, r).Pipelines()[0].Downstream }

// Each of these uses a result, and returns when that was over.
func usesOfResults(r *robot) map[string]func(i, giver int, at time.Duration) time.Duration {
	first, second := r.taker(), r.taker()
	return map[string]func(int, int, time.Duration) time.Duration{
		"one thread": func(i, giver int, at time.Duration) time.Duration {
			first.wake(atQueue, giver, at)
			first.workThen(ms+stall(i, 20*ms), atQueue)
			return first.now
		},
		"two in a row": func(i, giver int, at time.Duration) time.Duration {
			first.wake(atQueue, giver, at)
			first.workThen(ms+stall(i, 7*ms), atQueue)
			second.wake(atQueue, first.tid, first.now-us)
			second.workThen(ms+stall(i, 7*ms), atQueue)
			return second.now
		},
		"a thread for each": func(i, giver int, at time.Duration) time.Duration {
			born := r.taker()
			born.wake(atBirth, giver, at)
			born.now += ms + stall(i, 20*ms)
			born.end(calls.Last, 0)
			return born.now
		},
		"one that waits elsewhere": func(i, giver int, at time.Duration) time.Duration {
			first.wake(atQueue, giver, at)
			first.workThen(ms, atLock)
			first.wake(atLock, 0, first.now+stall(i, 20*ms))
			first.workThen(ms, atQueue)
			return first.now
		},
		"one that waits for a pool": func(i, giver int, at time.Duration) time.Duration {
			first.wake(atQueue, giver, at)
			for range 20 {
				first.workThen(20*us, atLock)
				second.wake(atQueue, first.tid, first.now-us)
				second.workThen(20*us+stall(i, ms), atQueue)
				first.wake(atLock, second.tid, second.now-us)
			}
			first.workThen(ms, atQueue)
			return first.now
		},
		"one that polls": func(i, _ int, at time.Duration) time.Duration {
			first.poll(at, ms+stall(i, 20*ms))
			return first.now
		},
		"one that sleeps first": func(i, giver int, at time.Duration) time.Duration {
			first.wake(atQueue, giver, at)
			first.end(calls.Sleeping, atLock)
			first.wake(atLock, 0, first.now+ms+stall(i, 20*ms))
			first.now += ms
			first.end(calls.AfterSleep, atQueue)
			return first.now
		},
		"one that sleeps over its first": func(i, giver int, at time.Duration) time.Duration {
			first.wake(atQueue, giver, at)
			if i == 0 {
				first.end(calls.Sleeping, atLock)
				first.wake(atLock, 0, first.now+10*period)
				first.open.Flags |= calls.AfterSleep
			}
			first.now += ms
			first.end(first.open.Flags&calls.AfterSleep, atQueue)
			return first.now
		},
		"one that hangs in another wait": func(i, giver int, at time.Duration) time.Duration {
			if i < frames/2 {
				first.wake(atQueue, giver, at)
				first.workThen(ms, atQueue)
				return first.now
			}
			if i == frames/2 {
				first.wake(atQueue, giver, at)
				first.workThen(ms, atLock)
			}
			return slot(frames - 1)
		},
		"one that falls behind for good": func(_, giver int, at time.Duration) time.Duration {
			first.wake(atQueue, giver, at)
			first.workThen(period*5/4, atQueue)
			return first.now
		},
	}
}

func TestAResultIsHeldToTheBudgetUntilOtherThreadsHaveUsedIt(t *testing.T) {
	const budget = 20 * ms
	for name := range usesOfResults(newRobot(1)) {
		for _, calledBack := range []bool{false, true} {
			r := newRobot(1)
			loop, drivers := r.thread(epoch), r.thread(epoch)
			use := usesOfResults(r)[name]
			var want int64
			var slowest time.Duration
			for i := range frames {
				start := loop.sleepUntil(slot(i))
				loop.upload()
				loop.model(1, work)
				var end time.Duration
				if calledBack {
					ticket := loop.ticket()
					loop.call(calls.Call{Kind: calls.HostFunc, Stream: loop.stream, Object: ticket}, us)
					drivers.now = r.ends[loop.stream]
					end = use(i, drivers.id.TID, drivers.now)
					drivers.call(calls.Call{Kind: calls.Callback, Object: ticket}, 0)
				} else {
					loop.sync()
					end = use(i, loop.id.TID, loop.now)
				}
				if end-start > budget {
					want++
				}
				slowest = max(slowest, end-start)
			}
			got := downstream(cut.Options{Budget: budget}, r)
			if want == 0 || got.Overruns > want || got.Overruns < want-3 || got.Slowest < slowest*95/100 ||
				got.Deserted > 0 {
				t.Errorf("%s, called back %v: %+v, want %d and %v", name, calledBack, got, want, slowest)
			}
			if got := downstream(cut.Options{Budget: budget, Rule: rule("auto:gpu")}, r); got != (cut.Downstream{}) {
				t.Errorf("%s, with a rule: %+v", name, got)
			}
		}
	}
}

func TestThreadsThatAreNotGivenTheResultAddNothing(t *testing.T) {
	for name, frame := range map[string]func(i int, loop *simThread, other *simTaker){
		"a reader that is woken as the input is taken": func(i int, loop *simThread, other *simTaker) {
			other.wake(atQueue, loop.id.TID, loop.sleepUntil(slot(i)))
			other.workThen(30*ms, atQueue)
			loop.infer(work)
		},
		"a thread that is woken by another": func(i int, loop *simThread, other *simTaker) {
			loop.sleepUntil(slot(i))
			loop.infer(work)
			other.wake(atQueue, camera, loop.now)
			other.workThen(30*ms, atQueue)
		},
		"a thread that prepares work for the GPU": func(i int, loop *simThread, other *simTaker) {
			loop.sleepUntil(slot(i))
			loop.infer(work)
			other.wake(atQueue, loop.id.TID, loop.now)
			other.now += 30 * ms
			other.end(calls.Framed, 0)
		},
		"a client that waits for its camera next": func(i int, loop *simThread, other *simTaker) {
			other.wake(atCamera, 0, slot(i))
			other.workThen(ms, atQueue)
			own := simTaker{robot: loop.robot, tid: loop.id.TID}
			own.wake(atQueue, other.tid, loop.take(other.tid, other.now-us)-wakeUp)
			own.end(calls.Framed, 0)
			loop.infer(work)
			other.wake(atQueue, loop.id.TID, loop.now)
			other.workThen(ms, atCamera)
		},
		"a pool that is started, and waits unseen": func(i int, loop *simThread, other *simTaker) {
			loop.sleepUntil(slot(i))
			loop.infer(work)
			if i == 20 {
				other.wake(atBirth, loop.id.TID, loop.now)
			}
		},
		"a thread that is told of the start, and sleeps unseen": func(i int, loop *simThread, other *simTaker) {
			loop.sleepUntil(slot(i))
			loop.infer(work)
			if i == 20 {
				other.wake(atQueue, loop.id.TID, loop.now)
				other.now += 300 * ms
				other.end(calls.Unfinished|calls.Unseen, 0)
			}
		},
		"a camera that was once held up, and paces itself": func(i int, loop *simThread, other *simTaker) {
			if i == 1 {
				other.wake(atLock, loop.id.TID, loop.now)
				other.end(calls.Sleeping, atCamera)
				other.wake(atCamera, 0, slot(i)-ms)
			}
			other.now = slot(i)
			own := simTaker{robot: loop.robot, tid: loop.id.TID}
			own.wake(atQueue, other.tid, loop.take(other.tid, other.now)-wakeUp)
			own.end(calls.Framed, 0)
			if i > 0 {
				other.now += ms
				other.end(calls.AfterSleep|calls.Sleeping, atCamera)
			}
			loop.infer(work)
		},
		"a thread that polls for something else": func(i int, loop *simThread, other *simTaker) {
			loop.sleepUntil(slot(i))
			loop.infer(work)
			other.poll(slot(i)+time.Duration(other.IntN(20_000))*us, 18*ms)
		},
		"a thread that cleans up": func(i int, loop *simThread, other *simTaker) {
			loop.sleepUntil(slot(i))
			loop.infer(work)
			if i == frames-1 {
				other.wake(atQueue, loop.id.TID, loop.now)
				other.workThen(30*ms, 0)
			}
		},
	} {
		r := newRobot(1)
		loop, other := r.thread(epoch), r.taker()
		for i := range frames {
			frame(i, loop, other)
		}
		got := downstream(cut.Options{Budget: 20 * ms}, r)
		if got.Overruns+got.Deserted > 0 || got.Own < (frames-5)*work {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestALoopThatNeverWaitsHandsItsResultOverInItsNextTurn(t *testing.T) {
	r := newRobot(1)
	loop, decoder := r.thread(epoch), r.taker()
	for range 1000 {
		loop.infer(work)
		loop.compute(20 * us)
		decoder.wake(atQueue, loop.id.TID, loop.now)
		decoder.workThen(work/2, atQueue)
		loop.compute(ms)
	}
	if got := downstream(cut.Options{Budget: work * 5 / 4}, r); got.Overruns < 990 {
		t.Errorf("%+v", got)
	}
}

func TestAROSCallbackMayHandItsResultOver(t *testing.T) {
	r := newRobot(1)
	executor, decoder := r.thread(epoch), r.taker()
	for i := range frames {
		executor.callback(detector, slot(i), func() {
			executor.infer(work)
			decoder.wake(atQueue, executor.id.TID, executor.now)
		})
		decoder.workThen(ms+stall(i, 20*ms), atQueue)
	}
	for text, want := range map[string]int64{"auto": frames / 8, "auto:gpu": 0} {
		p := watch(cut.Options{Budget: 20 * ms, Rule: rule(text)}, r).Pipelines()[0]
		if p.Name != detector.Node || p.Downstream.Overruns != want || p.Rule.String() != text {
			t.Errorf("%s: %s by %v, with %+v", text, p.Name, p.Rule, p.Downstream)
		}
	}
}

func TestAThreadThatHasWarmedUpMayHandOutTheInputs(t *testing.T) {
	r := newRobot(1)
	first, other := r.thread(epoch), r.taker()
	first.infer(10 * work)
	workers := []*simThread{r.thread(epoch), r.thread(epoch)}
	for i := range frames {
		first.read(5, 0, slot(i))
		workers[i%2].take(first.id.TID, first.now)
		workers[i%2].infer(work)
		other.wake(atQueue, first.id.TID, first.now)
		other.workThen(ms, atQueue)
	}
	first.sleepUntil(slot(frames))
	for _, p := range watch(cut.Options{Budget: 20 * ms}, r).Pipelines() {
		if got := p.Downstream; got.Overruns > 0 || got.Added > 0 {
			t.Errorf("%+v", got)
		}
	}
}

func TestFramesThatOutliveTheThreadThatTookTheirResultsAreNotUsed(t *testing.T) {
	for left, want := range map[int]bool{frames / 2: true, 3: false} {
		r := newRobot(1)
		loop, decoder := r.thread(epoch), r.taker()
		for i := range frames {
			loop.sleepUntil(slot(i))
			loop.infer(work)
			if i < frames-left {
				decoder.wake(atQueue, loop.id.TID, loop.now)
				decoder.workThen(ms, atQueue)
			}
			if i == frames-left {
				decoder.wake(atQueue, loop.id.TID, loop.now)
				decoder.end(calls.Last, 0)
			}
		}
		if got := downstream(cut.Options{Budget: 20 * ms}, r); (got.Deserted > 0) != want || got.Overruns > 0 {
			t.Errorf("%d frames left: %+v", left, got)
		}
	}
}

func TestThousandsOfShortSequelsDoNotCrowdOutALongOne(t *testing.T) {
	r := newRobot(1)
	loop, pool, decoder := r.thread(epoch), r.taker(), r.taker()
	for i := range frames {
		loop.sleepUntil(slot(i))
		loop.infer(work)
		decoder.wake(atQueue, loop.id.TID, loop.now)
		decoder.workThen(25*ms, atQueue)
		for range 300 {
			loop.compute(50 * us)
			pool.wake(atQueue, loop.id.TID, loop.now)
			pool.workThen(5*us, atQueue)
		}
	}
	if got := downstream(cut.Options{Budget: 28 * ms}, r); got.Overruns < frames-2 {
		t.Errorf("%+v", got)
	}
}
