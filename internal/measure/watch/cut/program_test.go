package cut_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
)

const (
	us = time.Microsecond
	ms = time.Millisecond
)

// program writes the calls of one thread, and times its own frames as a real one would.
type program struct {
	*rand.Rand
	thread    *calls.Thread
	calls     []calls.Call
	frames    []interval
	now, last time.Duration
	cpu       time.Duration // since the last call
	preempted int           // before one call in so many
	displaced bool          // since the last call, and the stand-in can tell
}

type interval struct{ start, end time.Duration }

func newProgram(seed uint64) *program {
	return &program{
		Rand:   rand.New(rand.NewPCG(seed, 1)),
		thread: &calls.Thread{Process: &calls.Process{PID: 7, Name: "robot"}, TID: 7},
		now:    time.Hour,
	}
}

func (p *program) about(d time.Duration) time.Duration {
	return time.Duration(float64(d) * (0.9 + 0.2*p.Float64()))
}

func (p *program) work(d time.Duration)       { p.now, p.cpu = p.now+d, p.cpu+d }
func (p *program) sleepUntil(t time.Duration) { p.now = max(p.now, t) }

func (p *program) displace(d time.Duration) { p.now, p.displaced = p.now+d, true }

func (p *program) add(c calls.Call, length time.Duration) {
	p.work(p.about(2 * us))
	if p.preempted > 0 && p.IntN(p.preempted) == 0 {
		p.now += time.Duration(100+p.IntN(3000)) * us
	}
	c.Thread, c.Start, c.End, c.CPU, c.CPUBefore, c.Device = p.thread, p.now, p.now+p.about(length), -1, -1, -1
	if p.now-p.last >= 100*us {
		c.CPUBefore = p.cpu
	}
	c.Preempted, p.displaced = p.displaced, false
	p.calls, p.now, p.last, p.cpu = append(p.calls, c), c.End, c.End, 0
}

func (p *program) call(kind calls.Kind, flags calls.Flags, length time.Duration) {
	p.add(calls.Call{Kind: kind, Flags: flags}, length)
}

var kernelNames = func() (names [2000]string) {
	for i := range names {
		names[i] = fmt.Sprintf("net::k%04d", i)
	}
	return names
}()

func (p *program) launch(kernels ...int) {
	for _, k := range kernels {
		p.add(calls.Call{Kind: calls.Launch, Object: uint64(k + 1), Name: kernelNames[k]}, 4*us)
	}
}

// layers launches n kernels of a network, which has ten different ones.
func (p *program) layers(first, n int) {
	for i := range n {
		p.launch(first + i%10)
	}
}

func (p *program) upload(bytes int) {
	p.add(calls.Call{Kind: calls.Copy, Flags: calls.Async | calls.ToDevice, Bytes: int64(bytes)}, 8*us)
}
func (p *program) download()            { p.call(calls.Copy, calls.Async|calls.ToHost, 6*us) }
func (p *program) sync(d time.Duration) { p.call(calls.SyncStream, 0, d) }
func (p *program) item()                { p.download(); p.sync(10 * us) }

func (p *program) nvtx(kind calls.Kind, name string, id uint64) {
	p.add(calls.Call{Kind: kind, Name: name, Object: id}, 0)
}

func (p *program) frame(body func()) {
	start := p.now
	body()
	p.frames = append(p.frames, interval{start, p.now})
}

// loop runs frames back to back, or at a period.
func (p *program) loop(n int, period time.Duration, body func(p *program, i int)) {
	first := p.now + period
	for i := range n {
		if period > 0 {
			p.sleepUntil(first + time.Duration(i)*period + p.about(100*us))
		}
		p.frame(func() { body(p, i) })
	}
}

// loadWeights is a start-up: hundreds of uploads, perhaps converted, and trials of kernels.
func (p *program) loadWeights() {
	convert := p.IntN(2) == 0
	for range 200 + p.IntN(500) {
		if p.IntN(8) == 0 {
			p.call(calls.Alloc, 0, 200*us)
		}
		p.work(time.Duration(p.IntN(300)) * us)
		if p.IntN(20) == 0 {
			p.now += time.Duration(p.IntN(30)) * ms
		}
		p.upload(64 << p.IntN(12))
		p.sync(30 * us)
		if convert {
			p.launch(900)
		}
	}
	for i := range p.IntN(2) * 60 {
		p.launch(901, 1000+i)
		p.call(calls.SyncEvent, 0, 300*us)
	}
	p.call(calls.Alloc, 0, 200*us)
	p.work(200 * ms)
}

func (p *program) shutDown() {
	p.work(3 * ms)
	p.call(calls.Copy, calls.ToHost, 50*us)
	p.call(calls.Free, 0, 9*ms)
}

type result struct {
	*cut.Cutter
	frames []cut.Frame
}

// watch delivers the calls as the reader does: each thread's in turn, every 20 ms.
func watch(o cut.Options, programs ...*program) *result {
	r := &result{}
	r.Cutter = cut.New(o, func(f *cut.Frame) {
		r.frames = append(r.frames, *f)
		r.frames[len(r.frames)-1].Calls = nil
		r.frames[len(r.frames)-1].Omitted += int64(len(f.Calls))
	})
	next, now := make([]int, len(programs)), time.Hour
	for busy := true; busy; now += 20 * ms {
		busy = false
		for i, p := range programs {
			for ; next[i] < len(p.calls) && p.calls[next[i]].End <= now; next[i]++ {
				r.Add(&p.calls[next[i]])
			}
			busy = busy || next[i] < len(p.calls)
		}
		r.Tick(now)
	}
	r.Close(now)
	return r
}

func median[T any](list []T, length func(T) time.Duration) time.Duration {
	sorted := slices.SortedFunc(slices.Values(list), func(a, b T) int { return cmp.Compare(length(a), length(b)) })
	return length(sorted[len(sorted)/2])
}

// differs says how the frames depart from the program's own: by over 1% in number or 5% at the median.
func (r *result) differs(p *program) string {
	if off := len(r.frames) - len(p.frames); len(r.frames) == 0 || max(off, -off) > len(p.frames)/100 {
		return fmt.Sprintf("%d frames, want %d (%s)", len(r.frames), len(p.frames), r.how())
	}
	got := median(r.frames, func(f cut.Frame) time.Duration { return f.Length() })
	want := median(p.frames, func(f interval) time.Duration { return f.end - f.start })
	if (got - want).Abs() > want/20 {
		return fmt.Sprintf("median %v, want %v (%s)", got, want, r.how())
	}
	longest := slices.MaxFunc(p.frames, func(a, b interval) int { return cmp.Compare(a.end-a.start, b.end-b.start) })
	for _, f := range r.frames {
		if f.Length() > (longest.end-longest.start)*3/2 && !f.Damaged {
			return fmt.Sprintf(
				"frame %d took %v, and none over %v (%s)",
				f.Index,
				f.Length(),
				longest.end-longest.start,
				r.how(),
			)
		}
	}
	return r.inconsistent()
}

func (r *result) inconsistent() string {
	for _, f := range r.frames {
		if f.Host+f.Launch+f.Copy+f.Alloc+f.Wait != f.Length() || min(f.Host, f.Launch, f.Copy, f.Alloc, f.Wait) < 0 ||
			f.Missing < 0 {
			return fmt.Sprintf("frame does not add up: %+v", f)
		}
	}
	return ""
}

func (r *result) how() string {
	if list := r.Pipelines(); len(list) > 0 {
		return list[0].How
	}
	return fmt.Sprint(r.Leftovers())
}
