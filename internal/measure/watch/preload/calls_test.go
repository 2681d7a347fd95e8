package preload

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/preload/preloadtest"
	runfile "jetlag/internal/record"
	"jetlag/internal/sys/stats"
)

// The structures are written out as words, in the order of cuda.h.
func TestSizesAndDirections(t *testing.T) {
	const ends = "1 device 0 0 0 1 pinned 0 0 0" // of one copy in a batch
	plainWatch(t).expectScript(preloadtest.ProcAddress2, `
		cuMemcpyHtoDAsync_v2 device pageable 100 5        => copy 100 async to-device pageable
		cuMemcpyHtoDAsync_v2_ptsz device pinned 100       => copy 100 async to-device
		cuMemcpyDtoH_v2 pageable device 5000000000        => copy 5000000000 to-host pageable
		cuMemcpyDtoH pinned device 0xffffffff00000010     => copy 16 to-host
		cuMemcpyDtoH_v2 unknown device 7                  => copy 7 to-host
		cuMemcpyDtoH_v2 pageable device 0                 => copy to-host
		cuMemcpyDtoD_v2 device device 9                   => copy 9
		cuMemcpyHtoA_v2 1 2 pageable 30                   => copy 30 to-device pageable
		cuMemcpyAtoHAsync_v2 pageable 1 2 30              => copy 30 async to-host pageable
		cuMemcpyAtoA_v2 1 2 3 4 50                        => copy 50
		cuMemcpyPeerAsync device 1 device 2 60            => copy 60 async
		cuMemcpy device pageable 8                        => copy 8 to-device pageable
		cuMemcpyAsync pinned device 8                     => copy 8 async to-host
		cuMemcpyAsync device device 8                     => copy 8 async
		cuMemcpyAsync unknown device 8                    => copy 8 async
		cuMemcpy2D_v2 0 result=1                          => copy failed
		cuMemcpy2D_v2 12345 result=1                      => copy failed
		cuMemcpy2DAsync_v2 [ 0 0 2 0 device 0 0  0 0 1 pageable 0 0 0  64 3 ] => copy 192 async to-host pageable
		cuMemcpy2D_v2 [ 0 0 4 0 pinned 0 0  0 0 4 0 device 0 0  64 3 ]        => copy 192 to-device
		cuMemcpy3D_v2 [ 0 0 0 0 1 pageable 0 0 0 0 0  0 0 0 0 3 0 0 1 0 0 0  5 6 7 ] => copy 210 to-device pageable
		cuMemcpyBatchAsync_v2 [ device device ] [ pinned pinned ] [ 10 20 ] 2        => copy 30 async to-device
		cuMemcpy3DBatchAsync 2 [ `+ends+` 2 3 4 0  `+ends+` 1 1 6 0 ]      => copy 30 async to-host
		cuMemcpy3DWithAttributesAsync [ `+ends+` 2 3 4 0 ]                 => copy 24 async to-host
		cuMemcpyWithAttributesAsync device pinned 8       => copy 8 async to-device
		cuMemPrefetchAsync_v2 device 70                   => copy 70 async
		cuMemPrefetchBatchAsync [ device device ] [ 5 6 ] 2 => copy 11 async
		cuMemsetD8_v2 device 0 10                         => memset 10
		cuMemsetD32Async device 0 10                      => memset 40 async
		cuMemsetD2D16_v2 device 512 0 10 3                => memset 60
		cuMemAlloc_v2 &p 4096                             => alloc 4096
		cuMemAllocPitch_v2 &p &q 100 5 4                  => alloc 500
		cuMemAllocFromPoolAsync &p 64 1 5                 => alloc 64 async
		cuMemHostAlloc &p 64                              => alloc 64 pinned
		cuMemHostRegister_v2 pageable 64                  => alloc 64 pinned
		cuMemcpy device pageable 8                        => copy 8 to-device
		cuMemHostUnregister pageable                      => free pinned
		cuMemcpy device pageable 8                        => copy 8 to-device pageable
		cuMemFreeAsync device 5                           => free async`)
}

func TestKernelNames(t *testing.T) {
	long := strings.Repeat("x", 175)
	plainWatch(t).expectScript(preloadtest.Dlsym, `
		cuLaunchKernel kernel:_Z4blurPfi                          => launch blur
		cuLaunchKernel 'asked                                     => launch asked
		cuLaunchKernel kernel:`+long+`yyy                         => launch `+long+`
		cuLaunchKernel 77                                         => launch
		cuLibraryGetKernel &k 500 'first; cuKernelGetFunction &f $k
		cuLaunchKernelEx [ 0 ] $f                                 => launch first
		cuLaunchCooperativeKernel $k                              => launch first
		cuLaunchCooperativeKernelMultiDevice [ $k ] 1             => launch first
		cuModuleGetFunction &f 500 'same_handle
		cuLaunchKernel $f                                         => launch same_handle`)
}

func TestMoreNamesThanSlots(t *testing.T) {
	var script string
	var want []string
	for i := range 3000 {
		script += fmt.Sprintf("cuLaunchKernel 'k%d;", i)
		want = append(want, fmt.Sprint("launch k", i))
	}
	w := plainWatch(t)
	w.run(preloadtest.Dlsym, "repeat 2 { "+script+" }")
	w.expect(append(append(want, want...), "exit")...)
}

func TestTheDriverIsAskedOnlyOnce(t *testing.T) {
	printed := plainWatch(t).run(preloadtest.Dlsym, `
		cuLaunchKernel kernel:blur 1 1 1 1 1 1 0 5 times=100; cuStreamSynchronize; extras
		cuLaunchKernel 'asked times=100; extras; cuMemcpyHtoD_v2 device pinned 8 times=100; extras`)
	equal(t, printed, "0\n1\n2\n")
}

func TestCapture(t *testing.T) {
	const on = "kernel:k 1 1 1 1 1 1 0"
	w := newWatch(t, Options{DeviceTime: true}, preloadtest.Options{})
	w.SampleDevice(true)
	w.expectScript(preloadtest.ProcAddress, `
		cuStreamBeginCapture_v2 5 result=1
		cuLaunchKernel `+on+` 5 gpu=3 on=5       => launch k gpu=3µs
		cuStreamSynchronize 5                    => sync-stream
		cuLaunchKernel `+on+` 5                  => launch k
		cuStreamBeginCapture_v2 5
		cuLaunchKernel `+on+` 5                  => launch k captured
		cuLaunchKernel `+on+` 6                  => launch k
		cuStreamWaitEvent 6 1                    => wait-event captured
		cuEventRecord 1 6                        => record captured
		cuLaunchHostFunc 6 function 1            => host-func captured
		cuLaunchKernelEx [ 0 0 0 0 6 ] kernel:k  => launch k captured
		cuMemcpyAsync device device 8 6          => copy 8 async captured
		cuMemAllocAsync &p 8 5                   => alloc 8 async captured
		cuStreamEndCapture 5 result=908
		cuMemsetD8Async device 0 8 5             => memset 8 async captured
		cuStreamEndCapture 5
		cuStreamBeginCapture_v2_ptsz 0
		cuLaunchKernel_ptsz `+on+` 0             => launch k captured
		cuLaunchKernel `+on+` 0                  => launch k
		cuStreamEndCapture_ptsz 0
		cuGraphLaunch 1 5 gpu=40 on=5            => graph gpu=40µs
		cuStreamSynchronize 5                    => sync-stream`)
}

func TestDeviceTime(t *testing.T) {
	w := newWatch(t, Options{DeviceTime: true}, preloadtest.Options{})
	p := start(t, w.command(preloadtest.Dlsym, `repeat 3 {
		cuMemcpyHtoDAsync_v2 device pinned 8 5 gpu=11 on=5; cuLaunchKernel_ptsz kernel:k gpu=250 on=2
		cuMemsetD8_v2 device 0 8 gpu=2; cuLaunchKernel result=1; cuCtxSynchronize; pause }`))
	plain := []string{"copy 8 async to-device", "launch k", "memset 8", "launch failed", "sync-device"}
	timed := []string{
		"copy 8 async to-device gpu=11µs", "launch k gpu=250µs", "memset 8 gpu=2µs", "launch failed", "sync-device",
	}
	for i, want := range [][]string{plain, timed, plain} {
		if i > 0 {
			w.SampleDevice(i == 1)
			p.next()
		}
		w.drain()
		w.expect(want...)
	}
	p.finish()
}

func TestDeviceTimeNeedsItsOption(t *testing.T) {
	w := plainWatch(t)
	w.SampleDevice(true)
	equal(t, w.run(preloadtest.Dlsym, "cuLaunchKernel kernel:k; cuCtxSynchronize; extras"), "0\n")
}

// The fake aborts if an event leaks, or is used after its context or during a capture.
func TestDeviceTimeIsSafe(t *testing.T) {
	w := newWatch(t, Options{DeviceTime: true}, preloadtest.Options{})
	w.SampleDevice(true)
	w.expectScript(preloadtest.Dlsym, `
		cuLaunchKernel kernel:lost gpu=5  => launch lost
		cuDevicePrimaryCtxReset_v2
		cuLaunchKernel kernel:kept gpu=6  => launch kept gpu=6µs
		cuCtxSynchronize                  => sync-device
		cuLaunchKernel kernel:last gpu=7  => launch last`)
	for _, script := range []string{
		"repeat 2000 { cuLaunchKernel; cuDevicePrimaryCtxRelease_v2 }",
		"cuLaunchKernel times=9000; cuCtxSynchronize",
		`repeat 3 { thread { repeat 2000 { cuLaunchKernel; cuStreamSynchronize } } }
			repeat 500 { cuStreamBeginCapture_v2 5; spin 5; cuStreamEndCapture 5; spin 5; cuCtxDestroy_v2 }`,
	} {
		w.run(preloadtest.Dlsym, script)
	}
	equal(t, w.Dropped(), 0)
}

func TestPollsInARowAreOneCall(t *testing.T) {
	w := plainWatch(t)
	w.run(preloadtest.Dlsym, `cuEventQuery result=600 times=50000 spin=1; cuEventQuery
		cuStreamQuery; cuStreamQuery result=600; cuCtxSynchronize`)
	// A busy machine may cut the run into several.
	cuts := len(w.calls) - 5
	var waited time.Duration
	for i, c := range w.calls[:cuts+1] {
		waited += c.End - c.Start
		equal(t, c.Has(calls.NotReady), i < cuts)
	}
	if cuts > 1000 || waited < 50*time.Millisecond {
		t.Errorf("%d calls waited %v", cuts+1, waited)
	}
	w.calls = w.calls[cuts:]
	w.expect("query", "query", "query not-ready", "sync-device", "exit")
}

func isSleep(c calls.Call) bool { return c.On == runfile.BlockedSleep }

func TestTimes(t *testing.T) {
	w := plainWatch(t)
	lines := strings.Fields(w.run(preloadtest.Dlsym, `cuCtxSynchronize; clock; cuStreamSynchronize sleep=50000; clock
		sleep 50000; cuStreamSynchronize spin=5000; spin 5000; nvtxMarkA 'm`))
	before, _ := strconv.ParseInt(lines[0], 10, 64)
	after, _ := strconv.ParseInt(lines[1], 10, 64)
	blocked := w.calls[1]
	slept := w.ofKind(calls.Block)[slices.IndexFunc(w.ofKind(calls.Block), isSleep)]
	spun := w.calls[2]
	mark := w.calls[3]
	if int64(blocked.Start) < before || int64(blocked.End) > after || blocked.End-blocked.Start < 50*time.Millisecond {
		t.Errorf("%+v is not within %d and %d", blocked, before, after)
	}
	// Time asleep is never CPU time. How much of a spin is depends on the machine's load.
	for name, cpu := range map[string]time.Duration{"a blocking wait": blocked.CPU, "a sleep": slept.CPU} {
		if cpu < 0 || cpu > 25*time.Millisecond {
			t.Errorf("%s took %v of CPU time", name, cpu)
		}
	}
	if spun.CPU < 0 || mark.CPUBefore < 0 || spun.CPU+mark.CPUBefore == 0 || w.calls[0].CPUBefore >= 0 {
		t.Errorf("CPU times of %+v", w.calls)
	}
}

// The program's own clock_gettime takes a millisecond to read the CPU time, which is more than a record can hold.
func TestReadingTheCPUTimeIsNeitherInTheCallNorLost(t *testing.T) {
	slowClock := compile(t, `#include <sys/syscall.h>
		#include <time.h>
		#include <unistd.h>
		int clock_gettime(clockid_t clock, struct timespec* t) {
			if (clock == CLOCK_THREAD_CPUTIME_ID) usleep(1000);
			return syscall(SYS_clock_gettime, clock, t);
		}`, "-shared")
	w := plainWatch(t)
	const script = "cuCtxSynchronize; spin 1000; cuLaunchKernel; spin 1000; cuCtxSynchronize; spin 1000; " +
		"nvtxRangePushA 'r"
	w.run(preloadtest.Dlsym, script, "LD_PRELOAD="+slowClock)
	held := []time.Duration{w.calls[1].Held, w.calls[2].Held, w.calls[3].Held}
	equal(t, held, []time.Duration{math.MaxUint16, math.MaxUint16, 0})
}

func TestNVTX(t *testing.T) {
	plainWatch(t).expectScript(preloadtest.Dlsym, `
		nvtxRangePushA 'frame                               => begin frame
		nvtxRangePushW L'größe→𝄞                            => begin größe→𝄞
		nvtxRangePushEx attributes 1 'ascii                 => begin ascii
		nvtxRangePushEx 0                                   => begin
		nvtxRangePushA 0                                    => begin
		nvtxRangePop                                        => end
		nvtxMarkEx attributes 2 L'wide                      => mark wide
		nvtxMarkA 'a                                        => mark a
		nvtxMarkW L'w                                       => mark w
		nvtxDomainCreateA 'TensorRT into=d
		nvtxDomainRegisterStringA $d 'layer into=s; nvtxDomainRegisterStringW $d L'other into=t
		nvtxDomainRangePushEx $d attributes 3 $s            => begin layer
		nvtxDomainRangePop $d                               => end
		nvtxDomainRangePop $d
		nvtxDomainMarkEx $d attributes 3 $t                 => mark other
		nvtxDomainRangeStartEx $d attributes 3 $s into=r    => begin layer
		nvtxDomainRangeEnd $d $r                            => end`)
}

// A payload is written as NVTX's number for its type, and its lower and upper half.
func TestIntegerPayloads(t *testing.T) {
	plainWatch(t).expectScript(preloadtest.Dlsym, `
		nvtxMarkEx payload 1 7 1 1 'uint64                        => mark uint64 #4294967303
		nvtxRangePushEx payload 2 0xfffffffe 0xffffffff 1 'int64  => begin int64 #-2
		nvtxRangeStartEx payload 4 0xffffffff 9 1 'uint32         => begin uint32 #4294967295
		nvtxDomainMarkEx 0 payload 5 0xffffffff 9 1 'int32        => mark int32 #-1
		nvtxDomainRangePushEx 0 payload 2 0 0 1 'zero             => begin zero #0
		nvtxMarkEx payload 3 7 0 1 'double                        => mark double
		nvtxMarkEx payload 0 7 0 1 'none                          => mark none`)
}

func TestRangeIDs(t *testing.T) {
	w := plainWatch(t)
	w.run(preloadtest.Dlsym, `nvtxDomainCreateA 'one into=a; nvtxDomainCreateW L'two into=b; nvtxRangePushA 'nests
		nvtxDomainRangePushEx $a attributes 1 'outer; nvtxDomainRangePushEx $b attributes 1 'across
		nvtxDomainRangePushEx $a attributes 1 'inner
		nvtxRangeStartA 'handed into=r
		nvtxDomainRangePop $a; nvtxDomainRangePop $a; nvtxRangePop; nvtxDomainRangePop $b
		thread { nvtxRangeEnd $r }`)
	names := map[uint64]string{}
	ended := []string{}
	for _, c := range w.calls {
		switch c.Kind {
		case calls.RangeBegin:
			names[c.Object] = c.Name
		case calls.RangeEnd:
			ended = append(ended, names[c.Object])
		}
	}
	equal(t, ended, []string{"inner", "outer", "nests", "across", "handed"})
	equal(t, names[0], "nests")
}

func TestAnotherToolKeepsNVTX(t *testing.T) {
	const tool = `int %s(void* exports) { puts("theirs"); return 1; }`
	for _, variable := range []string{
		"NVTX_INJECTION64_PATH=" + compile(t, fmt.Sprintf(tool, "InitializeInjectionNvtx2"), "-shared"),
		"LD_PRELOAD=" + compile(t, fmt.Sprintf(tool, "InitializeInjectionNvtx2Preinject"), "-shared"),
	} {
		w := plainWatch(t)
		equal(t, w.run(preloadtest.Dlsym, "nvtxMarkA 'm; cuCtxSynchronize", variable), "theirs\n")
		w.expect("sync-device", "exit")
		w.expectNote("another tool")
	}
}

// BenchmarkCall reports as added-ns/call what the stand-in adds to the fake driver's own time.
func BenchmarkCall(b *testing.B) {
	const burst = 8000
	for name, statement := range map[string]string{
		"launch":  "cuLaunchKernel kernel:blur",
		"copy":    "cuMemcpyHtoDAsync_v2 device pinned 8",
		"sync":    "cuStreamSynchronize",
		"poll":    "cuEventQuery result=600",
		"nvtx":    "nvtxRangePushA 'inference",
		"stopped": "cuLaunchKernel kernel:blur",
	} {
		b.Run(name, func(b *testing.B) {
			w := newWatch(b, Options{Stamps: true}, preloadtest.Options{})
			if name == "stopped" {
				w.Stop()
			}
			script := fmt.Sprintf("pause; repeat 1000000 { clock; %s times=%d; clock; pause }", statement, burst)
			watched := start(b, w.command(preloadtest.Dlsym, script))
			alone := start(b, w.unwatched(preloadtest.Dlsym, script))
			burstTime := func(p *paused) float64 {
				var from, to float64
				_, err := fmt.Sscan(strings.Join(p.next(), " "), &from, &to)
				must(b, err)
				return to - from
			}
			var with, without []float64
			for b.Loop() {
				with = append(with, burstTime(watched))
				without = append(without, burstTime(alone))
				w.Drain(func(*calls.Call) {})
			}
			// The lower quartile leaves out the bursts that another process disturbed.
			slices.Sort(with)
			slices.Sort(without)
			b.ReportMetric((stats.Percentile(with, 250)-stats.Percentile(without, 250))/burst, "added-ns/call")
			b.ReportMetric(0, "ns/op")
			equal(b, w.Dropped(), 0)
		})
	}
}
