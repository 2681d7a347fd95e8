package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"jetlag/cudaops"
	"jetlag/internal/testkit/fakecuda"
	"jetlag/internal/testkit/testenv"
	"jetlag/pipeline"
	"jetlag/pipeline/events"
)

func TestLateFramesKeepTheirScheduleAndOrder(t *testing.T) {
	const period = 500 * time.Microsecond
	const stall = 20 * time.Millisecond
	for _, pace := range []pipeline.Pace{pipeline.Sleep, pipeline.Busy, pipeline.Hybrid} {
		p := must(pipeline.Open(pipeline.Config{Sensor: qvga, Backend: pipeline.CPU, Period: period, Pace: pace}))
		in := sceneFrames(10, 60)
		var times []pipeline.HostTimes
		err := p.Run(t.Context(), &in, func(f *pipeline.Frame) error {
			times = append(times, f.Host)
			if f.Index == 9 {
				time.Sleep(stall)
			}
			return nil
		})
		margin := p.Setup().Margin
		err = errors.Join(err, p.Close())
		if err != nil || len(times) != 60 || (margin > 0) != (pace == pipeline.Hybrid) || margin > period/2 {
			t.Fatalf("%s: %v, %d frames, margin %v", pace, err, len(times), margin)
		}
		for i, h := range times {
			earliest := h.Due
			if i > 9 {
				earliest = max(h.Due, times[9].Done+stall)
			}
			if h.Due != times[0].Due+time.Duration(i)*period || h.Start < earliest || h.Done < h.Start {
				t.Fatalf("%s: frame %d has %+v, and frame 0 %+v", pace, i, h, times[0])
			}
		}
	}
}

func TestWarmupComesFirstAndTakesNoInput(t *testing.T) {
	config := pipeline.Config{Sensor: qvga, Backend: pipeline.CPU, Warmup: 20 * time.Millisecond}
	frames, _ := play(t, config, sceneFrames(7, 3))
	warm := len(frames) - 3
	for i, f := range frames {
		if f.Warmup != (i < warm) || (f.Events == 7) == f.Warmup || !f.Warmup && f.Index != int64(i-warm) {
			t.Fatalf("frame %d of %d: %+v", i, len(frames), f)
		}
	}
	if warm < 1 {
		t.Error("no warm-up")
	}
}

func TestExcessAndOutsideAreCounted(t *testing.T) {
	in := pipeline.Input{Events: make([]pipeline.Event, pipeline.MaxEvents+5), Excess: 2}
	in.Events[0].X = 320
	in.Events[1].Y = 240
	frames, _ := play(t, pipeline.Config{Sensor: qvga, Driver: fakeDriver(t)}, inputs{in})
	if f := frames[0]; f.Events != 131072 || f.Excess != 7 || f.Outside != 2 {
		t.Errorf("got %+v", f)
	}
}

func checkNoAllocations(t *testing.T, config pipeline.Config) {
	t.Helper()
	if testenv.Race {
		t.Skip("the race detector allocates")
	}
	config.Sensor = qvga
	config.DeviceTime = pipeline.StampAll
	config.Period = 100 * time.Microsecond
	p := must(pipeline.Open(config))
	defer p.Close()
	all := sceneFrames(300, 20)
	in := new(inputs)
	n := testing.AllocsPerRun(5, func() {
		*in = all
		if err := p.Run(t.Context(), in, func(*pipeline.Frame) error { return nil }); err != nil {
			t.Fatal(err)
		}
	})
	if n != 0 {
		t.Errorf("%+v: %v allocations in 20 frames", config.Strategy, n)
	}
}

func TestLoopAllocatesNothing(t *testing.T) {
	checkNoAllocations(t, pipeline.Config{Backend: pipeline.CPU})
	driver := fakeDriver(t)
	for _, strategy := range strategies() {
		checkNoAllocations(t, pipeline.Config{Driver: driver, Strategy: strategy})
	}
}

func TestStrategyMakesItsOwnCalls(t *testing.T) {
	for strategy, want := range map[pipeline.Strategy]map[string]int{
		{}: {
			"cuStreamSynchronize": 11, "cuMemHostAlloc": 2, "cuLaunchKernel": 20, "cuEventRecord": 0,
			"context_flags": 9,
		},
		{Memory: pipeline.Pageable}: {"cuMemHostAlloc": 0, "cuMemcpyHtoDAsync_v2": 10, "cuMemcpyDtoHAsync_v2": 10},
		{Wait: pipeline.WaitDevice, Sched: pipeline.Yield}: {
			"cuCtxSynchronize": 10, "cuStreamSynchronize": 1, "context_flags": 10,
		},
		{Wait: pipeline.WaitEvent, Sched: pipeline.Block}: {
			"cuEventSynchronize": 10, "cuStreamSynchronize": 1, "context_flags": 12,
		},
	} {
		fake := fakecuda.New(t)
		driver := must(cudaops.Load(fake.Path))
		config := pipeline.Config{Sensor: qvga, Driver: driver, Strategy: strategy, DeviceTime: pipeline.StampOff}
		play(t, config, sceneFrames(50, 10))
		counts := fake.Counts(t)
		for call, n := range want {
			if counts[call] != n {
				t.Errorf("%+v: %s %d, want %d", strategy, call, counts[call], n)
			}
		}
	}
}

func checkStamps(t *testing.T, driver *cudaops.Driver) {
	frames, _ := play(t, pipeline.Config{Sensor: qvga, Driver: driver}, sceneFrames(3000, 210))
	for _, f := range frames {
		h := f.Host
		d := f.Device
		if f.Stamped != (f.Index == 0 || f.Index == 101 || f.Index == 202) ||
			!f.Stamped && d != (pipeline.DeviceTimes{}) {
			t.Fatalf("frame %d: stamped %v, %+v", f.Index, f.Stamped, d)
		}
		if h.Start > h.Staged || h.Staged > h.Submitted || h.Submitted > h.Done {
			t.Fatalf("frame %d: %+v", f.Index, h)
		}
		if f.Stamped && (d.Running <= 0 || d.Running > d.Kernels || d.CopyIn+d.Kernels+d.CopyOut > h.Done-h.Staged) {
			t.Errorf("frame %d: %+v does not nest in %v", f.Index, d, h.Done-h.Staged)
		}
	}
}

func TestStampsNestInTheHostsTimes(t *testing.T) { checkStamps(t, fakeDriver(t)) }

func TestGPUStampsNestInTheHostsTimes(t *testing.T) { checkStamps(t, realDriver(t)) }

func TestAStrategyHasOnlyThePartsThatItCanMeasure(t *testing.T) {
	driver := fakeDriver(t)
	for strategy, want := range map[pipeline.Strategy][4]bool{ // copy in, kernels, copy out, running
		{}:                                {true, true, true, true},
		{Wait: pipeline.WaitFlag}:         {true, true, false, true},
		{Memory: pipeline.Mapped}:         {false, true, false, true},
		{Submit: pipeline.SubmitGraph}:    {false, false, false, true},
		{Submit: pipeline.SubmitResident}: {false, false, false, true},
		{Streams: 2}:                      {},
	} {
		frames, _ := play(t, pipeline.Config{Sensor: qvga, Driver: driver, Strategy: strategy}, sceneFrames(3000, 1))
		d := frames[0].Device
		measured := [4]bool{d.CopyIn >= 0, d.Kernels >= 0, d.CopyOut >= 0, d.Running >= 0}
		if d.Span <= 0 || measured != want {
			t.Errorf("%+v: got %+v", strategy, d)
		}
	}
}

func TestTimerIsCalibrated(t *testing.T) {
	// A Nano: 19.2 MHz where the timer expects 31.25.
	nano := fakeDriver(t, "timer_tick_ns=1.6276", "timer_step=4000")
	_, setup := play(t, pipeline.Config{Sensor: qvga, Driver: nano}, nil)
	timer := setup.GPU.Timer
	if math.Abs(timer.Tick-1.6276) > 0.3 || math.Abs(float64(timer.Step)/timer.Tick-4000) > 1 {
		t.Errorf("got %+v", timer)
	}
	frames, setup := play(t, pipeline.Config{Sensor: qvga, Driver: fakeDriver(t, "timer_step=0")}, sceneFrames(10, 1))
	if setup.GPU.Timer != (pipeline.Timer{}) || frames[0].Device.Running >= 0 {
		t.Errorf("a timer that stands still gave %+v and %+v", setup.GPU.Timer, frames[0].Device)
	}
}

func TestEveryDriverErrorSurfaces(t *testing.T) {
	for _, call := range []string{
		"cuDeviceGetName", "cuDeviceGetAttribute", "cuCtxCreate_v2", "cuStreamCreate", "cuEventCreate",
		"cuMemAlloc_v2", "cuMemHostAlloc", "cuModuleLoadDataEx", "cuModuleGetFunction",
		"cuMemsetD8Async", "cuMemcpyHtoDAsync_v2", "cuLaunchKernel", "cuMemcpyDtoHAsync_v2",
		"cuEventRecord", "cuEventSynchronize", "cuStreamSynchronize", "cuEventElapsedTime",
	} {
		driver := fakeDriver(t, "fail."+call+"=1", "code=719")
		strategy := pipeline.Strategy{Wait: pipeline.WaitEvent}
		p, err := pipeline.Open(pipeline.Config{Sensor: qvga, Driver: driver, Strategy: strategy})
		if err == nil {
			in := sceneFrames(10, 2)
			err = errors.Join(p.Run(t.Context(), &in, func(*pipeline.Frame) error { return nil }), p.Close())
		}
		if failure, ok := errors.AsType[*cudaops.Error](err); !ok || failure.Call != call {
			t.Errorf("%s: got %v", call, err)
		}
	}
}

func TestRunEndsWithItsCause(t *testing.T) {
	p := must(pipeline.Open(pipeline.Config{Sensor: qvga, Backend: pipeline.CPU}))
	defer p.Close()
	scene := must(pipeline.NewScene(pipeline.SceneConfig{}))
	err := p.Run(t.Context(), scene, func(*pipeline.Frame) error { return os.ErrClosed })
	if !errors.Is(err, os.ErrClosed) {
		t.Errorf("the sink's error: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	err = p.Run(ctx, scene, func(*pipeline.Frame) error {
		cancel()
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("cancelling: %v", err)
	}
}

func TestBadConfigNamesTheSetting(t *testing.T) {
	for want, config := range map[string]pipeline.Config{
		"sensor size":           {Sensor: events.Size{Width: 5000, Height: 1}},
		"cuda, cpu":             {Sensor: qvga, Backend: "gpu"},
		"pinned, pageable":      {Sensor: qvga, Strategy: pipeline.Strategy{Memory: "managed"}},
		"whole microseconds":    {Sensor: qvga, Period: 33333333},
		"1 to 99":               {Sensor: qvga, Thread: pipeline.Thread{Priority: 100}},
		"cannot run on cpu 900": {Sensor: qvga, Backend: pipeline.CPU, Thread: pipeline.Thread{CPU: new(900)}},
	} {
		if _, err := pipeline.Open(config); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestThreadIsAsGrantedAndThenRestored(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	state := func() (cores unix.CPUSet, priority int) {
		_ = unix.SchedGetaffinity(0, &cores)
		stat := strings.Fields(string(must(os.ReadFile(fmt.Sprintf("/proc/self/task/%d/stat", unix.Gettid())))))
		_, _ = fmt.Sscan(stat[39], &priority) // rt_priority in proc(5)
		return cores, priority
	}
	coresBefore, _ := state()
	core := 0
	for !coresBefore.IsSet(core) {
		core++
	}
	config := pipeline.Config{Sensor: qvga, Backend: pipeline.CPU, Period: time.Millisecond}
	config.Thread = pipeline.Thread{CPU: &core, Priority: 7}
	p := must(pipeline.Open(config))
	cores, priority := state()
	granted := p.Setup().Granted
	if err := p.Close(); err != nil {
		t.Fatal(err)
	}
	if cores.Count() != 1 || !cores.IsSet(core) || granted.Priority != priority ||
		(priority == 7) != (granted.PriorityDenied == "") {
		t.Errorf("%d cores and priority %d, but granted %+v", cores.Count(), priority, granted)
	}
	if cores, priority := state(); cores != coresBefore || priority != 0 {
		t.Errorf("afterwards %d cores and priority %d", cores.Count(), priority)
	}
}
