package chain_test

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/chain"
	"jetlag/internal/record"
)

const (
	us = time.Microsecond
	ms = time.Millisecond

	period    = 20 * ms
	images    = 300
	transport = 200 * us
)

func slot(i int) time.Duration { return time.Hour + time.Duration(i)*period }

// A robot is a simulated program. Each thread has a clock of its own.
type robot struct {
	calls []calls.Call
	// latencies is its own account, by when each image was published.
	latencies map[time.Duration]time.Duration
	pids      int
}

func newRobot() *robot { return &robot{latencies: map[time.Duration]time.Duration{}} }

type node struct {
	*robot
	name      string
	id        *calls.Thread
	now       time.Duration
	endpoints map[string]*calls.Endpoint
}

// node starts a process with one thread.
func (r *robot) node(name string) *node {
	r.pids++
	id := &calls.Thread{Process: &calls.Process{PID: r.pids}, TID: r.pids}
	return &node{robot: r, name: name, id: id, endpoints: map[string]*calls.Endpoint{}}
}

// beside starts another thread of the process, for this node or another.
func (n *node) beside(name string) *node {
	other := n.node(name)
	other.id.Process = n.id.Process
	return other
}

func (n *node) endpoint(role, topic string) *calls.Endpoint {
	if n.endpoints[role+topic] == nil {
		n.endpoints[role+topic] = &calls.Endpoint{Node: n.name, Topic: topic}
	}
	return n.endpoints[role+topic]
}

func (n *node) call(c calls.Call, took time.Duration) {
	c.Thread = n.id
	c.Start = n.now
	n.now += took
	c.End = n.now
	n.calls = append(n.calls, c)
}

func (n *node) waitUntil(on record.BlockKind, at time.Duration) {
	if n.now == 0 {
		n.now = at - ms
	}
	if at > n.now {
		n.call(calls.Call{Kind: calls.Block, On: on}, at-n.now)
	}
}

func (n *node) compute(d time.Duration) { n.now += d }
func (n *node) useGPU(d time.Duration)  { n.call(calls.Call{Kind: calls.SyncStream}, d) }
func (n *node) leave()                  { n.call(calls.Call{Kind: calls.Return}, 0) }

// A letter is a message on its way.
type letter struct {
	topic         string
	key           int64
	image, sentAt time.Duration
}

// publish tells the source time as Humble does, by a span around it.
func (n *node) publish(topic string, image time.Duration) letter {
	l := letter{topic: topic, key: int64(n.now + 10*us), image: cmp.Or(image, n.now), sentAt: n.now}
	n.now += 30 * us
	span := calls.Message{Key: int64(l.sentAt), LastKey: int64(n.now), SentAt: l.sentAt}
	n.call(calls.Call{Kind: calls.Publish, Endpoint: n.endpoint("out", topic), Message: span, At: l.image - 5*ms}, 0)
	return l
}

func (n *node) command(image time.Duration) {
	if _, done := n.latencies[image]; !done {
		n.latencies[image] = n.now - image
	}
	n.publish("/cmd", image)
}

func (n *node) take(l letter) {
	n.waitUntil(record.BlockedSignal, l.sentAt+transport)
	n.call(calls.Call{Kind: calls.Invoke, Endpoint: n.endpoint("in", l.topic), Message: calls.Message{Key: l.key}}, 0)
}

func (n *node) tick(at, every time.Duration) {
	n.waitUntil(record.BlockedSignal, at)
	timer := n.endpoint("timer", "")
	timer.Period = every
	n.call(calls.Call{Kind: calls.Invoke, Endpoint: timer}, 0)
}

func (n *node) capture(i int) letter {
	n.tick(slot(i), period)
	defer n.leave()
	return n.publish("/image", 0)
}

// pass takes a message, works on it, and publishes what comes of it.
func (n *node) pass(l letter, work time.Duration, topic string) letter {
	n.take(l)
	defer n.leave()
	n.compute(work)
	return n.publish(topic, l.image)
}

func (n *node) obey(l letter) {
	n.take(l)
	n.compute(ms)
	n.command(l.image)
	n.leave()
}

type result struct {
	*chain.Follower
	messages map[*chain.Chain][]record.Message
	end      time.Duration
}

var toCommand = record.ChainBudget{From: "/image", To: "/cmd", BudgetUS: 50_000}

// follow passes the calls on as the stand-in does: every 25 ms, and thread by thread.
func (r *robot) follow(named ...record.ChainBudget) *result {
	const drainEvery = 25 * ms
	got := &result{messages: map[*chain.Chain][]record.Message{}}
	got.Follower = chain.New(chain.Options{Chains: named}, func(c *chain.Chain, m *record.Message) {
		kept := *m
		kept.Passages = slices.Clone(m.Passages)
		got.messages[c] = append(got.messages[c], kept)
	})
	slices.SortStableFunc(r.calls, func(a, b calls.Call) int {
		return cmp.Or(cmp.Compare(a.End/drainEvery, b.End/drainEvery), b.Thread.TID-a.Thread.TID)
	})
	for i := range r.calls {
		got.Advance(r.calls[i].End/drainEvery*drainEvery - 1)
		got.Add(&r.calls[i])
		got.end = max(got.end, r.calls[i].End)
	}
	got.Close(got.end)
	return got
}

// expect holds the first chain against the robot's own account, message by message.
func (r *robot) expect(t *testing.T, got *result, missing int64) (*chain.Chain, []record.Message) {
	t.Helper()
	c := got.Chains()[0]
	messages := got.messages[c]
	counted := c.Ending(got.end, true).Missing
	for _, m := range messages {
		counted += m.Missing
		if want := r.latencies[m.Start]; m.Latency() != want {
			t.Fatalf("the message at %v took %v, want %v", m.Start-slot(0), m.Latency(), want)
		}
	}
	if len(messages) != len(r.latencies) || counted != missing || c.Unlinked() > 0 {
		t.Errorf("%d messages, %d missing and %d unlinked; want %d and %d",
			len(messages), counted, c.Unlinked(), len(r.latencies), missing)
	}
	return c, messages
}
