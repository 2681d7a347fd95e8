package cut_test

import (
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
)

var allRules = []string{"auto", "sync:2", "nvtx:frame", "kernel:k0001"}

// FuzzCutter repeats a list of calls, of four bytes each, so that patterns arise.
func FuzzCutter(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		data := make([]byte, 4*(1+random.IntN(24)))
		for i := range data {
			data[i] = byte(random.Uint32())
		}
		f.Add(data, uint8(random.Uint32()))
	}
	f.Fuzz(func(t *testing.T, data []byte, mode uint8) {
		r := &result{}
		r.Cutter = cut.New(
			cut.Options{Rule: rule(allRules[mode%4]), Period: time.Duration(mode/4%4) * ms},
			func(f *cut.Frame) {
				r.frames = append(r.frames, *f)
			},
		)
		threads, now := make([]calls.Thread, 2), time.Hour
		for round := range 60 {
			for i := 0; i+4 <= min(len(data), 400); i += 4 {
				b := data[i:]
				if int(b[3]) == round {
					continue
				}
				now += time.Duration(b[1]%8) * time.Duration(b[1]) * us
				c := calls.Call{
					Thread:    &threads[b[0]/224],
					Kind:      calls.Kind(b[0] % 13),
					Flags:     calls.Flags(b[2] & b[1]),
					Object:    uint64(b[2] % 3),
					Name:      []string{"frame", kernelNames[1]}[b[2]/128],
					Start:     now,
					End:       now + 9*us,
					CPUBefore: time.Duration(int8(b[3])) * us,
				}
				now = c.End
				switch int(b[2]) - round {
				case 0:
					c.End <<= b[3] % 64
				case 1:
					c.Dropped = int64(int8(b[3]))
				case 2:
					c.Kind = calls.Kind(b[3] % 16)
				case 3:
					now += time.Duration(int8(b[3])) * time.Second
				}
				r.Add(&c)
			}
			r.Tick(now)
		}
		r.Close(now)
		if problem := r.inconsistent(); problem != "" {
			t.Error(problem)
		}
	})
}

func TestMemoryIsBounded(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for _, text := range allRules {
		before := heap()
		c := cut.New(cut.Options{Rule: rule(text), Period: ms}, func(*cut.Frame) {})
		threads := make([]calls.Thread, 5000)
		for i := range 300_000 { // no waits, ranges that never end, and threads that never exit
			call := calls.Call{
				Thread: &threads[max(i-250_000, 0)/10],
				Start:  time.Duration(i) * ms,
				Object: uint64(i),
				Name:   kernelNames[i%2000],
			}
			if call.End = call.Start; i%7 == 0 {
				call.Kind, call.Name = calls.RangeBegin+calls.Kind(i%2), "frame"
			}
			if c.Add(&call); i%125_000 == 49_999 || i == 249_999 {
				if grown := heap() - before; grown > 8<<20 {
					t.Errorf("%s: %d bytes after %d calls", text, grown, i)
				}
			}
		}
		runtime.KeepAlive(c)
	}
}

func TestAThreadForEachFrameMakesOnePipeline(t *testing.T) {
	p := newProgram(1)
	p.loop(1000, 5*ms, func(p *program, i int) {
		p.thread = &calls.Thread{Process: &calls.Process{PID: 7, Name: "robot"}, TID: 8 + i, Name: "job"}
		p.nvtx(calls.RangeBegin, "frame", 0)
		tensorRT(p, i)
		p.nvtx(calls.RangeEnd, "", 0)
		p.call(calls.Exit, 0, 0)
	})
	r := watch(cut.Options{Rule: rule("nvtx:frame")}, p)
	if problem := r.differs(p); problem != "" || len(r.Pipelines()) != 1 {
		t.Errorf("%d pipelines; %s", len(r.Pipelines()), problem)
	}
}

// endless returns a function that adds the next call of a program that goes round for ever.
func endless(period time.Duration, body func(*program, int)) func() {
	p := newProgram(1)
	p.loop(1000, period, body)
	c, i, lap := cut.New(cut.Options{Period: period}, func(*cut.Frame) {}), 0, max(p.now-time.Hour-period, 1000*period)
	return func() {
		call := &p.calls[i]
		c.Add(call)
		call.Start, call.End, i = call.Start+lap, call.End+lap, (i+1)%len(p.calls)
	}
}

func TestSteadyStateDoesNotAllocate(t *testing.T) {
	next := endless(10*ms, pyTorch)
	if n := testing.AllocsPerRun(4, func() {
		for range 50_000 {
			next()
		}
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkAdd(b *testing.B) {
	for name, next := range map[string]func(){
		"PyTorch":   endless(10*ms, pyTorch),
		"two calls": endless(0, bodies["graph"]),
		"no pattern": endless(0, func(p *program, _ int) {
			p.launch(p.IntN(400), p.IntN(400), p.IntN(400))
			p.sync(50 * us)
		}),
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				next()
			}
		})
	}
}
