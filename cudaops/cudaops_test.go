package cudaops_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"jetlag/cudaops"
	"jetlag/internal/testkit/fakecuda"
	"jetlag/internal/testkit/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string, policy cudaops.WaitPolicy) *cudaops.Context {
	t.Helper()
	c := must(must(cudaops.Load(path)).NewContext(0, policy))
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func wantCode(t *testing.T, err error, code cudaops.Code, parts ...string) {
	t.Helper()
	if failure, ok := errors.AsType[*cudaops.Error](err); !ok || failure.Code != code {
		t.Fatalf("got %v, want code %d", err, code)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q lacks %q", err, part)
		}
	}
}

// behaviours hold for the real driver and for the fake, which is what keeps the fake honest.
var behaviours = map[string]func(*testing.T, *cudaops.Context){
	"copies arrive": func(t *testing.T, c *cudaops.Context) {
		const size = 100_003
		stream := must(c.NewStream())
		buffer := must(c.Alloc(size))
		mapped, _, err := c.AllocMapped(size)
		check(t, err)
		kinds := [][]byte{make([]byte, size), must(c.AllocPinned(size)), mapped}
		for i, from := range kinds {
			to := kinds[(i+1)%len(kinds)]
			_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(from)
			check(t, stream.CopyIn(buffer, from), stream.Zero(buffer.From(size-3)))
			check(t, stream.CopyOut(to, buffer), stream.Synchronize())
			if !bytes.Equal(to, append(bytes.Clone(from[:size-3]), 0, 0, 0)) {
				t.Errorf("memory of kind %d came back changed", i)
			}
		}
	},
	"a scope releases its own objects and no others": func(t *testing.T, c *cudaops.Context) {
		stream := must(c.NewStream())
		kept := must(c.Alloc(8))
		scope := must(c.Scope())
		gone := must(scope.Alloc(64 << 20))
		check(t, must(scope.NewStream()).Record(must(scope.NewEvent())))
		check(t, stream.CopyIn(gone, must(scope.AllocPinned(8))))
		check(t, scope.Close())
		wantCode(t, stream.Zero(gone), 1)
		check(t, stream.Zero(kept), stream.Synchronize())
	},
	"a graph replays the work of two streams": func(t *testing.T, c *cudaops.Context) {
		main := must(c.NewStream())
		side := must(c.NewStream())
		forked := must(c.NewEvent())
		joined := must(c.NewEvent())
		buffer := must(c.Alloc(1))
		from := must(c.AllocPinned(1))
		to := must(c.AllocPinned(1))
		from[0] = 1
		to[0] = 0
		graph := must(main.Capture(func() error {
			return errors.Join(main.CopyIn(buffer, from), main.Record(forked), side.Await(forked),
				side.CopyOut(to, buffer), side.Record(joined), main.Await(joined))
		}))
		check(t, c.Synchronize())
		captured := to[0]
		from[0] = 2
		check(t, main.LaunchGraph(graph), main.Synchronize())
		if captured != 0 || to[0] != 2 {
			t.Errorf("got %d after the capture and %d after the launch", captured, to[0])
		}
	},
	"a copy past the end is refused": func(t *testing.T, c *cudaops.Context) {
		stream := must(c.NewStream())
		buffer := must(c.Alloc(8))
		if stream.CopyIn(buffer, make([]byte, 9)) == nil || stream.CopyOut(make([]byte, 5), buffer.From(4)) == nil {
			t.Error("no error")
		}
		check(t, stream.CopyIn(buffer, nil), stream.CopyOut(nil, buffer))
	},
	"events measure a pause": func(t *testing.T, c *cudaops.Context) {
		stream := must(c.NewStream())
		start := must(c.NewTimedEvent())
		end := must(c.NewTimedEvent())
		began := time.Now()
		check(t, stream.Record(start), start.Synchronize())
		time.Sleep(5 * time.Millisecond)
		check(t, stream.Record(end), c.Synchronize())
		outer := time.Since(began)
		if got := must(end.Since(start)); got < 4990*time.Microsecond || got > outer+10*time.Microsecond {
			t.Errorf("got %v, want 5ms to %v", got, outer)
		}
	},
	"an untimed event has no time": func(t *testing.T, c *cudaops.Context) {
		stream := must(c.NewStream())
		event := must(c.NewEvent())
		check(t, stream.Record(event), event.Synchronize())
		_, err := event.Since(event)
		wantCode(t, err, 400)
	},
	"another thread has no context": func(t *testing.T, c *cudaops.Context) {
		result := make(chan error)
		go func() { result <- c.Synchronize() }()
		wantCode(t, <-result, 201, "cuCtxSynchronize", "goroutine")
	},
	"bad PTX gives the compiler's log": func(t *testing.T, c *cudaops.Context) {
		_, err := c.LoadModule(".version 4.2\n.target sm_53\nnonsense;")
		wantCode(t, err, 218, "cuModuleLoadDataEx", "INVALID_PTX", "ptxas")
	},
	"enqueueing and waiting allocate nothing": func(t *testing.T, c *cudaops.Context) {
		if testenv.Race {
			t.Skip("the race detector allocates")
		}
		stream := must(c.NewStream())
		buffer := must(c.Alloc(64))
		event := must(c.NewTimedEvent())
		host := make([]byte, 64)
		allocations := testing.AllocsPerRun(50, func() {
			check(t, stream.CopyIn(buffer, host), stream.Record(event))
			check(t, stream.CopyOut(host, buffer), stream.Synchronize())
			must(event.Since(event))
		})
		if allocations != 0 {
			t.Errorf("%v allocations", allocations)
		}
	},
}

func TestBehaviours(t *testing.T) {
	for name, test := range behaviours {
		t.Run(name, func(t *testing.T) { test(t, open(t, fakecuda.New(t).Path, cudaops.Spin)) })
	}
}

func TestGPUBehaviours(t *testing.T) {
	testenv.RealGPU(t)
	for name, test := range behaviours {
		t.Run(name, func(t *testing.T) { test(t, open(t, "", cudaops.Spin)) })
	}
}

func TestWorkCompletesOnlyWhenWaitedFor(t *testing.T) {
	c := open(t, fakecuda.New(t, "hold_us=1e9").Path, cudaops.Spin)
	stream := must(c.NewStream())
	buffer := must(c.Alloc(1))
	event := must(c.NewTimedEvent())
	host := must(c.AllocPinned(1))
	host[0] = 7
	check(t, stream.Zero(buffer), stream.CopyOut(host, buffer), stream.Record(event))
	_, err := event.Since(event)
	wantCode(t, err, 600)
	before := host[0]
	check(t, event.Synchronize())
	if before != 7 || host[0] != 0 {
		t.Errorf("got %d before the wait and %d after, want 7 and 0", before, host[0])
	}
}

func TestWaitPolicyReachesTheDriver(t *testing.T) {
	// CU_CTX_SCHED_* with CU_CTX_MAP_HOST, from cuda.h.
	for policy, want := range map[cudaops.WaitPolicy][2]int{
		cudaops.Spin:  {9, 0},
		cudaops.Yield: {10, 0},
		cudaops.Block: {12, 1},
	} {
		fake := fakecuda.New(t)
		c := open(t, fake.Path, policy)
		must(c.NewEvent())
		check(t, c.Close())
		if counts := fake.Counts(t); [2]int{counts["context_flags"], counts["blocking_events"]} != want {
			t.Errorf("policy %d: got %v, want flags and blocking events %v", policy, counts, want)
		}
	}
	_, err := must(cudaops.Load(fakecuda.New(t).Path)).NewContext(0, 0)
	wantCode(t, err, 1)
}

func TestDescribesATK1(t *testing.T) {
	path := fakecuda.New(t, "version=6050", "capability=32", "watchdog=1").Path
	if got := must(cudaops.Load(path)).Version().String(); got != "6.5" {
		t.Errorf("CUDA %s", got)
	}
	want := cudaops.Device{
		Name:            "Fake GPU",
		Capability:      cudaops.Version{Major: 3, Minor: 2},
		Multiprocessors: 2,
		ClockMHz:        1000,
		CacheBytes:      1 << 18,
		Integrated:      true,
		Watchdog:        true,
		CanMapHost:      true,
	}
	if got := open(t, path, cudaops.Spin).Device(); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestStartUpErrorsNameTheFix(t *testing.T) {
	_, err := cudaops.Load(fakecuda.New(t, "fail.cuInit=1", "code=34").Path)
	wantCode(t, err, 34, "cuInit", "CUDA_ERROR_STUB_LIBRARY", "stubs")
	_, err = cudaops.Load(fakecuda.New(t, "fail.cuInit=1", "code=100").Path)
	wantCode(t, err, 100, "CUDA_ERROR_NO_DEVICE", "--runtime nvidia")
	_, err = cudaops.Load(fakecuda.New(t, "fail.cuInit=1", "code=12345").Path)
	wantCode(t, err, 12345, "12345")
	_, err = must(cudaops.Load(fakecuda.New(t).Path)).NewContext(1, cudaops.Spin)
	wantCode(t, err, 101, "CUDA_VISIBLE_DEVICES")

	if _, err = cudaops.Load("libm.so.6"); err == nil || !strings.Contains(err.Error(), "lacks cuInit") {
		t.Errorf("another library gave %v", err)
	}
}

func TestMissingFeatureIsAReason(t *testing.T) {
	_, _, err := open(t, fakecuda.New(t, "can_map_host=0").Path, cudaops.Spin).AllocMapped(8)
	if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "cannot map host memory") {
		t.Errorf("got %v", err)
	}
	_, err = must(open(t, fakecuda.New(t, "graphs=0").Path, cudaops.Spin).NewStream()).Capture(nil)
	if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "CUDA 10.1") {
		t.Errorf("got %v", err)
	}
}
