package cut_test

import (
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/record"
)

// pollUntil has the thread look every millisecond.
func (t *simThread) pollUntil(wait calls.Call, at time.Duration) {
	for t.now < at {
		if wait.On == record.BlockedSleep {
			wait.At = t.now + ms
		}
		t.block(wait, t.now+ms)
	}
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
		"short sleeps":     {func(s *simThread, at time.Duration) { s.pollUntil(shortSleep, at) }, true},
		"short timeouts":   {func(s *simThread, at time.Duration) { s.pollUntil(timeout, at) }, true},
		"an unseen writer": {func(s *simThread, at time.Duration) { s.read(4, calls.Anonymous, at) }, true},
		"an unseen wait": {func(s *simThread, at time.Duration) {
			s.now = at
			s.call(calls.Call{Kind: calls.Alloc}, us)
			s.calls[len(s.calls)-1].CPUBefore = 20 * us
		}, true},
		"a clock of its own":  {func(s *simThread, at time.Duration) { s.sleepUntil(at) }, false},
		"a socket of its own": {func(s *simThread, at time.Duration) { s.read(4, 0, at) }, false},
		"polling for later input": {
			func(s *simThread, at time.Duration) { s.pollUntil(shortSleep, at+4*ms) }, false,
		},
		"polling for input at any time": {
			func(s *simThread, at time.Duration) { s.pollUntil(shortSleep, at+time.Duration(s.IntN(8000))*us) }, false,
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

func TestAFrameIsFollowedThroughSeveralThreadsThatPoll(t *testing.T) {
	for _, middleHasGPUWork := range []bool{true, false} {
		r := newRobot(1)
		first, last, relay := r.thread(epoch), r.thread(epoch), r.taker()
		middle := r.thread(epoch)
		for i := range frames {
			first.sleepUntil(slot(i))
			first.infer(work)
			if middleHasGPUWork {
				middle.pollUntil(shortSleep, first.now)
				middle.model(3, work)
				middle.sync()
			} else {
				relay.poll(first.now, work)
			}
			last.pollUntil(shortSleep, max(middle.now, relay.now))
			last.model(2, work)
			last.sync()
		}
		if got := overruns(work*11/4, r); got < frames-20 {
			t.Errorf("%d overruns, where the middle has GPU work: %v", got, middleHasGPUWork)
		}
	}
}

func TestAThreadThatPollsMayFindTheResultAtAnyTimeOfItsHold(t *testing.T) {
	for name, use := range map[string]func(loop *simThread, first, second *simTaker){
		"in the middle": func(loop *simThread, first, _ *simTaker) {
			loop.compute(3 * ms)
			first.poll(loop.now, 2*work)
			loop.compute(3 * ms)
		},
		"from another that polls": func(loop *simThread, first, second *simTaker) {
			first.poll(loop.now, work)
			second.poll(first.now, work)
		},
	} {
		r := newRobot(1)
		loop, first, second := r.thread(epoch), r.taker(), r.taker()
		for i := range frames {
			loop.sleepUntil(slot(i))
			loop.infer(work)
			use(loop, first, second)
		}
		if got := downstream(cut.Options{Budget: work * 11 / 4}, r); got.Overruns < frames-30 {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
