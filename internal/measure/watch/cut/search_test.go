package cut_test

import (
	"slices"
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/record"
)

// pollUntil has the thread look every millisecond.
func (t *simThread) pollUntil(wait calls.Call, nap, at time.Duration) time.Duration {
	for t.now < at {
		if wait.On == record.BlockedSleep {
			wait.At = t.now + nap
		}
		t.block(wait, t.now+nap)
	}
	return t.now
}

var shortSleep = calls.Call{On: record.BlockedSleep, API: "usleep", Site: 5}

func overruns(budget time.Duration, r *robot) (all int64) {
	for _, p := range watch(cut.Options{Budget: budget}, r).Pipelines() {
		all += p.Upstream.Overruns
	}
	return all
}

func TestAStageThatNobodyIsSeenToWakeIsKnownByItsTiming(t *testing.T) {
	timeout := calls.Call{On: record.BlockedSignal, API: "sem_timedwait", Site: 5, Flags: calls.TimedOut}
	for name, c := range map[string]struct {
		take    func(stage *simThread, at time.Duration)
		follows bool
	}{
		"short sleeps":     {func(s *simThread, at time.Duration) { s.pollUntil(shortSleep, ms, at) }, true},
		"short timeouts":   {func(s *simThread, at time.Duration) { s.pollUntil(timeout, ms, at) }, true},
		"an unseen writer": {func(s *simThread, at time.Duration) { s.read(4, calls.Anonymous, at) }, true},
		"an unseen wait": {func(s *simThread, at time.Duration) {
			s.now = at
			s.call(calls.Call{Kind: calls.Alloc}, us)
			s.calls[len(s.calls)-1].CPUBefore = 20 * us
		}, true},
		"a clock of its own":  {func(s *simThread, at time.Duration) { s.sleepUntil(at) }, false},
		"a socket of its own": {func(s *simThread, at time.Duration) { s.read(4, 0, at) }, false},
		"polling for later input": {
			func(s *simThread, at time.Duration) { s.pollUntil(shortSleep, ms, at+4*ms) }, false,
		},
		"polling for input at any time": {
			func(s *simThread, at time.Duration) { s.pollUntil(shortSleep, ms, at+time.Duration(s.IntN(8000))*us) },
			false,
		},
	} {
		r := newRobot(1)
		first, second := r.thread(epoch), r.thread(epoch)
		for i := range frames {
			first.sleepUntil(slot(i))
			first.infer(work)
			first.compute(ms)
			c.take(second, first.now)
			first.compute(ms)
			second.model(2, work)
			second.sync()
		}
		if got := overruns(work*3/2, r); c.follows && got < frames-20 || !c.follows && got > 0 {
			t.Errorf("%s: %d overruns", name, got)
		}
		if got := overruns(3*work, r); got > 0 {
			t.Errorf("%s: %d overruns of a budget that both hold", name, got)
		}
	}
}

// A link of a chain takes a result that a thread left at a time. It returns its own thread, and when it had done.
type link func(giver int, at time.Duration) (int, time.Duration)

// newLink has work on the GPU for a model, unless that is zero.
func (r *robot) newLink(polls bool, model uint64) link {
	if model == 0 {
		t := r.taker()
		return func(giver int, at time.Duration) (int, time.Duration) {
			if polls {
				t.poll(at, work)
			} else {
				t.wake(atQueue, giver, at)
				t.workThen(work, atQueue)
			}
			return t.tid, t.now - us
		}
	}
	t := r.thread(epoch)
	return func(giver int, at time.Duration) (int, time.Duration) {
		if polls {
			t.pollUntil(shortSleep, ms, at)
		} else {
			own := simTaker{robot: r, tid: t.id.TID}
			own.wake(atQueue, giver, at)
			own.end(calls.Framed, 0)
			t.take(giver, at)
		}
		t.model(model, work)
		t.sync()
		return t.id.TID, t.now
	}
}

func TestAFrameIsFollowedThroughEveryMixOfPollingAndWaking(t *testing.T) {
	for _, polls := range [][2]bool{{true, true}, {true, false}, {false, true}} {
		for _, models := range [][2]uint64{{0, 0}, {0, 3}, {2, 0}, {2, 3}} {
			r := newRobot(1)
			first := r.thread(epoch)
			second, third := r.newLink(polls[0], models[0]), r.newLink(polls[1], models[1])
			for i := range frames {
				first.sleepUntil(slot(i))
				first.infer(work)
				third(second(first.id.TID, first.now))
			}
			for budget, isOver := range map[time.Duration]bool{work * 11 / 4: true, work * 15 / 4: false} {
				var got int64
				for _, p := range watch(cut.Options{Budget: budget}, r).Pipelines() {
					got += p.Upstream.Overruns + p.Downstream.Overruns
				}
				if isOver && got < frames-30 || !isOver && got > 0 {
					t.Errorf("polls %v, models %v: %d overruns of %v", polls, models, got, budget)
				}
			}
		}
	}
}

func TestAThreadThatPollsMayFindTheResult(t *testing.T) {
	for name, use := range map[string]func(loop *simThread, poller *simTaker){
		"in the middle": func(loop *simThread, poller *simTaker) {
			loop.compute(3 * ms)
			poller.poll(loop.now, 2*work)
			loop.compute(3 * ms)
		},
		"and begin with a lock": func(loop *simThread, poller *simTaker) {
			poller.poll(loop.now, 2*work)
			paused := loop.calls[len(loop.calls)-1]
			paused.End = paused.Start
			loop.calls = slices.Insert(loop.calls, len(loop.calls)-1, paused)
		},
		"after chores that began before it": func(loop *simThread, poller *simTaker) {
			poller.poll(loop.now-4*ms, 5*ms+2*work)
			loop.calls[len(loop.calls)-1].CPUBefore = 5 * ms
		},
		"only after chores and a sleep": func(loop *simThread, poller *simTaker) {
			poller.poll(loop.now+5*ms, 2*work)
			loop.calls[len(loop.calls)-1].CPUBefore = 5 * ms
		},
		"and sleep over it for long": func(loop *simThread, poller *simTaker) {
			poller.poll(loop.now+period*2/3, ms)
			loop.calls[len(loop.calls)-1].At = loop.now + 700*us
		},
		"among short work for others": func(loop *simThread, poller *simTaker) {
			poller.poll(loop.now-3*ms, 300*us)
			poller.poll(loop.now, 2*work)
			poller.poll(poller.now+3*ms, 300*us)
		},
	} {
		r := newRobot(1)
		loop, poller := r.thread(epoch), r.taker()
		for i := range frames {
			loop.sleepUntil(slot(i))
			loop.infer(work)
			use(loop, poller)
		}
		if got := downstream(cut.Options{Budget: work * 11 / 4}, r); got.Overruns < frames-30 {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestAThreadThatGivesTheInputMayPollForTheResult(t *testing.T) {
	r := newRobot(1)
	loop, client := r.thread(epoch), r.taker()
	own := simTaker{robot: r, tid: loop.id.TID}
	for i := range frames {
		own.wake(atQueue, client.tid, loop.take(client.tid, slot(i))-wakeUp)
		own.end(calls.Framed, 0)
		loop.infer(work)
		client.poll(loop.now, 2*work)
	}
	if got := downstream(cut.Options{Budget: work * 11 / 4}, r); got.Overruns < frames-30 {
		t.Errorf("%+v", got)
	}
}
