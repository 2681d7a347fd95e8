// Package findings says what in a pipeline's frames is worth changing, and keeps a few frames as examples.
package findings

import (
	"cmp"
	"time"

	"jetlag/internal/cut"
	"jetlag/internal/order"
)

const (
	// coldFrames are left out: their calls load modules and fill caches.
	coldFrames = 3
	minFrames  = 3
	// What has not happened since this frame, or since the middle of a shorter run, was a warm-up.
	lastWarmUpFrame = 1000
)

// Finding is a fault that a pipeline keeps making.
type Finding struct {
	ID     string // stable
	Title  string
	Call   string // the driver function that is most often the costliest
	Kernel string // the one launched last before that call, or by it; empty if unknown

	Share     float64       // of the frames, from 0 to 1
	Calls     float64       // in such a frame, on average
	Cost      time.Duration // likewise
	CostMeans string        // what Cost is, and whether the change would save it
	Change    string
}

// Counters are all that is known of one pipeline. The zero value is ready for use.
type Counters struct {
	Frames int64 // those that were examined
	// Rules are in a fixed order, to which later versions only add.
	Rules [len(rules)]Counter
}

// Counter sums up the frames in which one rule applied.
type Counter struct {
	Frames, Calls int64
	Cost          time.Duration
	Last          int64 // Counters.Frames at the latest of them
	Call, Kernel  string
	Lead          int64 // of Call and Kernel, in a majority vote
}

// Add examines the pipeline's next frame, unless it is damaged or lacks some of its calls.
func (c *Counters) Add(f *cut.Frame) {
	if f.Index < coldFrames || f.Damaged || f.Unsplit || f.Omitted > 0 {
		return
	}
	c.Frames++
	for i := range rules {
		if h := rules[i].examine(f); h.calls > 0 {
			c.Rules[i].add(f, h)
			c.Rules[i].Last = c.Frames
		}
	}
}

func (c *Counter) add(f *cut.Frame, h hit) {
	c.Frames++
	c.Calls += h.calls
	c.Cost += min(h.cost, time.Hour)
	call, kernel := f.Calls[h.costliest].API, kernelAt(f, h.costliest)
	if c.Lead == 0 {
		c.Call, c.Kernel = call, kernel
	}
	if c.Call == call && c.Kernel == kernel {
		c.Lead++
	} else {
		c.Lead--
	}
}

// Findings lists the findings so far, the costliest over all frames first.
func (c *Counters) Findings() []Finding {
	var list []Finding
	for i := range rules {
		rule, n := &rules[i], &c.Rules[i]
		share := float64(n.Frames) / float64(max(c.Frames, n.Frames, 1))
		if n.Frames < minFrames || share < rule.minShare || n.Last <= min(c.Frames/2, lastWarmUpFrame) {
			continue
		}
		list = append(list, Finding{
			ID: rule.id, Title: rule.title, Call: n.Call, Kernel: n.Kernel,
			Share: share, Calls: float64(n.Calls) / float64(n.Frames), Cost: n.Cost / time.Duration(n.Frames),
			CostMeans: rule.costMeans, Change: rule.change,
		})
	}
	order.Sort(list, func(a, b Finding) int {
		return cmp.Compare(float64(b.Cost)*b.Share, float64(a.Cost)*a.Share)
	})
	return list
}
