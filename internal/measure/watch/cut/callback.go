package cut

import (
	"fmt"
	"slices"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/record"
)

// The calls within each ROS 2 callback are taken out of their thread, and make a thread of their own. What is left,
// such as a loop that spins its node and then runs a network, is cut like any other thread.

// An executor is the state of a thread that runs callbacks.
type executor struct {
	callbacks map[calls.Endpoint]*thread
	current   *thread
	blocks    int // how often it has waited outside them
}

// A callback is the state of the thread that stands for one.
type callback struct {
	calls.Endpoint
	host   *thread
	blocks int // of its host, when it was last run
}

// route gives a call to the thread or to its callback.
func (t *thread) route(c *calls.Call) {
	x := &t.executor
	if c.Kind == calls.Invoke {
		x.current = t.callbackOf(c.Endpoint)
	}
	switch {
	case c.Kind == calls.Exit:
		for _, own := range x.callbacks {
			own.lastEnd = 0
			own.append(c)
		}
	case x.current != nil:
		t.inCallback(c)
		return
	case c.Kind == calls.Block && !c.Has(calls.Immediate):
		x.blocks++
	}
	t.append(c)
}

func (t *thread) inCallback(c *calls.Call) {
	x := &t.executor
	own := x.current
	if c.Kind == calls.Invoke {
		own.lastEnd = 0
	}
	own.append(c)
	if c.Kind == calls.Invoke && own.callback.Topic != "" && own.callback.blocks == x.blocks {
		own.events[len(own.events)-1].Flags |= calls.Immediate
	}
	own.callback.blocks = x.blocks
	if !c.Has(calls.Unfinished) {
		t.lastEnd = c.End
	}
	if c.Kind == calls.Return {
		x.current = nil
	}
}

// callbackOf returns nil if callbacks are no frames, as when the user has said what a frame is.
func (t *thread) callbackOf(e *calls.Endpoint) *thread {
	c := t.process.cutter
	if e == nil {
		return nil
	}
	if own := t.executor.callbacks[*e]; own != nil {
		return own
	}
	if !c.options.Rule.IsAuto() && c.options.Budgets.For(e.Node, e.Node) == nil {
		return nil
	}
	if len(t.executor.callbacks) > record.MaxSeries {
		c.TooMany = true
		return nil
	}
	own := c.threadOf(new(*t.id))
	own.callback = &callback{Endpoint: *e, host: t, blocks: -1}
	own.rule = c.ruleFor(own)
	if t.executor.callbacks == nil {
		t.executor.callbacks = map[calls.Endpoint]*thread{}
	}
	t.executor.callbacks[*e] = own
	if own.rule.IsAuto() {
		t.process.adoptCallback(own)
	}
	return own
}

// adoptCallback needs to learn nothing. All the threads of an executor share a callback's pipeline.
func (p *process) adoptCallback(t *thread) {
	e := t.callback.Endpoint
	t.rule.callbacks = true
	if first := p.callbacks[e]; first != nil {
		first.pattern.pooled = true
		t.adopt(first.pattern)
		t.pool = first
		return
	}
	how := "one frame for each message on " + e.Topic
	if e.Topic == "" {
		how = fmt.Sprintf("one frame for each tick of its %v timer", e.Period)
	}
	t.adopt(&pattern{rule: t.rule, input: input{api: "an executor"}, clocked: true, how: how})
	t.pool = t
	put(p.callbacks, e, t, 2*record.MaxSeries)
}

// host returns the thread of the process on which a thread's calls are made.
func (t *thread) host() *thread {
	if t.callback != nil {
		return t.callback.host
	}
	return t
}

// PipelineOf returns that of a thread's callback, or of the thread itself if that is nil. It may find none.
func (c *Cutter) PipelineOf(id *calls.Thread, e *calls.Endpoint) *Pipeline {
	if t := c.threads[id]; t != nil && e == nil {
		return t.worksFor()
	}
	for _, p := range slices.Backward(c.pipelines) {
		if e == nil && p.Process == id.Process && p.TID == id.TID && p.label.callback == (calls.Endpoint{}) ||
			e != nil && p.Process == id.Process && p.label.callback == *e {
			return p
		}
	}
	return nil
}
