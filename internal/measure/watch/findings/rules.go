package findings

import (
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
)

// A rule finds one kind of fault. It is reported once it applies to minShare of the frames.
type rule struct {
	id, title, costMeans, change string
	minShare                     float64
	examine                      func(*cut.Frame) hit
}

var rules = [...]rule{
	{
		id:        "pageable-copy",
		title:     "an async copy on pageable memory",
		costMeans: "time in these copies; a copy to the host also waits for queued GPU work, which would remain",
		change: "Allocate the host buffer once with cudaMallocHost, or cudaHostRegister it. " +
			"PyTorch: reuse a tensor made with pin_memory=True, and copy_ with non_blocking=True.",
		examine: timeIn(func(c *calls.Call) bool {
			return c.Kind == calls.Copy && c.Has(calls.Async) && c.Has(calls.Pageable)
		}),
	},
	{
		id:        "blocking-copy",
		title:     "a blocking copy or memset",
		costMeans: "time in these calls; it includes the transfer and any queued GPU work, which would remain",
		change: "Use cudaMemcpyAsync on pinned memory, or cudaMemsetAsync, on the frame's own stream, " +
			"and synchronize that once, where the result is needed.",
		examine: timeIn(func(c *calls.Call) bool {
			return (c.Kind == calls.Copy || c.Kind == calls.Memset) && !c.Has(calls.Async)
		}),
	},
	{
		id:    "device-sync",
		title: "a device-wide synchronize",
		costMeans: "time in these calls; it includes the frame's own GPU work, " +
			"and only the wait for other streams would go",
		change: "Wait for the frame's own work with cudaStreamSynchronize or cudaEventSynchronize. " +
			"PyTorch: torch.cuda.current_stream().synchronize() in place of torch.cuda.synchronize().",
		examine: timeIn(func(c *calls.Call) bool { return c.Kind == calls.SyncDevice }),
	},
	{
		id:        "allocation",
		title:     "allocation or free within a frame",
		costMeans: "time in these calls; a free may also wait for queued GPU work, which would remain",
		change: "Allocate once and reuse the buffers, or use cudaMallocAsync with a pool that keeps its memory. " +
			"PyTorch: keep shapes fixed, and do not call torch.cuda.empty_cache() in the loop.",
		examine: timeIn(func(c *calls.Call) bool {
			return (c.Kind == calls.Alloc || c.Kind == calls.Free) && !c.Has(calls.Async)
		}),
	},
	{
		id:    "launch-bound",
		title: "the GPU waits for launches",
		costMeans: "time in the launches and the host code between them; " +
			"a graph saves at most this, as its kernels still have to run",
		change: "Capture the launches once in a CUDA graph (cudaStreamBeginCapture), " +
			"and replay it with cudaGraphLaunch. " +
			`PyTorch: torch.cuda.graph, or torch.compile(mode="reduce-overhead").`,
		minShare: 0.5,
		examine:  launchBound,
	},
	{
		id:        "spinning",
		title:     "a core spins while the GPU works",
		costMeans: "CPU time burnt in waits; blocking frees the core, and makes the frame no shorter",
		change: "If the core or its power is needed, call cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync) first, " +
			"or wait on an event made with cudaEventBlockingSync. " +
			"PyTorch: torch.cuda.Event(blocking=True). Waking adds latency.",
		minShare: 0.5,
		examine:  spinning,
	},
}

// hit is what a rule found in one frame. It has no calls if the rule does not apply.
type hit struct {
	calls       int64
	cost        time.Duration // of all those calls
	costliest   int           // an index into the frame's calls
	highestCost time.Duration // of that one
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
				h.add(i, c.End-c.Start)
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
