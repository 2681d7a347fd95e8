package cut_test

import (
	"maps"
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/record"
)

// callback runs one for an input that comes at a time.
func (t *simThread) callback(e calls.Endpoint, at time.Duration, do func()) {
	t.take(camera, at)
	t.call(calls.Call{Kind: calls.Invoke, Endpoint: &e}, 0)
	do()
	t.call(calls.Call{Kind: calls.Return}, 0)
}

var (
	detector = calls.Endpoint{Node: "/detector", Topic: "/image"}
	stores   = calls.Endpoint{Node: "/controller", Topic: "/boxes"}
	commands = calls.Endpoint{Node: "/controller", Period: period}
)

// lengths returns how many frames each pipeline has, in whole milliseconds of each length.
func (r *result) lengths() map[string]int {
	counts := map[string]int{}
	for _, f := range r.frames {
		counts[f.Pipeline.Name+" "+f.Length().Round(ms).String()]++
	}
	return counts
}

func TestEachCallbackIsAPipelineOnAnyExecutor(t *testing.T) {
	for _, threads := range []int{1, 3} {
		r := newRobot(1)
		pool := []*simThread{r.thread(epoch), r.thread(epoch), r.thread(epoch)}[:threads]
		for i := range frames {
			on := pool[r.IntN(threads)]
			if i != 100 {
				on.callback(detector, slot(i), func() {
					on.model(1, work)
					on.record()
				})
			}
			on = pool[r.IntN(threads)]
			on.callback(stores, slot(i)+ms, func() { on.compute(ms) })
			on.callback(commands, slot(i)+3*ms, on.sync)
		}
		got := watch(cut.Options{}, r)
		counts := got.lengths()
		_, missing := got.lateAndMissing()
		if counts["/detector 8ms"] != frames-1 || counts["/controller:/boxes 1ms"] != frames ||
			counts["/controller:timer 5ms"] != frames-1 || missing != 1 || len(got.Pipelines()) != 3 {
			t.Errorf("%d threads: %v, and %d missing", threads, counts, missing)
		}
	}
}

func TestALoopThatSpinsItsNodeKeepsItsOwnFrames(t *testing.T) {
	r := newRobot(1)
	main := r.thread(epoch)
	for i := range frames {
		main.sleepUntil(slot(i))
		main.callback(detector, main.now, func() { main.compute(ms) })
		main.infer(work)
	}
	want := map[string]int{"/detector 1ms": frames, "robot 9ms": frames}
	if got := watch(cut.Options{}, r).lengths(); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestATopicOnDemandMayFallSilentAndACallbackMayNotHang(t *testing.T) {
	for _, hangs := range []bool{false, true} {
		r := newRobot(1)
		main := r.thread(epoch)
		for range frames {
			main.callback(detector, main.now+time.Duration(r.ExpFloat64()*float64(period)), func() { main.compute(ms) })
		}
		if hangs {
			main.call(calls.Call{Kind: calls.Invoke, Endpoint: &detector}, 0)
		}
		main.hangIn(calls.Call{Kind: calls.Block, On: record.BlockedSignal})
		got := watch(cut.Options{Budget: period}, r)
		p := got.Pipelines()[0]
		ceased, _ := p.Silence(got.end)
		if _, missing := got.lateAndMissing(); missing > 0 || ceased || (p.StuckSince > 0) != hangs {
			t.Errorf("hangs: %v; %d missing, ceased: %v, stuck since %v", hangs, missing, ceased, p.StuckSince)
		}
	}
}

func TestEachPipelineHasItsOwnPeriodBudgetAndRule(t *testing.T) {
	r := newRobot(1)
	fast, slow := r.thread(epoch), r.thread(epoch)
	slow.id.Name = "map"
	for i := range frames {
		fast.sleepUntil(slot(i))
		fast.infer(ms)
		if i%2 == 0 {
			slow.sleepUntil(slot(i) + 10*ms)
			slow.compute(5 * ms)
			slow.nvtx(calls.RangeBegin, "update", 0)
			slow.infer(3 * ms)
			slow.nvtx(calls.RangeEnd, "", 0)
		}
	}
	budgets := &record.Budgets{Series: []record.SeriesBudget{
		{Name: "*/map", PeriodUS: record.Microseconds(2 * period), Frame: "nvtx:update"},
	}}
	got := watch(cut.Options{Period: period, Budget: 5 * ms, Budgets: budgets}, r)
	_, missing := got.lateAndMissing()
	if want := map[string]int{"robot 1ms": frames, "robot/map 3ms": frames / 2}; !maps.Equal(got.lengths(), want) {
		t.Errorf("got %v", got.lengths())
	}
	for _, p := range got.Pipelines() {
		want := map[string]time.Duration{"robot": 5 * ms, "robot/map": 2 * period}[p.Name]
		if p.Budget != want || p.OtherRate || missing > 0 {
			t.Errorf("%s has a budget of %v, another rate: %v, and %d missing", p.Name, p.Budget, p.OtherRate, missing)
		}
	}
}
