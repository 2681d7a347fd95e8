package chain

import (
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/record"
)

// A moment is a time on one thread, with how long that thread had waited for the GPU until then.
type moment struct{ at, gpu time.Duration }

// A step is a call that moves a message on.
type step struct {
	kind   calls.Kind
	thread *thread
	moment
	// rest is the wait after which the thread most likely began the work that led to this step.
	rest rest

	endpoint *calls.Endpoint
	calls.Message
	// told is the call's At.
	told time.Duration
	// These are of NVTX: the name, and the beginning of the range that ends.
	topic *topic
	began moment
}

// A rest is a wait in which a thread may have been waiting for input.
type rest struct {
	end    moment
	length time.Duration
	timed  bool
	waker  int
}

// A thread is known in two ways: as far as its calls have been added, and as far as its steps have been taken.
type thread struct {
	id *calls.Thread

	gpu time.Duration
	// rest is the longest since the thread's last output. It stays after that output, until there is another.
	rest      rest
	hadOutput bool
	ranges    []step // those that nest, and are open

	visit    *visit    // the callback that it is in
	returned moment    // from the last
	feeder   *endpoint // the subscription whose callback wakes it
	sent     sending
	lastMark moment
}

// Add takes the next call of its thread. It keeps no reference to the call.
func (f *Follower) Add(c *calls.Call) {
	if c.Kind < calls.Copy || c.Kind == calls.Spell || c.Has(calls.Unfinished) {
		return
	}
	t := f.threadOf(c.Thread)
	s := step{kind: c.Kind, thread: t, moment: moment{c.Start, t.gpu}, endpoint: c.Endpoint, Message: c.Message}
	s.told = c.At
	switch c.Kind {
	case calls.Block:
		t.noteRest(c)
	case calls.Publish:
		s.at = c.SentAt // It may be taken long before the call returns.
		f.addOutput(s)
	case calls.Deliver:
		f.addOutput(s)
	case calls.Invoke, calls.Return:
		f.steps.add(s)
	case calls.Mark, calls.RangeBegin, calls.RangeEnd:
		f.addNVTX(s, c)
	case calls.ProcessExit:
		f.steps.add(s)
		fallthrough
	case calls.Exit:
		delete(f.threads, c.Thread)
		f.latest = nil
	default:
		if c.Waits() || c.Kind == calls.Query {
			t.gpu += c.Took()
		}
	}
}

func (f *Follower) threadOf(id *calls.Thread) *thread {
	if f.latest == nil || f.latest.id != id {
		if f.threads[id] == nil {
			f.threads[id] = &thread{id: id}
		}
		f.latest = f.threads[id]
	}
	return f.latest
}

func (f *Follower) addOutput(s step) {
	s.rest = s.thread.rest
	s.thread.hadOutput = true
	f.steps.add(s)
}

func (t *thread) noteRest(c *calls.Call) {
	mayBeForInput := c.On == record.BlockedSleep || c.On == record.BlockedSignal || c.On == record.BlockedRead
	if mayBeForInput && !c.Has(calls.Immediate) && (t.hadOutput || c.Took() > t.rest.length) {
		t.rest = rest{end: moment{c.End, t.gpu}, length: c.Took(), timed: c.On == record.BlockedSleep, waker: c.Waker}
		t.hadOutput = false
	}
}
