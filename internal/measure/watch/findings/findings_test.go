package findings_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/measure/watch/findings"
)

const us = time.Microsecond

// call makes a call for frameOf, which reads End as its length, and Start as the host's time before it.
func call(api string, kind calls.Kind, flags calls.Flags, length time.Duration) calls.Call {
	return calls.Call{API: api, Kind: kind, Flags: flags, Start: 2 * us, End: length, CPU: -1, Device: -1}
}

var (
	upload   = call("cuMemcpyHtoDAsync", calls.Copy, calls.Async|calls.ToDevice, 5*us)
	download = call("cuMemcpyDtoHAsync", calls.Copy, calls.Async|calls.ToHost, 5*us)
	launch   = calls.Call{API: "cuLaunchKernel", Name: "net::detect", Start: 10 * us, End: 5 * us}
	graph    = call("cuGraphLaunch", calls.GraphLaunch, 0, 10*us)
	wait     = call("cuStreamSynchronize", calls.SyncStream, 0, 2000*us)
	short    = call("cuStreamSynchronize", calls.SyncStream, 0, 20*us)
	malloc   = call("cuMemAlloc", calls.Alloc, 0, 80*us)
	mark     = call("cuEventRecord", calls.RecordEvent, 0, us)
	sound    = frameOf(upload, launch, download, wait)
)

func withCPU(c calls.Call, cpu time.Duration) calls.Call {
	c.CPU = cpu
	return c
}

func frameOf(list ...calls.Call) cut.Frame {
	f := cut.Frame{Device: -1, SyncCost: -1, WaitCPU: -1}
	for _, c := range list {
		c.Start += f.End
		c.End += c.Start
		f.Calls = append(f.Calls, c)
		f.End = c.End
	}
	return f
}

// timed returns a frame of about 2 ms, whose wait returned so long after the GPU had ended.
func timed(syncCost, waitCPU time.Duration) cut.Frame {
	f := frameOf(launch, wait)
	f.SyncCost = syncCost
	f.WaitCPU = waitCPU
	f.WaitTook = wait.End
	return f
}

func launches(n int, then ...calls.Call) cut.Frame {
	return frameOf(append(slices.Repeat([]calls.Call{launch}, n), then...)...)
}

func run(frames int, frame func(i int) cut.Frame) []findings.Finding { return runOn(0, frames, frame) }

func runOn(cuda, frames int, frame func(i int) cut.Frame) []findings.Finding {
	var counters findings.Counters
	for i := range frames {
		f := frame(i)
		f.Index = int64(i)
		counters.Add(&f)
	}
	return counters.Findings(cuda)
}

func TestFaultsAndTheirRepairedTwins(t *testing.T) {
	pageableUpload := call("cuMemcpyHtoDAsync", calls.Copy, calls.Async|calls.ToDevice|calls.Pageable, 300*us)
	mallocAsync := call("cuMemAllocAsync", calls.Alloc, calls.Async, us)
	freeAsync := call("cuMemFreeAsync", calls.Free, calls.Async, us)
	for _, c := range []struct {
		id, call, kernel string
		cost             time.Duration
		faulty, repaired cut.Frame
	}{
		{"pageable-copy", "cuMemcpyHtoDAsync", "", 300 * us,
			frameOf(pageableUpload, launch, wait), sound},
		{"blocking-copy", "cuMemcpyDtoH", "net::detect", 900 * us,
			frameOf(launch, call("cuMemcpyDtoH", calls.Copy, calls.ToHost|calls.Pageable, 900*us)), sound},
		{"blocking-copy", "cuMemcpyHtoD", "", 9 * us,
			frameOf(call("cuMemcpyHtoD", calls.Copy, calls.ToDevice, 9*us), launch, wait), sound},
		{"device-sync", "cuCtxSynchronize", "net::detect", 700 * us,
			frameOf(launch, call("cuCtxSynchronize", calls.SyncDevice, 0, 700*us)), sound},
		{"allocation", "cuMemFree", "net::detect", 200 * us,
			frameOf(malloc, launch, wait, call("cuMemFree", calls.Free, 0, 120*us)),
			frameOf(mallocAsync, launch, wait, freeAsync)},
		{"launch-bound", "cuLaunchKernel", "net::detect", (40*5 + 39*10) * us,
			launches(40, short), frameOf(graph, short)},
		{"launch-bound", "cuLaunchKernel", "net::detect", (20*5 + 19*13) * us,
			frameOf(append(slices.Repeat([]calls.Call{launch, mark}, 20), short)...), frameOf(graph, short)},
		{"sync-cost", "cuStreamSynchronize", "net::detect", 105 * us, timed(105*us, 30*us), timed(2*us, 30*us)},
		{"spinning", "cuStreamSynchronize", "net::detect", 1990 * us,
			frameOf(launch, withCPU(wait, 1990*us)), frameOf(launch, withCPU(wait, 30*us))},
	} {
		got := run(10, func(int) cut.Frame { return c.faulty })
		if len(got) != 1 || got[0].ID != c.id || got[0].Call != c.call || got[0].Kernel != c.kernel ||
			got[0].Cost != c.cost || got[0].Share != 1 {
			t.Errorf("%s: got %+v", c.id, got)
		}
		if got := run(100, func(int) cut.Frame { return c.repaired }); got != nil {
			t.Errorf("%s, repaired: got %+v", c.id, got)
		}
		onlyAtFirst := func(i int) cut.Frame {
			if i < 30 {
				return c.faulty
			}
			return c.repaired
		}
		if got := run(100, onlyAtFirst); got != nil {
			t.Errorf("%s, in the first frames: got %+v", c.id, got)
		}
	}
}

func TestLookalikesAreSilent(t *testing.T) {
	failedMalloc := call("cuMemAlloc", calls.Alloc, calls.Refused, us)
	damaged := frameOf(malloc, launch, wait)
	damaged.Damaged = true
	busy := launches(40, short)
	busy.Device = busy.End
	startUp := frameOf(malloc, launch, wait)
	startUp.StartUp = true
	long := timed(105*us, 30*us)
	long.End = 6 * time.Millisecond
	for name, f := range map[string]cut.Frame{
		"many launches that keep the GPU busy": launches(40, wait),
		"the same, by device time":             busy,
		"a memset":                             frameOf(call("cuMemsetD8", calls.Memset, 0, 9*us), launch, wait),
		"a copy within the GPU":                frameOf(call("cuMemcpyDtoD", calls.Copy, 0, 9*us), launch, wait),
		"a start-up":                           startUp,
		"a sync cost under 50 us":              timed(49*us, 30*us),
		"a sync cost under 2%":                 long,
		"launches with no wait":                launches(40),
		"few launches":                         launches(4, short),
		"a short spin":                         frameOf(launch, withCPU(short, 20*us)),
		"a failed allocation":                  frameOf(failedMalloc, launch, wait),
		"a damaged frame":                      damaged,
	} {
		if got := run(100, func(int) cut.Frame { return f }); got != nil {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestRareFaultHasItsShareAndItsOwnCost(t *testing.T) {
	got := run(1003, func(i int) cut.Frame {
		if i%100 == 0 {
			return frameOf(malloc, malloc, launch, wait)
		}
		return sound
	})
	if len(got) != 1 || got[0].Share != 0.01 || got[0].Cost != 160*us || got[0].Calls != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestAdviceNamesOnlyCallsThatTheBoardHas(t *testing.T) {
	pageable := call("cuMemcpyHtoDAsync", calls.Copy, calls.Async|calls.ToDevice|calls.Pageable, us)
	f := launches(40, pageable, call("cuMemAlloc", calls.Alloc, 0, us), short)
	all := []string{"cudaMallocHost", "cudaGraphLaunch", "cudaHostRegister", "torch.cuda.graph", "cudaMallocAsync"}
	for cuda, count := range map[int]int{0: 1, 6050: 1, 9020: 1, 10020: 2, 11010: 4, 11040: 5, 13000: 5} {
		var advice string
		for _, found := range runOn(cuda, 10, func(int) cut.Frame { return f }) {
			advice += found.Change
		}
		named := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !strings.Contains(advice, name) })
		if !slices.Equal(named, all[:count]) {
			t.Errorf("for CUDA %d, the advice names %v", cuda, named)
		}
	}
}

func TestSyncCostSaysHowTheThreadWaited(t *testing.T) {
	for waitCPU, want := range map[time.Duration]string{
		30 * us:   "because this thread blocks",
		1990 * us: "though this thread spins",
		-1:        "the GPU has ended",
	} {
		got := run(1003, func(i int) cut.Frame {
			if i%10 != 0 {
				return sound // It was not timed.
			}
			f := timed(105*us, waitCPU)
			f.Omitted = 1
			return f
		})
		if len(got) != 1 || !strings.HasSuffix(got[0].Title, want) || got[0].Share != 1 || got[0].Cost != 105*us {
			t.Errorf("with %v of CPU: %+v", waitCPU, got)
		}
	}
	rarely := run(100, func(i int) cut.Frame {
		if i%3 == 0 {
			return timed(105*us, 30*us)
		}
		return timed(2*us, 30*us)
	})
	if rarely != nil {
		t.Errorf("in a third of the timed frames: %+v", rarely)
	}
}

func TestExamples(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		var examples findings.Examples
		var lengths []time.Duration
		f := launches(600)
		for i := range 1000 {
			f.End = time.Duration(1e6 + random.ExpFloat64()*1e6)
			f.Damaged = i%50 == 7
			f.Calls[0].Bytes = int64(f.End)
			examples.Add(&f)
			if !f.Damaged {
				lengths = append(lengths, f.End)
			}
		}
		slices.Sort(lengths)
		slices.Reverse(lengths)
		worst := examples.Worst()
		for i, want := range lengths[:5] {
			w := worst[i]
			if w.End != want || w.Calls[0].Bytes != int64(want) || len(w.Calls) != 512 || w.Omitted != 88 {
				t.Errorf("seed %d: worst %d is %v with %d calls, want %v", seed, i, w.End, len(w.Calls), want)
			}
		}
		typical, _ := examples.Typical()
		if median := lengths[len(lengths)/2]; (typical.End - median).Abs() > median/20 {
			t.Errorf("seed %d: typical is %v, the median %v", seed, typical.End, median)
		}
	}
}

func TestAddDoesNotAllocate(t *testing.T) {
	var counters findings.Counters
	var examples findings.Examples
	f := launches(40, malloc, short)
	if n := testing.AllocsPerRun(1000, func() {
		f.Index++
		counters.Add(&f)
		examples.Add(&f)
	}); n != 0 {
		t.Errorf("%v allocations a frame", n)
	}
}
