package cut_test

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/record"
)

func (t *simThread) loop(n int, do body) {
	first := t.now + period
	for i := range n {
		start := t.sleepUntil(first + time.Duration(i)*period)
		do(t, i)
		t.finish(start)
	}
}

// hangIn has the thread begin a wait that lasts to the end of the recording.
func (t *simThread) hangIn(c calls.Call) {
	t.tellUnfinished(c)
	t.thread(t.now + 10*time.Second)
}

func (t *simThread) endProcess(ending calls.Ending) {
	t.exit()
	t.process.Ending = ending
	t.calls = append(
		t.calls,
		calls.Call{Kind: calls.ProcessExit, Thread: &calls.Thread{Process: t.process}, End: t.now},
	)
}

func TestWhereTheTimeWent(t *testing.T) {
	r := newRobot(1)
	r.thread(epoch).loop(50, func(t *simThread, _ int) {
		t.block(calls.Call{On: record.BlockedLock}, t.now+2*ms)
		t.now += ms
		t.upload()
		t.model(1, work)
		t.stamp()
		t.sync()
	})
	f := watch(cut.Options{}, r).frames[10]
	host := f.Length() - f.Launch - f.Copy - f.Wait - f.Blocked
	if f.Launch != 12*us || f.Copy != 3*us || f.Uploaded != 1000 || f.BlockedOn != record.BlockedLock ||
		len(f.Calls) != 7 {
		t.Errorf("got %+v", f)
	}
	if (f.Wait-work).Abs() > 200*us || (f.Blocked-2*ms).Abs() > 100*us || (host-ms).Abs() > 20*us {
		t.Errorf("it waited %v, was blocked for %v, and computed for %v", f.Wait, f.Blocked, host)
	}
	if (f.SyncCost - wakeUp).Abs() > us {
		t.Errorf("the wait cost %v", f.SyncCost)
	}
}

func TestAStampBeforeLaterWorkGivesNoSyncCost(t *testing.T) {
	r := newRobot(1)
	r.thread(epoch).loop(50, func(t *simThread, _ int) {
		t.model(2, ms)
		t.stamp()
		t.infer(work)
	})
	if f := watch(cut.Options{}, r).frames[10]; f.SyncCost >= 0 {
		t.Errorf("the wait cost %v", f.SyncCost)
	}
}

func TestStartUpIsApartUnlessItIsToCount(t *testing.T) {
	r := newRobot(1)
	main := r.thread(epoch)
	main.loadWeights()
	main.loop(100, func(t *simThread, i int) {
		if i == 0 {
			t.compute(100 * ms)
		}
		t.infer(work)
	})
	got := watch(cut.Options{}, r)
	// The slow frame leaves two or three queued behind it.
	slowest := slices.MaxFunc(got.frames, func(a, b cut.Frame) int { return int(a.Length() - b.Length()) })
	if len(got.frames) < 96 || slowest.Length() > 9*ms || got.startUp[0].Length() < 150*ms ||
		got.startUp[1].Length() < 100*ms {
		t.Errorf("%d frames of up to %v, and %d of start-up", len(got.frames), slowest.Length(), len(got.startUp))
	}
	if got := watch(cut.Options{CountStartUp: true}, r); len(got.frames) != 101 || len(got.startUp) > 0 {
		t.Errorf("%d frames, and %d of start-up", len(got.frames), len(got.startUp))
	}
}

func TestAHangIsKnown(t *testing.T) {
	onGPU := func(t *simThread) {
		t.model(1, work)
		t.hangIn(calls.Call{Kind: calls.SyncStream})
	}
	onLock := func(t *simThread) { t.hangIn(calls.Call{Kind: calls.Block, On: record.BlockedLock}) }
	atRest := func(t *simThread) { t.hangIn(calls.Call{Kind: calls.Block, On: record.BlockedSleep}) }
	for name, c := range map[string]struct {
		frames int
		then   func(*simThread)
		stuck  bool
	}{
		"in its first frame":       {0, onGPU, true},
		"in its last frame":        {100, onGPU, true},
		"on a lock after its work": {100, onLock, true},
		"polling": {100, func(t *simThread) {
			t.model(1, time.Minute)
			for range 1000 {
				t.query()
				t.sleepUntil(t.now + ms)
			}
		}, true},
		"until its process exits": {100, func(t *simThread) {
			t.model(1, work)
			t.tellUnfinished(calls.Call{Kind: calls.SyncStream})
			t.now += time.Second
			t.endProcess(calls.Finished)
		}, true},
		"not when it sleeps": {100, atRest, false},
	} {
		r := newRobot(1)
		main := r.thread(epoch)
		main.loop(c.frames, bodies["plain"])
		c.then(main)
		list := watch(cut.Options{Budget: period}, r).Pipelines()
		if len(list) != 1 || (list[0].StuckSince > 0) != c.stuck {
			t.Errorf("%s: %+v", name, list)
		}
	}
}

func TestWorkOfUnknownEndMakesNoFrame(t *testing.T) {
	r := newRobot(1)
	main := r.thread(epoch)
	main.loop(frames, func(t *simThread, _ int) { t.model(1, work) })
	got := watch(cut.Options{Budget: period}, r)
	if p := got.Pipelines()[0]; len(got.frames) > 0 || p.UnknownEnds < frames/2 {
		t.Errorf("%d frames, and %d of unknown end", len(got.frames), p.UnknownEnds)
	}
}

func TestANodeThatCrashesAndIsRestartedIsOnePipeline(t *testing.T) {
	first, second := newRobot(1), newRobot(2)
	main := first.thread(epoch)
	main.loop(50, bodies["plain"])
	main.endProcess(calls.Failed)
	second.process.PID = 200
	second.thread(main.now+25*period).loop(50, bodies["plain"])
	got := watch(cut.Options{Period: period}, first, second)
	_, missing := got.lateAndMissing()
	if list := got.Pipelines(); len(list) != 1 || list[0].Restarts != 1 || list[0].Crashed != first.process ||
		missing < 24 {
		t.Errorf("%d missing, %+v", missing, list[0])
	}
}

func TestNamesakesAreNamedAlikeWhicheverStartsFirst(t *testing.T) {
	for _, lead := range []time.Duration{-5 * time.Second, 5 * time.Second} {
		var robots []*robot
		for i, folder := range []string{"/opt/lidar", "/opt/camera"} {
			r := newRobot(1)
			*r.process = calls.Process{PID: 100 + 50*i, Name: "main.py", Folder: folder}
			r.thread(epoch+time.Duration(i)*lead).loop(frames, bodies["plain"])
			robots = append(robots, r)
		}
		for _, p := range watch(cut.Options{}, robots...).Pipelines() {
			if want := p.Process.Folder[len("/opt/"):] + "/main.py"; p.Name != want {
				t.Errorf("got %s, want %s", p.Name, want)
			}
		}
	}
}

func TestNamesakesAreNumberedByTheirArgumentsWhicheverStartsFirst(t *testing.T) {
	want := map[string]string{"--camera=0": "node", "--camera=1": "node#2"}
	for _, order := range [][]string{{"--camera=0", "--camera=1"}, {"--camera=1", "--camera=0"}} {
		var robots []*robot
		for i, arguments := range order {
			r := newRobot(1)
			*r.process = calls.Process{PID: 100 + 50*i, Name: "node", Arguments: arguments}
			r.thread(epoch+time.Duration(i)*time.Second).loop(frames, bodies["plain"])
			robots = append(robots, r)
		}
		for _, p := range watch(cut.Options{}, robots...).Pipelines() {
			if p.Name != want[p.Process.Arguments] {
				t.Errorf("%s is named %s", p.Process.Arguments, p.Name)
			}
		}
	}
}

func TestMorePipelinesThanAFileHoldsAreKnown(t *testing.T) {
	var robots []*robot
	for i := range record.MaxSeries + 1 {
		r := newRobot(1)
		r.process.PID += i
		r.thread(epoch).loop(5, bodies["plain"])
		robots = append(robots, r)
	}
	if got := watch(cut.Options{}, robots...); !got.TooMany || len(got.Pipelines()) != record.MaxSeries {
		t.Errorf("%d pipelines, too many: %v", len(got.Pipelines()), got.TooMany)
	}
}

func TestTooFewTurnsAreLeftUncut(t *testing.T) {
	r := newRobot(1)
	r.thread(epoch).loop(2, func(t *simThread, _ int) { t.infer(30 * ms) })
	got := watch(cut.Options{Budget: 25 * ms}, r)
	if u := got.Uncut(); len(got.frames) > 0 || len(u) != 1 || u[0].Launches != 8 || u[0].Kernel != "net::k1_0" ||
		!u[0].MayHaveMissed() {
		t.Errorf("%d frames, and %+v", len(got.frames), u)
	}
}

func TestLostCallsDamageTheirFrame(t *testing.T) {
	r := newRobot(1)
	r.thread(epoch).loop(frames, bodies["plain"])
	const callsAFrame = 8
	r.calls = slices.Delete(r.calls, 100*callsAFrame+3, 110*callsAFrame+3)
	r.calls[100*callsAFrame+3].Dropped = 10 * callsAFrame
	got := watch(cut.Options{Period: period}, r)
	_, missing := got.lateAndMissing()
	whole := slices.DeleteFunc(got.frames, func(f cut.Frame) bool { return f.Damaged })
	if len(whole) != frames-11 || missing > 0 ||
		slices.ContainsFunc(whole, func(f cut.Frame) bool { return f.Length() > 9*ms }) {
		t.Errorf("%d whole frames, %d missing", len(whole), missing)
	}
}

func TestMemoryIsBounded(t *testing.T) {
	for name, next := range map[string]func(t *simThread, i int){
		"a fast loop":        func(t *simThread, _ int) { t.infer(20 * us) },
		"it never waits":     func(t *simThread, _ int) { t.model(1, 20*us); t.record() },
		"nothing repeats":    func(t *simThread, i int) { t.model(uint64(i), 20*us); t.stream++ },
		"it only blocks":     func(t *simThread, _ int) { t.sleepUntil(t.now + 50*us) },
		"ranges never close": func(t *simThread, _ int) { t.nvtx(calls.RangeBegin, "frame", t.ticket()) },
	} {
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		r := newRobot(1)
		main := r.thread(epoch)
		c := cut.New(cut.Options{}, func(*cut.Frame) {})
		for i := range 50_000 {
			next(main, i)
			if len(r.calls) > 4000 {
				for j := range r.calls {
					c.Add(&r.calls[j])
				}
				c.Advance(main.now)
				r.calls = r.calls[:0]
				clear(r.ends)
			}
		}
		runtime.GC()
		runtime.ReadMemStats(&after)
		if grown := int64(after.HeapAlloc) - int64(before.HeapAlloc); grown > 24<<20 {
			t.Errorf("%s: it holds %d MB", name, grown>>20)
		}
		runtime.KeepAlive(c)
	}
}

// scramble makes calls of any kind from bytes, as a program that writes nonsense into its ring may.
func scramble(data []byte) *robot {
	r := newRobot(1)
	threads := []*simThread{r.thread(epoch), r.thread(epoch), r.thread(epoch)}
	for ; len(data) >= 4; data = data[4:] {
		t := threads[int(data[0])%len(threads)]
		c := calls.Call{
			Kind:   calls.Kind(data[1]) % calls.Exit,
			Flags:  1 << (data[2] % 24),
			Name:   "frame",
			Object: uint64(data[2] >> 6),
			Stream: uint64(data[3] % 4),
			On:     record.BlockKind(data[0] >> 4 % 9),
			Waker:  r.process.PID + int(data[3]>>2%3),
			At:     t.now,
		}
		t.call(c, time.Duration(data[3]>>4)*time.Duration(data[3]>>4)*ms)
	}
	return r
}

func checkScrambled(t *testing.T, data []byte) {
	for _, text := range []string{"auto", "nvtx:frame", "kernel:frame", "sync:2"} {
		got := watch(cut.Options{Rule: rule(text), Period: time.Duration(len(data)%2) * period}, scramble(data))
		for _, f := range got.frames {
			parts := f.Launch + f.Copy + f.Alloc + f.Wait + f.Blocked
			if f.Length() < 0 || parts > f.Length() || min(f.Wait, f.Blocked, f.Late) < 0 || f.Missing < 0 {
				t.Fatalf("%s: %+v", text, f)
			}
		}
	}
}

func TestAnyCallsGiveSoundFrames(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 2))
		words := make([]byte, 4*(2+random.IntN(12)))
		for i := range words {
			words[i] = byte(random.Uint32())
		}
		// Repeats with a few changes make patterns that are learnt, and then broken.
		data := slices.Repeat(words, 60)
		for range random.IntN(100) {
			data[random.IntN(len(data))] = byte(random.Uint32())
		}
		checkScrambled(t, append(data, make([]byte, seed%2)...))
	}
}

func FuzzCutter(f *testing.F) {
	f.Add(slices.Repeat([]byte{0, 0, 20, 0, 0, 8, 20, 0x30, 0x21, 18, 20, 0x50}, 40))
	f.Fuzz(checkScrambled)
}

func TestTuningANetworkIsStartUpOnAnyThread(t *testing.T) {
	for _, sameThread := range []bool{true, false} {
		r := newRobot(1)
		main := r.thread(epoch)
		main.infer(ms)
		tuner := main
		if !sameThread {
			tuner = r.thread(epoch)
			tuner.id.Name = "compiler"
		}
		for candidate := range uint64(400) {
			tuner.take(camera, tuner.now+time.Duration(r.IntN(50))*ms)
			for range 3 {
				tuner.upload()
				tuner.model(100+candidate, 30*ms)
				tuner.sync()
			}
		}
		main.now = tuner.now
		main.loop(frames, bodies["plain"])
		got := watch(cut.Options{Budget: 25 * ms}, r)
		if problem := got.differs(r.frames); problem != "" || len(got.Pipelines()) != 1 {
			t.Errorf("on the loop's thread: %v: %d pipelines; %s", sameThread, len(got.Pipelines()), problem)
		}
		for _, u := range got.Uncut() {
			if u.MayHaveMissed() {
				t.Errorf("%+v", u)
			}
		}
	}
}

func TestAPauseThroughTheTimersOwnFunctionIsPartOfTheFrame(t *testing.T) {
	r := newRobot(1)
	main := r.thread(epoch)
	for i := range time.Duration(frames) {
		start := main.sleepUntil(epoch + (i+1)*100*ms)
		main.infer(10 * ms)
		main.sleepUntil(main.now + 20*ms)
		main.model(2, 10*ms)
		main.sync()
		main.finish(start)
	}
	got := watch(cut.Options{}, r)
	if problem := got.differs(r.frames); problem != "" {
		t.Error(problem)
	}
	if period := got.Pipelines()[0].Period; period.Round(ms) != 100*ms {
		t.Errorf("the period is %v", period)
	}
}
