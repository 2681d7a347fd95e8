// Package chain follows messages through a watched program, from one ROS 2 topic or NVTX name to another.
//
// The calls of all threads become steps (step.go), which are taken in order of time. Each message carries a trail for
// each origin that led to it (trail.go). ROS 2 hands trails on from a take to the publishes that follow (ros.go,
// queue.go and assumed.go), and NVTX from one numbered mark to the next (nvtx.go). A chain then goes through the
// origins of its first topic, and tells of each whether and how it reached its last (chain.go).
package chain

import (
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/record"
)

const (
	// lag lets the publishing of a message end, and so be told, before the message is looked for.
	lag = 400 * time.Millisecond
	// longestJourney is how long a message may take before it counts as missing.
	longestJourney = 30 * time.Second

	// These bound the memory, whatever the program does.
	mostSteps     = 1 << 17
	mostTopics    = 2048
	mostEndpoints = 4096
)

// Options configure a Follower.
type Options struct {
	Chains []record.ChainBudget
	// CountStartUp treats a chain's first messages like all others.
	CountStartUp bool
}

// Follower finds the chains of a program. It is not safe for concurrent use.
type Follower struct {
	options Options
	emit    func(*Chain, *record.Message)
	chains  []*Chain

	threads map[*calls.Thread]*thread
	latest  *thread // calls come in bursts of one thread
	steps   timeline
	now     time.Duration // of the steps that have been taken

	topics    map[string]*topic
	ordered   []*topic
	nodes     map[nodeKey]*node
	endpoints map[*calls.Endpoint]*endpoint
	numbered  numbered
	tidiedAt  time.Duration
	message   record.Message
}

// New returns a Follower that passes each message of a chain to emit, from within Advance and Close. The message is
// valid only during that call. Its start is on the monotonic clock, and it has no index yet.
func New(o Options, emit func(*Chain, *record.Message)) *Follower {
	f := &Follower{
		options:   o,
		emit:      emit,
		threads:   map[*calls.Thread]*thread{},
		topics:    map[string]*topic{},
		nodes:     map[nodeKey]*node{},
		endpoints: map[*calls.Endpoint]*endpoint{},
	}
	for i := range o.Chains {
		entry := &o.Chains[i]
		from := f.topicOf(entry.From)
		from.named = true
		f.addChain(from, f.topicOf(entry.To)).Entry = entry
	}
	return f
}

// Chains lists those that were asked for, and then those that have been found.
func (f *Follower) Chains() []*Chain { return f.chains }

func (f *Follower) addChain(from, to *topic) *Chain {
	c := &Chain{ID: len(f.chains) + 1, follower: f, from: from, to: to, next: from.dropped}
	f.chains = append(f.chains, c)
	from.chains = append(from.chains, c)
	return c
}

// Advance follows what it can, given that all calls which ended before the horizon have been added.
func (f *Follower) Advance(horizon time.Duration) {
	const interval = 100 * time.Millisecond
	if horizon-f.tidiedAt < interval && f.steps.len() < mostSteps {
		return
	}
	f.tidiedAt = horizon
	until := horizon - lag
	if f.steps.len() >= mostSteps {
		until = horizon
	}
	f.takeSteps(until)
	f.settle(false)
}

// Close lets out the last messages.
func (f *Follower) Close(end time.Duration) {
	f.takeSteps(end)
	f.settle(true)
}

func (f *Follower) takeSteps(until time.Duration) {
	f.steps.takeUntil(until, f.take)
	f.now = max(f.now, until)
}

// take takes the first of the steps.
func (f *Follower) take(steps []step) {
	switch s := &steps[0]; s.kind {
	case calls.Invoke:
		f.invoke(s, steps[1:])
	case calls.Return:
		s.thread.leave(s)
	case calls.Publish, calls.Deliver:
		f.publish(s)
	case calls.Mark, calls.RangeBegin, calls.RangeEnd:
		f.mark(s)
	case calls.ProcessExit:
		f.forget(s.thread.id.Process)
	}
}

func (f *Follower) settle(closing bool) {
	for _, t := range f.ordered {
		f.findChains(t, closing)
		for _, c := range t.chains {
			c.settle(closing)
		}
		t.tidy(f.now)
	}
}

// findChains begins a chain from a source to each topic at which its messages have been seen to end.
func (f *Follower) findChains(from *topic, closing bool) {
	for _, r := range from.reaches {
		settled := closing || f.now-r.since > discovery
		if !settled || !r.isUndecided() || r.count < fewestMessages || len(f.chains) == record.MaxChains {
			continue
		}
		r.decided = true
		if !slices.ContainsFunc(from.chains, func(c *Chain) bool { return c.to == r.topic }) {
			f.addChain(from, r.topic)
		}
	}
}
