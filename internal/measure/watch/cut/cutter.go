package cut

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
)

const (
	maxThreads   = 256 // followed at once; the one silent for longest gives way
	maxPipelines = 256
	maxNames     = 64
)

// Options configure a Cutter.
type Options struct {
	Rule   Rule
	Period time.Duration // 0: none given
}

// Cutter cuts the calls of all threads into frames. It is not safe for concurrent use.
type Cutter struct {
	// SleepCost is the CPU time that falling asleep and waking take on this machine, which is no frame's work.
	SleepCost time.Duration

	options   Options
	emit      func(*Frame)
	threads   []*thread
	latest    *thread // calls come in bursts of one thread
	pipelines []*Pipeline
	retired   map[string]Leftover
	names     map[string]struct{}
	spans     spanIndex
	learner   learner
}

// New returns a Cutter that passes each frame to emit, from within Add, Tick and Close.
// The frame is valid only during that call. Frames come some seconds late while a pattern is being
// learnt or a backlog lasts, so those of different pipelines are not in order of time.
func New(o Options, emit func(*Frame)) *Cutter {
	return &Cutter{
		options: o, emit: emit, retired: map[string]Leftover{}, names: map[string]struct{}{},
		spans: newSpanIndex(), learner: learner{Options: o, seams: map[seam]seamCount{}},
	}
}

// Add takes the next call of its thread. It keeps no reference to call.
func (c *Cutter) Add(call *calls.Call) {
	if call.Thread == nil {
		return
	}
	if c.latest == nil || c.latest.id != call.Thread {
		c.latest = c.follow(call.Thread)
	}
	if call.Kind == calls.Exit {
		c.latest.lost = c.latest.lost || call.Dropped != 0
		c.retire(c.latest)
		return
	}
	c.latest.add(call)
}

// Tick lets out the frames of slow or stalled threads. Call it a few times a second, having added
// the calls made so far.
func (c *Cutter) Tick(now time.Duration) {
	for _, t := range c.threads {
		t.method.tick(now)
		t.schedule.tick(now)
	}
}

// Close lets out the last frames, and notes those that were left unfinished.
func (c *Cutter) Close(now time.Duration) {
	c.Tick(now)
	for len(c.threads) > 0 {
		c.retire(c.threads[0])
	}
}

// Pipelines lists the pipelines by ID. One whose only frame never ended has no frames.
func (c *Cutter) Pipelines() []*Pipeline { return slices.Clone(c.pipelines) }

// Names lists the first 64 NVTX names seen, sorted, and without running numbers.
func (c *Cutter) Names() []string { return slices.Sorted(maps.Keys(c.names)) }

// Leftovers lists the calls that fell in no frame, most first. Before Close, it leaves out those
// that are still held back.
func (c *Cutter) Leftovers() []Leftover {
	all := maps.Clone(c.retired)
	for _, t := range c.threads {
		t.addLeftover(all)
	}
	list := slices.DeleteFunc(slices.Collect(maps.Values(all)), func(l Leftover) bool { return l.Calls == 0 })
	slices.SortStableFunc(list, func(a, b Leftover) int {
		return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Name, b.Name))
	})
	return list
}

func (c *Cutter) follow(id *calls.Thread) *thread {
	for _, t := range c.threads {
		if t.id == id {
			return t
		}
	}
	if len(c.threads) == maxThreads {
		c.retire(slices.MinFunc(c.threads, func(a, b *thread) int { return cmp.Compare(a.last, b.last) }))
	}
	t := newThread(c, id)
	c.threads = append(c.threads, t)
	return t
}

func (c *Cutter) retire(t *thread) {
	t.method.close()
	t.schedule.flush()
	t.addLeftover(c.retired)
	if t.pipeline != nil {
		t.pipeline.taken = false
	}
	c.threads = slices.DeleteFunc(c.threads, func(other *thread) bool { return other == t })
	c.latest = nil
}

// pipelineFor gives a thread the pipeline of a namesake that ended before start, so that a thread
// for each frame makes one pipeline, or else a new one. It is nil if there are too many.
func (c *Cutter) pipelineFor(label string, start time.Duration) *Pipeline {
	for _, p := range c.pipelines {
		if p.label == label && !p.taken && p.end <= start {
			return p
		}
	}
	if len(c.pipelines) == maxPipelines {
		return nil
	}
	p := &Pipeline{ID: len(c.pipelines), Name: label, label: label, OpenSince: -1}
	for n := 2; slices.ContainsFunc(c.pipelines, func(other *Pipeline) bool { return other.Name == p.Name }); n++ {
		p.Name = fmt.Sprintf("%s#%d", label, n)
	}
	c.pipelines = append(c.pipelines, p)
	return p
}

// The more threads there are, the less each may hold back.
func (c *Cutter) callQuota() int { return min(max(64<<10/max(len(c.threads), 1), 512), 16<<10) }
func (c *Cutter) stepQuota() int { return min(max(16<<10/max(len(c.threads), 1), 256), 2<<10) }
