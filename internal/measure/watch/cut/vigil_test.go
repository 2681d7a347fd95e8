package cut_test

import (
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
)

// stayAwake tells of a vigil in pieces of the given lengths.
func (t *simTaker) stayAwake(from time.Duration, lengths ...time.Duration) {
	for _, length := range lengths {
		t.calls = append(t.calls, calls.Call{
			Thread: &calls.Thread{Process: t.process, TID: t.tid}, Kind: calls.Spell, Flags: calls.Vigil,
			Start: from, End: from + length,
		})
		from += length
	}
}

func TestAThreadThatStaysAwakeAfterGivingTheInputMayTakeTheResult(t *testing.T) {
	const budget = 20 * ms
	for name, c := range map[string]struct {
		frame    func(i int, loop *simThread, client *simTaker)
		overruns int64
	}{
		"it signals": {func(i int, loop *simThread, client *simTaker) {
			client.stayAwake(slot(i), 12*ms+stall(i, 15*ms))
			loop.take(client.tid, slot(i))
		}, frames / 8},
		"it writes": {func(i int, loop *simThread, client *simTaker) {
			client.stayAwake(slot(i), 12*ms+stall(i, 15*ms))
			loop.read(4, 0, slot(i))
		}, frames / 8},
		"it logs meanwhile": {func(i int, loop *simThread, client *simTaker) {
			client.stayAwake(slot(i), 5*ms, 7*ms, ms+stall(i, 15*ms))
			loop.take(client.tid, slot(i))
		}, frames / 8},
		"it rests before it works on": {func(i int, loop *simThread, client *simTaker) {
			client.stayAwake(slot(i), 2*ms)
			client.stayAwake(slot(i)+3*ms, 25*ms)
			loop.take(client.tid, slot(i))
		}, 0},
		"another gives the input": {func(i int, loop *simThread, client *simTaker) {
			client.stayAwake(slot(i), 30*ms)
			loop.take(camera, slot(i))
		}, 0},
		"the loop keeps its own time": {func(i int, loop *simThread, client *simTaker) {
			client.stayAwake(slot(i), 30*ms)
			loop.sleepUntil(slot(i))
		}, 0},
		"it prepares one input after another": {func(i int, loop *simThread, client *simTaker) {
			at := slot(0) + time.Duration(i)*15*ms
			client.stayAwake(at, 15*ms)
			loop.take(client.tid, at)
		}, 0},
	} {
		r := newRobot(1)
		loop, client := r.thread(epoch), r.taker()
		for i := range frames {
			c.frame(i, loop, client)
			loop.infer(work)
		}
		got := downstream(cut.Options{Budget: budget}, r)
		if got.Overruns != c.overruns || c.overruns > 0 && got.Thread.TID != client.tid {
			t.Errorf("%s: %+v, want %d", name, got, c.overruns)
		}
	}
}
