package cut_test

import (
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/record"
)

const (
	period = 40 * ms
	frames = 200
	work   = 8 * ms
	camera = 7 // the thread that signals its images
)

func slot(i int) time.Duration { return epoch + time.Second + time.Duration(i)*period }

// stall is long in every eighth frame.
func stall(i int, length time.Duration) time.Duration {
	if i%8 == 5 {
		return length
	}
	return 0
}

// A pacing waits for the input of a frame, and returns when the thread took it.
type pacing func(t *simThread, i int) time.Duration

var pacings = map[string]pacing{
	"a sleep until the slot":       func(t *simThread, i int) time.Duration { return t.sleepUntil(slot(i)) },
	"a sleep that may be left out": func(t *simThread, i int) time.Duration { return t.pace(slot(i)) },
	"a sleep of a fixed length":    func(t *simThread, _ int) time.Duration { return t.sleepUntil(t.now + 30*ms) },
	"a queue":                      func(t *simThread, i int) time.Duration { return t.take(camera, slot(i)) },
	"a socket":                     func(t *simThread, i int) time.Duration { return t.read(3, 0, slot(i)) },
	"a rate limiter and a queue": func(t *simThread, i int) time.Duration {
		t.sleepUntil(t.now + 15*ms)
		return t.take(camera, slot(i))
	},
	"requests on demand": func(t *simThread, _ int) time.Duration {
		return t.read(3, 0, t.now+ms+time.Duration(t.ExpFloat64()*float64(period)))
	},
}

// A body does the work of a frame on one thread.
type body func(t *simThread, i int)

var bodies = map[string]body{
	"plain":              func(t *simThread, _ int) { t.infer(work) },
	"a stall on the GPU": func(t *simThread, i int) { t.infer(work + stall(i, 24*ms)) },
	"an overrun":         func(t *simThread, i int) { t.infer(work + stall(i, 90*ms)) },
	"host code before and after": func(t *simThread, i int) {
		t.compute(stall(i, 12*ms))
		t.infer(work)
		t.compute(stall(i+3, 12*ms))
	},
	"a lock before": func(t *simThread, i int) {
		t.take(1000+i, t.now+stall(i, 24*ms))
		t.infer(work)
	},
	"a lock after": func(t *simThread, i int) {
		t.infer(work)
		t.take(1000+i, t.now+stall(i, 14*ms))
	},
	"a reply after": func(t *simThread, i int) {
		t.infer(work)
		t.read(4, calls.Reply, t.now+t.about(2*ms)+stall(i, 12*ms))
	},
	"a mutex in every frame": func(t *simThread, i int) {
		t.block(calls.Call{On: record.BlockedLock, API: "pthread_mutex_lock"}, t.now+2*ms+stall(i, 12*ms))
		t.infer(work)
	},
	"two steps with a sleep between": func(t *simThread, i int) {
		t.model(2, ms)
		t.sync()
		t.pace(t.now + stall(i, 12*ms))
		t.infer(work)
	},
	"three like steps": func(t *simThread, _ int) {
		for range 3 {
			t.infer(2 * ms)
		}
	},
	"polls with sleeps": func(t *simThread, i int) {
		t.model(1, work+stall(i, 12*ms))
		for !t.query() {
			t.sleepUntil(t.now + ms)
		}
	},
	"a memset for the next": func(t *simThread, _ int) {
		t.infer(work)
		t.submit(calls.Call{Kind: calls.Memset, Flags: calls.Async}, 5*us)
	},
	"only copies": func(t *simThread, _ int) {
		t.upload()
		t.submit(calls.Call{Kind: calls.Copy, Flags: calls.Async | calls.ToHost}, work)
		t.sync()
	},
	"only a DLA": func(t *simThread, i int) {
		t.awaitGPU(calls.Call{Kind: calls.SyncStream, Stream: t.stream}, t.now+t.about(work)+stall(i, 12*ms))
	},
}

func (t *simThread) loadWeights() {
	for range 50 {
		t.upload()
		t.sync()
		t.block(calls.Call{On: record.BlockedDisk, API: "read"}, t.now+3*ms)
	}
}

func TestEachPacingOfEachBodyGivesTheProgramsOwnFrames(t *testing.T) {
	for pacingName, wait := range pacings {
		for bodyName, do := range bodies {
			if pacingName == "a rate limiter and a queue" && bodyName == "an overrun" {
				continue // the limiter keeps it from catching up, and so becomes what it mostly waits for
			}
			for seed := range uint64(2) {
				r := newRobot(seed)
				main := r.thread(epoch)
				if seed == 1 && bodyName != "only a DLA" {
					main.loadWeights()
				}
				for i := range frames {
					start := wait(main, i)
					do(main, i)
					main.finish(start)
				}
				got := watch(cut.Options{}, r)
				if problem := got.differs(r.frames); problem != "" || len(got.Pipelines()) != 1 {
					t.Errorf(
						"%s, %s, seed %d: %d pipelines; %s",
						pacingName,
						bodyName,
						seed,
						len(got.Pipelines()),
						problem,
					)
					break
				}
			}
		}
	}
}

func TestALoopWithNoInputRunsFromOneFrameToTheNext(t *testing.T) {
	for _, name := range []string{
		"plain", "an overrun", "a lock before", "a mutex in every frame", "polls with sleeps", "only a DLA",
	} {
		r := newRobot(1)
		main := r.thread(epoch)
		for i := range 3 * frames {
			start := main.now
			bodies[name](main, i)
			main.finish(start)
		}
		if problem := watch(cut.Options{}, r).differs(r.frames); problem != "" {
			t.Errorf("%s: %s", name, problem)
		}
	}
}

// shapes are loops whose frames leave the thread or the turn that began them.
var shapes = map[string]func(r *robot, wait pacing){
	"double buffering": func(r *robot, wait pacing) {
		main := r.thread(epoch)
		var event uint64
		var began time.Duration
		for i := range frames {
			start := wait(main, i)
			main.model(1, work)
			next := main.record()
			if i > 0 {
				main.syncEvent(event)
				main.compute(ms)
				main.finish(began)
			}
			event, began = next, start
		}
	},
	"a thread that waits": func(r *robot, wait pacing) {
		main, output := r.thread(epoch), r.thread(epoch)
		for i := range frames {
			start := wait(main, i)
			main.model(1, work+stall(i, 60*ms))
			event := main.record()
			output.take(main.id.TID, main.now)
			output.syncEvent(event)
			output.compute(ms + stall(i+2, 5*ms))
			output.finish(start)
		}
	},
	"a thread for each wait": func(r *robot, wait pacing) {
		main := r.thread(epoch)
		for i := range frames {
			start := wait(main, i)
			main.query()
			main.model(1, work+stall(i, 12*ms))
			main.query()
			event := main.record()
			waiter := r.thread(main.now)
			waiter.syncEvent(event)
			waiter.compute(ms)
			waiter.finish(start)
			waiter.exit()
		}
	},
	"a thread for each wait, which polls for long": func(r *robot, wait pacing) {
		main := r.thread(epoch)
		for i := range frames {
			start := wait(main, i)
			main.stream = 0x100 + uint64(i%16)
			main.model(1, 20*ms)
			waiter := r.thread(main.now)
			waiter.stream = main.stream
			for !waiter.query() {
				waiter.sleepUntil(waiter.now + 100*us)
			}
			waiter.read(4, calls.Reply, waiter.now+2*ms+stall(i, 12*ms))
			waiter.finish(start)
			waiter.exit()
		}
	},
	"a callback": func(r *robot, wait pacing) {
		main, driver := r.thread(epoch), r.thread(epoch)
		for i := range frames {
			start := wait(main, i)
			main.model(2, ms)
			main.sync()
			main.model(1, work+stall(i, 12*ms))
			ticket := main.ticket()
			main.call(calls.Call{Kind: calls.HostFunc, Stream: main.stream, Object: ticket}, us)
			driver.now = main.ends[main.stream] + wakeUp
			driver.call(calls.Call{Kind: calls.Callback, Object: ticket}, 0)
			driver.finish(start)
		}
	},
	"two streams joined by an event": func(r *robot, wait pacing) {
		main := r.thread(epoch)
		for i := range frames {
			start := wait(main, i)
			main.stream = 0x200
			main.model(2, work)
			event := main.record()
			main.stream = 0x100
			main.call(calls.Call{Kind: calls.WaitEvent, Stream: main.stream, Object: event}, us)
			main.infer(ms)
			main.finish(start)
		}
	},
	"the legacy stream waits for the others": func(r *robot, wait pacing) {
		main := r.thread(epoch)
		for i := range frames {
			start := wait(main, i)
			main.model(1, work)
			main.awaitGPU(calls.Call{Kind: calls.Copy, Flags: calls.ToHost, Stream: calls.LegacyStream}, r.gpuFree)
			main.finish(start)
		}
	},
	"nobody waits until the exit": func(r *robot, wait pacing) {
		main := r.thread(epoch)
		for i := range frames {
			start := wait(main, i)
			main.model(1, work+stall(i, 12*ms))
			main.stamp()
			r.frames = append(r.frames, span{start, r.gpuFree})
		}
		main.sync()
	},
	"drawing that nobody waits for": func(r *robot, wait pacing) {
		main := r.thread(epoch)
		for i := range frames {
			start := wait(main, i)
			main.infer(work)
			main.model(2, ms)
			main.stamp()
			r.frames = append(r.frames, span{start, r.gpuFree})
		}
	},
	"drawing that only another stream waits for": func(r *robot, wait pacing) {
		main := r.thread(epoch)
		for i := range frames {
			start := wait(main, i)
			main.infer(work)
			main.model(2, ms)
			main.stamp()
			main.call(calls.Call{Kind: calls.WaitEvent, Stream: main.stream + 1, Object: main.record()}, us)
			r.frames = append(r.frames, span{start, r.gpuFree})
		}
	},
	"a download that the next frame waits for": func(r *robot, wait pacing) {
		main := r.thread(epoch)
		var began time.Duration
		for i := range frames {
			start := wait(main, i)
			main.infer(work)
			if i > 0 {
				main.finish(began)
			}
			main.model(2, ms)
			main.submit(calls.Call{Kind: calls.Copy, Flags: calls.Async | calls.ToHost}, us)
			main.stamp()
			began = start
		}
	},
	"loading on a thread that has no loop": func(r *robot, wait pacing) {
		main := r.thread(epoch)
		main.loadWeights()
		for range 20 {
			main.infer(work)
		}
		worker := r.thread(main.now)
		worker.id.Name = "worker"
		for i := range frames {
			start := wait(worker, i)
			worker.infer(work)
			worker.finish(start)
		}
	},
	"helpers that do the copies": func(r *robot, wait pacing) {
		main := r.thread(epoch)
		helpers := []*simThread{r.thread(epoch), r.thread(epoch), r.thread(epoch)}
		loader := r.thread(epoch)
		for range 2 {
			loader.take(main.id.TID, loader.now+ms)
			loader.upload()
			loader.sync()
		}
		for i := range frames {
			start := wait(main, i)
			in, out := helpers[i%2], helpers[r.IntN(3)]
			in.stream, out.stream = 0x200, 0x200
			in.take(main.id.TID, main.now+10*us)
			in.upload()
			uploaded := in.record()
			main.take(in.id.TID, in.now+100*us)
			main.call(calls.Call{Kind: calls.WaitEvent, Stream: main.stream, Object: uploaded}, us)
			main.model(1, work+stall(i, 12*ms))
			computed := main.record()
			waker := main
			if out == helpers[2] { // only its fellows ever wake this one
				waker = in
			}
			out.take(waker.id.TID, main.now+10*us)
			out.call(calls.Call{Kind: calls.WaitEvent, Stream: out.stream, Object: computed}, us)
			out.submit(calls.Call{Kind: calls.Copy, Flags: calls.Async | calls.ToHost}, 20*us)
			out.sync()
			main.take(out.id.TID, out.now+10*us)
			main.finish(start)
		}
	},
	"three stages that meet through a pipe and a poll": func(r *robot, wait pacing) {
		first, second, third := r.thread(epoch), r.thread(epoch), r.thread(epoch)
		second.stream, third.stream = 0x200, 0x300
		read := calls.Call{On: record.BlockedRead, API: "read", Site: 4}
		for i := range frames {
			start := wait(first, i)
			first.model(2, 200*us)
			first.sync()
			read.Object, read.Origin = 5, first.id.TID
			second.block(read, first.now)
			second.model(3, 200*us)
			second.sync()
			third.block(calls.Call{On: record.BlockedRead, API: "epoll_wait", Site: 5, Object: 6}, second.now)
			read.Object, read.Origin = 7, second.id.TID
			third.block(read, third.now)
			third.infer(300 * us)
			third.finish(start)
		}
	},
	"two stages with a thread that waits between them": func(r *robot, wait pacing) {
		first, waiter, second := r.thread(epoch), r.thread(epoch), r.thread(epoch)
		second.stream = 0x200
		for i := range frames {
			start := wait(first, i)
			first.model(2, 400*us)
			event := first.record()
			waiter.take(first.id.TID, first.now)
			waiter.syncEvent(event)
			second.take(waiter.id.TID, waiter.now)
			second.infer(300 * us)
			second.finish(start)
		}
	},
	"two stages": func(r *robot, wait pacing) {
		first, second := r.thread(epoch), r.thread(epoch)
		second.stream = 0x200
		first.loadWeights()
		for i := range frames {
			start := wait(first, i)
			first.model(2, 2*ms)
			first.sync()
			second.take(first.id.TID, first.now)
			second.infer(work)
			second.compute(stall(i, 50*ms))
			second.finish(start)
		}
	},
}

func TestAFrameEndsWhereItsResultIsUsed(t *testing.T) {
	for name, shape := range shapes {
		for pacingName, wait := range pacings {
			r := newRobot(1)
			shape(r, wait)
			got := watch(cut.Options{}, r)
			if problem := got.differs(
				r.frames,
			); problem != "" || len(got.Pipelines()) != 1 ||
				got.Pipelines()[0].UnknownEnds > 0 {
				t.Errorf("%s, %s: %d pipelines; %s", name, pacingName, len(got.Pipelines()), problem)
			}
		}
	}
}

func TestALoopOnAPoolIsOnePipeline(t *testing.T) {
	for name, choose := range map[string]func(r *robot, i int) int{
		"in turn":           func(_ *robot, i int) int { return i % 4 },
		"at random":         func(r *robot, _ int) int { return r.IntN(4) },
		"one after another": func(_ *robot, i int) int { return i * 4 / frames },
		"a thread for each": nil,
	} {
		r := newRobot(1)
		pool := []*simThread{r.thread(epoch), r.thread(epoch), r.thread(epoch), r.thread(epoch)}
		var dropped int64
		for i := range frames {
			if i > 40 && i < frames-1 && r.IntN(10) == 0 {
				dropped++
				continue
			}
			var worker *simThread
			if choose == nil {
				worker = r.thread(slot(i))
			} else {
				worker = pool[choose(r, i)]
				worker.take(camera, slot(i))
			}
			start := worker.now
			worker.compute(ms)
			worker.infer(work + stall(i, 50*ms))
			worker.finish(start)
			if choose == nil {
				worker.exit()
			}
		}
		for _, idle := range pool {
			idle.tellUnfinished(calls.Call{Kind: calls.Block, On: record.BlockedSignal, API: "sem_wait", Site: 2})
		}
		got := watch(cut.Options{}, r)
		_, missing := got.lateAndMissing()
		if problem := got.differs(r.frames); problem != "" || len(got.Pipelines()) != 1 || missing != dropped {
			t.Errorf("%s: %d pipelines, %d of %d missing; %s", name, len(got.Pipelines()), missing, dropped, problem)
		}
	}
}

func TestThreadsWithLoopsOfTheirOwnAreApart(t *testing.T) {
	for _, name := range []string{"a sleep until the slot", "a queue"} {
		r := newRobot(1)
		left, right := r.thread(epoch), r.thread(epoch)
		for i := range frames {
			pacings[name](left, i)
			left.infer(ms)
			pacings[name](right, i)
			right.infer(ms)
		}
		got := watch(cut.Options{}, r)
		if list := got.Pipelines(); len(list) != 2 || list[0].Name == list[1].Name || len(got.frames) != 2*frames {
			t.Errorf("%s: %d pipelines, %d frames", name, len(list), len(got.frames))
		}
	}
}

func TestAPatternIsLearntAnewAfterAWarmUpLoop(t *testing.T) {
	for name, wait := range pacings {
		r := newRobot(1)
		main := r.thread(epoch - 3*time.Second)
		for main.now < epoch {
			main.infer(work)
		}
		for i := range frames {
			start := wait(main, i)
			main.infer(work)
			main.finish(start)
		}
		got := watch(cut.Options{}, r)
		for len(got.frames) > 0 && got.frames[0].Start < r.frames[0].start-ms {
			got.frames = got.frames[1:]
		}
		if _, missing := got.lateAndMissing(); got.differs(r.frames) != "" || missing > 0 {
			t.Errorf("%s: %d missing; %s", name, missing, got.differs(r.frames))
		}
	}
}

func TestStagesAreOnePipelineInWhateverOrderTheyStart(t *testing.T) {
	for _, order := range [][]int{{0, 1, 2, 3}, {3, 2, 1, 0}, {2, 0, 3, 1}} {
		for late := range time.Duration(5) {
			r := newRobot(1)
			threads := []*simThread{r.thread(epoch), r.thread(epoch), r.thread(epoch), r.thread(epoch)}
			for i := range frames {
				var start time.Duration
				for place, number := range order {
					stage := threads[number]
					if place == 0 {
						start = stage.sleepUntil(slot(i) + late*50*ms)
					} else {
						before := threads[order[place-1]]
						stage.take(before.id.TID, before.now)
					}
					stage.model(uint64(place), work)
					stage.sync()
				}
				threads[order[3]].finish(start)
			}
			got := watch(cut.Options{}, r)
			if problem := got.differs(r.frames); problem != "" || len(got.Pipelines()) != 1 {
				t.Errorf("%v, %d: %d pipelines; %s", order, late, len(got.Pipelines()), problem)
			}
		}
	}
}

func TestPausesOfTheFirstInferenceAreNotTheInputOfALoopThatHasNone(t *testing.T) {
	// The shorter pauses end before the pattern is learnt, and the longer ones after.
	for _, pause := range []time.Duration{80 * ms, 300 * ms} {
		r := newRobot(1)
		main := r.thread(epoch)
		for layer := range uint64(20) {
			main.model(layer%2+2, ms)
			main.sync()
			main.block(calls.Call{On: record.BlockedSignal, API: "sem_wait", Site: 9}, main.now+main.about(pause))
		}
		for range 6000 {
			start := main.now
			main.infer(500 * us)
			main.finish(start)
		}
		found := 0
		for _, f := range watch(cut.Options{}, r).frames {
			if f.Start >= r.frames[0].start && f.Length() < ms {
				found++
			}
		}
		if found < len(r.frames)-3 {
			t.Errorf("%v: %d of %d frames", pause, found, len(r.frames))
		}
	}
}

// The wait for room ends before the thread's latest work does, so at the end of a drain nothing has covered that yet.
// Where results come in bunches, there is often room without a wait.
func TestALoopThatRunsAheadOfItsWaiterHasEachFrame(t *testing.T) {
	for _, c := range []struct{ depth, bunch int }{{2, 1}, {3, 1}, {2, 2}} {
		depth := c.depth
		r := newRobot(1)
		main, output := r.thread(epoch), r.thread(epoch)
		var used []time.Duration
		for i := range 3 * frames {
			if i >= depth {
				main.take(output.id.TID, used[i-depth])
			}
			start := main.now
			main.model(1, work)
			event := main.record()
			output.take(main.id.TID, main.now)
			output.syncEvent(event)
			output.finish(start)
			used = append(used, output.now)
			if i%c.bunch > 0 {
				used[i-1] = output.now
			}
		}
		if problem := watch(cut.Options{}, r).differs(r.frames); problem != "" {
			t.Errorf("%+v: %s", c, problem)
		}
	}
}
