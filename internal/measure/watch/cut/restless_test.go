package cut_test

import (
	"testing"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
)

func (r *robot) tellRestless(tid, frame int) {
	r.calls = append(r.calls, calls.Call{
		Thread: &calls.Thread{Process: r.process, TID: tid}, Kind: calls.Spell, Flags: calls.Restless,
		Start: slot(frame - 1), End: slot(frame),
	})
}

func TestAThreadThatIsNeverSeenToWaitMayBeUsingTheResults(t *testing.T) {
	paced := func(i int, loop *simThread) {
		loop.sleepUntil(slot(i))
		loop.infer(work)
	}
	for name, c := range map[string]struct {
		frame   func(i int, loop, other *simThread)
		untimed bool
	}{
		"it spins": {func(i int, loop, other *simThread) {
			loop.tellRestless(other.id.TID, i)
			paced(i, loop)
		}, true},
		"it has warmed the GPU up, and spins": {func(i int, loop, other *simThread) {
			if i == 0 {
				other.infer(work)
			}
			loop.tellRestless(other.id.TID, i)
			paced(i, loop)
		}, true},
		"it computes for half of the time": {func(i int, loop, other *simThread) {
			if i%20 < 10 {
				loop.tellRestless(other.id.TID, i)
			}
			paced(i, loop)
		}, false},
		"it is the loop": {func(i int, loop, _ *simThread) {
			loop.tellRestless(loop.id.TID, i)
			paced(i, loop)
		}, false},
		"it brings another pipeline's inputs": {func(i int, loop, other *simThread) {
			loop.tellRestless(other.id.TID, i)
			paced(i, loop)
			fed := simTaker{robot: loop.robot, tid: other.id.TID + 1}
			fed.wake(atQueue, other.id.TID, loop.now+work)
			fed.end(calls.Framed, 0)
		}, true},
		"it brings the inputs": {func(i int, loop, other *simThread) {
			loop.tellRestless(other.id.TID, i)
			own := simTaker{robot: loop.robot, tid: loop.id.TID}
			own.wake(atQueue, other.id.TID, loop.take(other.id.TID, slot(i))-wakeUp)
			own.end(calls.Framed, 0)
			loop.infer(work)
		}, false},
	} {
		r := newRobot(1)
		loop, other := r.thread(epoch), r.thread(epoch)
		for i := range frames {
			c.frame(i, loop, other)
		}
		got := downstream(cut.Options{Budget: 20 * ms}, r).Untimed
		if (got != nil) != c.untimed || got != nil && got.TID != other.id.TID {
			t.Errorf("%s: %+v", name, got)
		}
		if got := downstream(cut.Options{Budget: 20 * ms, Rule: rule("auto:gpu")}, r).Untimed; got != nil {
			t.Errorf("%s, with a rule: %+v", name, got)
		}
	}
}
