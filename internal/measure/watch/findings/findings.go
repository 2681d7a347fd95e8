// Package findings says what in the frames of a series is worth changing, and keeps a few frames as examples.
package findings

import (
	"cmp"
	"slices"
	"time"

	"jetlag/internal/measure/watch/cut"
)

const (
	// coldFrames are left out: their calls load modules and fill caches.
	coldFrames = 3
	minFrames  = 3
	// What has not happened since this frame, or since the middle of a shorter run, was a warm-up.
	lastWarmUpFrame = 1000
)

// Finding is a fault that a series keeps making.
type Finding struct {
	ID     string // stable
	Title  string
	Call   string // the driver function that is most often the costliest; empty if unknown
	Kernel string // the one launched last before that call, or by it; empty if unknown

	Share     float64       // of the frames that could show it, from 0 to 1
	Calls     float64       // in such a frame, on average
	Cost      time.Duration // likewise
	CostMeans string        // what Cost is, and whether the change would save it
	Change    string
}

// Counters are all that is known of one series. The zero value is ready for use.
type Counters struct {
	byRule [len(rules)]counter
}

// counter sums up the frames in which one rule applied.
type counter struct {
	examined      int64 // frames, whether it applied or not
	frames, calls int64
	slept, spun   int64 // frames
	cost          time.Duration
	last          int64 // examined at the latest of them
	call, kernel  string
	lead          int64 // by how many frames that call and kernel lead in a running majority vote
}

// Add examines the next frame of the series, unless it is damaged or part of the start-up.
func (c *Counters) Add(f *cut.Frame) {
	if f.Index < coldFrames || f.StartUp || f.Damaged {
		return
	}
	for i := range rules {
		if !rules[i].canExamine(f) {
			continue
		}
		c.byRule[i].examined++
		if h := rules[i].examine(f); h.calls > 0 {
			c.byRule[i].add(f, h)
		}
	}
}

func (c *counter) add(f *cut.Frame, h hit) {
	c.frames++
	c.calls += h.calls
	c.cost += min(h.cost, time.Hour)
	c.last = c.examined
	if h.slept {
		c.slept++
	}
	if h.spun {
		c.spun++
	}
	if h.costliest != noCall {
		c.vote(f.Calls[h.costliest].API, kernelAt(f, h.costliest))
	}
}

func (c *counter) vote(call, kernel string) {
	if c.lead == 0 {
		c.call = call
		c.kernel = kernel
	}
	if c.call == call && c.kernel == kernel {
		c.lead++
	} else {
		c.lead--
	}
}

// Findings lists the findings so far, the costliest over all frames first. Their advice suits the version of
// CUDA, such as 11040. For zero, which is an unknown version, it suits any.
func (c *Counters) Findings(cuda int) []Finding {
	var list []Finding
	for i := range rules {
		rule := &rules[i]
		n := &c.byRule[i]
		share := float64(n.frames) / float64(max(n.examined, 1))
		onlyInWarmUp := n.last <= min(n.examined/2, lastWarmUpFrame)
		if n.frames < minFrames || share < rule.minShare || onlyInWarmUp {
			continue
		}
		advice := rule.advise(n, cuda)
		list = append(list, Finding{
			ID:        rule.id,
			Title:     advice.title,
			Call:      n.call,
			Kernel:    n.kernel,
			Share:     share,
			Calls:     float64(n.calls) / float64(n.frames),
			Cost:      n.cost / time.Duration(n.frames),
			CostMeans: rule.costMeans,
			Change:    advice.change,
		})
	}
	slices.SortStableFunc(list, func(a, b Finding) int {
		return cmp.Compare(float64(b.Cost)*b.Share, float64(a.Cost)*a.Share)
	})
	return list
}
