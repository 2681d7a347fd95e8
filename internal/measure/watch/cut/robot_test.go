package cut_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/record"
)

const (
	us = time.Microsecond
	ms = time.Millisecond

	epoch = time.Hour
)

// A robot is a simulated process. Each thread has a clock of its own, and one GPU runs all work in order.
type robot struct {
	*rand.Rand
	process *calls.Process
	calls   []calls.Call
	threads int
	tickets uint64
	gpuFree time.Duration
	ends    map[uint64]time.Duration // of the work so far, by stream or event
	// frames is the program's own account.
	frames []span
}

type span struct{ start, end time.Duration }

func newRobot(seed uint64) *robot {
	process := &calls.Process{PID: 100, Name: "robot"}
	return &robot{Rand: rand.New(rand.NewPCG(seed, 1)), process: process, ends: map[uint64]time.Duration{}}
}

// about varies a time by a few percent.
func (r *robot) about(d time.Duration) time.Duration {
	return time.Duration(float64(d) * (0.98 + 0.04*r.Float64()))
}

type simThread struct {
	*robot
	id     *calls.Thread
	now    time.Duration
	stream uint64
	queue  uint64 // the address on which it waits for input
}

func (r *robot) thread(born time.Duration) *simThread {
	id := &calls.Thread{Process: r.process, TID: r.process.PID + r.threads}
	r.threads++
	t := &simThread{robot: r, id: id, now: born, stream: 0x100}
	t.call(calls.Call{Kind: calls.Birth, At: born}, 0)
	return t
}

func (t *simThread) call(c calls.Call, took time.Duration) {
	c.Thread = t.id
	c.Start = t.now + us
	c.End = c.Start + took
	c.CPU, c.CPUBefore, c.Device = -1, -1, -1
	t.now = c.End
	t.calls = append(t.calls, c)
}

func (t *simThread) compute(d time.Duration) { t.now += t.about(d) }
func (t *simThread) exit()                   { t.call(calls.Call{Kind: calls.Exit}, 0) }
func (t *simThread) finish(start time.Duration) {
	t.frames = append(t.frames, span{start, t.now})
}

func (t *simThread) submit(c calls.Call, length time.Duration) {
	c.Stream = t.stream
	t.call(c, 3*us)
	t.gpuFree = max(t.gpuFree, t.now, t.ends[t.stream]) + t.about(length)
	t.ends[t.stream] = t.gpuFree
}

func (t *simThread) upload() {
	t.submit(
		calls.Call{Kind: calls.Copy, Flags: calls.Async | calls.ToDevice, API: "cuMemcpyHtoDAsync", Bytes: 1000},
		20*us,
	)
}

// model launches four kernels.
func (t *simThread) model(id uint64, length time.Duration) {
	for layer := range uint64(4) {
		t.submit(
			calls.Call{Kind: calls.Launch, Object: 16*id + layer, Name: fmt.Sprintf("net::k%d_%d", id, layer)},
			length/4,
		)
	}
}

const wakeUp = 30 * us

func (t *simThread) awaitGPU(c calls.Call, until time.Duration) {
	t.call(c, max(until-t.now, 0)+wakeUp)
}

func (t *simThread) sync() {
	t.awaitGPU(calls.Call{Kind: calls.SyncStream, Stream: t.stream}, t.ends[t.stream])
}

func (t *simThread) query() (ready bool) {
	c := calls.Call{Kind: calls.Query, Stream: t.stream}
	if t.now < t.ends[t.stream] {
		c.Flags = calls.NotReady
	}
	t.call(c, us)
	return c.Flags == 0
}

func (t *simThread) infer(length time.Duration) {
	t.upload()
	t.model(1, length)
	t.sync()
}

func (t *simThread) ticket() uint64 {
	t.tickets++
	return 1<<32 + t.tickets
}

func (t *simThread) record() (event uint64) {
	event = t.ticket()
	t.call(calls.Call{Kind: calls.RecordEvent, Stream: t.stream, Object: event}, us)
	t.ends[event] = max(t.ends[t.stream], t.now)
	return event
}

func (t *simThread) syncEvent(event uint64) {
	t.awaitGPU(calls.Call{Kind: calls.SyncEvent, Object: event}, t.ends[event])
}

// stamp places one of the stand-in's events, and tells at once when the GPU will pass it.
func (t *simThread) stamp() {
	ticket := t.ticket()
	t.call(calls.Call{Kind: calls.Stamp, Object: ticket}, 0)
	t.call(calls.Call{Kind: calls.Stamped, Object: ticket, At: t.ends[t.stream]}, 0)
}

// block waits until a time, and returns when it woke.
func (t *simThread) block(c calls.Call, until time.Duration) time.Duration {
	c.Kind = calls.Block
	if until <= t.now {
		c.Flags |= calls.Immediate
		t.call(c, us)
	} else {
		if until-t.now > 20*ms {
			t.tellUnfinished(c)
		}
		t.call(c, until-t.now+time.Duration(t.IntN(60))*us)
	}
	return t.now
}

func (t *simThread) tellUnfinished(c calls.Call) {
	c.Flags |= calls.Unfinished
	t.call(c, 20*ms)
	t.now -= 20*ms + us
}

func (t *simThread) sleepUntil(at time.Duration) time.Duration {
	return t.block(calls.Call{On: record.BlockedSleep, API: "clock_nanosleep", Site: 1, At: at}, at)
}

// pace sleeps only if the time has not come, as C++'s sleep_until does.
func (t *simThread) pace(at time.Duration) time.Duration {
	if at <= t.now {
		return t.now
	}
	return t.sleepUntil(at)
}

// take waits on a queue, which makes no call if something is in it. Python's locks look the same, but for the waker.
func (t *simThread) take(waker int, at time.Duration) time.Duration {
	if at <= t.now {
		return t.now
	}
	wait := calls.Call{On: record.BlockedSignal, API: "sem_wait", Site: 2, Object: t.queue, Waker: waker, Origin: waker}
	return t.block(wait, at)
}

func (t *simThread) read(descriptor uint64, flags calls.Flags, at time.Duration) time.Duration {
	return t.block(calls.Call{On: record.BlockedRead, API: "recv", Site: 3, Object: descriptor, Flags: flags}, at)
}

func (t *simThread) nvtx(kind calls.Kind, name string, id uint64) {
	t.call(calls.Call{Kind: kind, Name: name, Object: id}, 0)
}

type result struct {
	*cut.Cutter
	frames, startUp []cut.Frame
	end             time.Duration
}

// watch passes the robots' calls to a cutter as the stand-in does: every 25 ms, and thread by thread.
func watch(o cut.Options, robots ...*robot) *result { return watchRound(o, 0, robots...) }

// watchRound counts lateness only from a time on, as in a round of a sweep.
func watchRound(o cut.Options, from time.Duration, robots ...*robot) *result {
	r := new(result)
	r.Cutter = cut.New(o, func(f *cut.Frame) {
		kept := *f
		kept.Calls = slices.Clone(f.Calls)
		if f.StartUp {
			r.startUp = append(r.startUp, kept)
		} else {
			r.frames = append(r.frames, kept)
		}
	})
	r.CountLatenessFrom(from)
	var all []calls.Call
	for _, each := range robots {
		all = append(all, each.calls...)
	}
	const drainEvery = 25 * ms
	slices.SortStableFunc(all, func(a, b calls.Call) int {
		isExit := func(c calls.Call) calls.Kind { return c.Kind / calls.ProcessExit }
		return cmp.Or(
			cmp.Compare(a.End/drainEvery, b.End/drainEvery),
			cmp.Compare(isExit(a), isExit(b)),
			b.Thread.TID-a.Thread.TID,
		)
	})
	horizon := all[0].End / drainEvery * drainEvery
	for i := range all {
		for all[i].End >= horizon+drainEvery {
			horizon += drainEvery
			r.Advance(horizon - 1)
		}
		r.Add(&all[i])
		r.end = max(r.end, all[i].End)
	}
	r.Close(r.end)
	return r
}

// differs holds the frames of the busiest pipeline against the program's own account. The first few may be start-up.
func (r *result) differs(own []span) string {
	if len(r.frames) == 0 {
		return "there are no frames"
	}
	counts := map[*cut.Pipeline]int{}
	busiest := r.frames[0].Pipeline
	for _, f := range r.frames {
		counts[f.Pipeline]++
		if counts[f.Pipeline] > counts[busiest] {
			busiest = f.Pipeline
		}
	}
	if n := counts[busiest]; n < len(own)-3 || n > len(own)+1 {
		return fmt.Sprintf("%d frames, want %d (%s)", n, len(own), busiest.How)
	}
	var wrong []string
	for _, f := range r.frames {
		if f.Pipeline != busiest {
			continue
		}
		want := slices.MinFunc(
			own,
			func(a, b span) int { return cmp.Compare((a.start - f.Start).Abs(), (b.start - f.Start).Abs()) },
		)
		if (f.Length() - (want.end - want.start)).Abs() > 200*us {
			wrong = append(wrong, fmt.Sprintf("at %v: %v, want %v", f.Start-epoch, f.Length(), want.end-want.start))
		}
	}
	// The last frame never goes back to its input, so what it does after its result is not seen.
	if len(wrong) > 1 {
		return fmt.Sprintf("%d frames are wrong (%s): %v", len(wrong), busiest.How, wrong[:2])
	}
	return ""
}

func (r *result) lateAndMissing() (late, missing int64) { return r.laterThan(0) }

func (r *result) laterThan(jitter time.Duration) (late, missing int64) {
	for _, f := range r.frames {
		missing += f.Missing
		if f.Late > jitter {
			late++
		}
	}
	return late, missing
}

func rule(text string) cut.Rule {
	r, err := cut.ParseRule(text)
	if err != nil {
		panic(err)
	}
	return r
}
