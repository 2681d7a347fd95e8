package findings

import (
	"strings"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
)

// The first versions of CUDA that have what some advice names.
const (
	cudaWithGraphs = 10000
	// PyTorch's graphs need it. So in effect does cudaHostRegister, which most Jetsons with an older CUDA lack.
	cuda11          = 11000
	cudaWithMemPool = 11020
)

// A rule finds one kind of fault. It is reported once it applies to minShare of the frames that it can examine.
type rule struct {
	id, costMeans string
	minShare      float64
	canExamine    func(*cut.Frame) bool
	examine       func(*cut.Frame) hit
	// advise names only calls that the given version of CUDA has. Zero is an unknown one.
	advise func(n *counter, cuda int) advice
}

type advice struct{ title, change string }

// A sentence of advice holds from a version of CUDA on.
type sentence struct {
	since int
	text  string
}

// saying makes the advice of a rule that has one title.
func saying(title string, sentences ...sentence) func(*counter, int) advice {
	return func(_ *counter, cuda int) advice {
		var change []string
		for _, s := range sentences {
			if max(cuda, 0) >= s.since {
				change = append(change, s.text)
			}
		}
		return advice{title: title, change: strings.Join(change, " ")}
	}
}

func hasAllCalls(f *cut.Frame) bool { return !f.Unsplit && f.Omitted == 0 }

var rules = [...]rule{
	{
		id:         "pageable-copy",
		costMeans:  "time in these copies; a copy to the host also waits for queued GPU work, which would remain",
		canExamine: hasAllCalls,
		examine: timeIn(func(c *calls.Call) bool {
			return c.Kind == calls.Copy && c.Has(calls.Async) && c.Has(calls.Pageable)
		}),
		advise: saying("an async copy on pageable memory",
			sentence{0, "Allocate the host buffer once with cudaMallocHost."},
			sentence{cuda11, "If it is not yours to allocate, cudaHostRegister it."},
			sentence{0, "PyTorch: reuse a tensor made with pin_memory=True, and copy_ with non_blocking=True."}),
	},
	{
		id:         "blocking-copy",
		costMeans:  "time in these calls; it includes the transfer and any queued GPU work, which would remain",
		canExamine: hasAllCalls,
		// A memset, or a copy within the GPU, returns without waiting for its work.
		examine: timeIn(func(c *calls.Call) bool {
			return c.Kind == calls.Copy && !c.Has(calls.Async) && c.Has(calls.ToDevice|calls.ToHost)
		}),
		advise: saying("a blocking copy",
			sentence{0, "Use cudaMemcpyAsync on pinned memory, on the frame's own stream, " +
				"and synchronize that once, where the result is needed."}),
	},
	{
		id: "device-sync",
		costMeans: "time in these calls; it includes the frame's own GPU work, " +
			"and only the wait for other streams would go",
		canExamine: hasAllCalls,
		examine:    timeIn(func(c *calls.Call) bool { return c.Kind == calls.SyncDevice }),
		advise: saying("a device-wide synchronize",
			sentence{0, "Wait for the frame's own work with cudaStreamSynchronize or cudaEventSynchronize."},
			sentence{0, "PyTorch: torch.cuda.current_stream().synchronize() in place of torch.cuda.synchronize()."}),
	},
	{
		id:         "allocation",
		costMeans:  "time in these calls; a free may also wait for queued GPU work, which would remain",
		canExamine: hasAllCalls,
		examine: timeIn(func(c *calls.Call) bool {
			return (c.Kind == calls.Alloc || c.Kind == calls.Free) && !c.Has(calls.Async)
		}),
		advise: saying("allocation or free within a frame",
			sentence{0, "Allocate or register the buffers once, and reuse them."},
			sentence{cudaWithMemPool, "Or use cudaMallocAsync with a pool that keeps its memory."},
			sentence{0, "PyTorch: keep shapes fixed, and do not call torch.cuda.empty_cache() in the loop."}),
	},
	{
		id: "launch-bound",
		costMeans: "time in the launches and the host code between them; " +
			"fewer launches save at most this, as the kernels still have to run",
		minShare:   0.5,
		canExamine: hasAllCalls,
		examine:    launchBound,
		advise: saying("the GPU waits for launches",
			sentence{0, "Make fewer launches: fuse small kernels, or give each more work."},
			sentence{cudaWithGraphs, "Or capture them once in a CUDA graph (cudaStreamBeginCapture), " +
				"and replay it with cudaGraphLaunch."},
			sentence{cuda11, `PyTorch: torch.cuda.graph, or torch.compile(mode="reduce-overhead").`}),
	},
	{
		id:         "spinning",
		costMeans:  "CPU time burnt in waits; blocking frees the core, and makes the frame no shorter",
		minShare:   0.5,
		canExamine: hasAllCalls,
		examine:    spinning,
		advise: saying("a core spins while the GPU works",
			sentence{0, "If the core or its power is needed, " +
				"call cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync) first, " +
				"or wait on an event made with cudaEventBlockingSync."},
			sentence{0, "PyTorch: torch.cuda.Event(blocking=True)."},
			sentence{0, "Waking adds latency, which shows as sync_cost."}),
	},
	{
		id:         "sync-cost",
		costMeans:  "time from the GPU's end to the wait's return, in the frames that were timed",
		minShare:   0.5,
		canExamine: isTimed,
		examine:    syncCost,
		advise:     adviseOnSyncCost,
	},
}

// noCall stands for the index of a call that the frame does not hold.
const noCall = -1

// hit is what a rule found in one frame. It has no calls if the rule does not apply.
type hit struct {
	calls       int64
	cost        time.Duration // of all those calls
	costliest   int           // an index into the frame's calls, or noCall
	highestCost time.Duration // of that one
	slept, spun bool          // how a wait was spent, if that is known
}

func (h *hit) add(i int, cost time.Duration) {
	if h.calls == 0 || cost > h.highestCost {
		h.costliest = i
		h.highestCost = cost
	}
	h.calls++
	h.cost += cost
}

// timeIn makes a rule whose cost is the time spent in the faulty calls.
func timeIn(faulty func(*calls.Call) bool) func(*cut.Frame) hit {
	return func(f *cut.Frame) (h hit) {
		for i := range f.Calls {
			if c := &f.Calls[i]; faulty(c) && c.Ran() {
				h.add(i, c.Took())
			}
		}
		return h
	}
}

// kernelAt names the last launch up to the call with that index.
func kernelAt(f *cut.Frame, i int) string {
	for ; i >= 0; i-- {
		if f.Calls[i].Kind <= calls.GraphLaunch {
			return f.Calls[i].Name
		}
	}
	return ""
}
