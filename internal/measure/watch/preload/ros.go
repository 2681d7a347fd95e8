package preload

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"jetlag/internal/measure/watch/calls"
	runfile "jetlag/internal/record"
)

// endpoints are those of one process, by their places in the stand-in's table.
type endpoints map[uint16]knownEndpoint

type knownEndpoint struct {
	*calls.Endpoint

	id uint32
}

func isEndpoint(c *record) bool {
	return c.kind == kindEndpoint && c.api < nameSlots && c.name < nameSlots && c.stream <= math.MaxInt32
}

// addEndpoint takes the description that each ring gets of an endpoint before its first call.
func (d *decoder) addEndpoint(c *record) {
	id := uint32(c.object)
	place := uint16(id % mostEntities)
	known, found := d.processEndpoints[place]
	if !found || known.id != id {
		known = knownEndpoint{id: id, Endpoint: &calls.Endpoint{
			Node:   d.names[c.api],
			Topic:  d.names[c.name],
			Period: time.Duration(max(c.amount, 0)),
			Depth:  int(c.stream),
		}}
		d.processEndpoints[place] = known
	}
	d.endpoints[place] = known
}

func (d *decoder) plausibleROS(c *record) bool {
	const furthestAhead = int64(time.Second)
	known := d.endpoints[c.on].Endpoint != nil && c.amount >= 0
	switch calls.Kind(c.kind) {
	case calls.Return:
		return d.running != nil
	case calls.Invoke:
		return known && c.amount <= c.end
	default:
		return known && c.amount <= c.end+furthestAhead && c.stream <= uint64(c.end)
	}
}

func (d *decoder) decodeROS(c *record) {
	call := &d.call
	if call.Kind == calls.Return {
		call.Endpoint = d.running
		d.running = nil
		return
	}
	call.Endpoint = d.endpoints[c.on].Endpoint
	call.Object = 0
	call.Key = int64(c.object)
	call.At = time.Duration(c.amount)
	call.SentAt = time.Duration(c.stream)
	if call.Kind == calls.Invoke {
		call.InProcess = c.api != 0
		d.running = call.Endpoint
	}
	if call.Kind == calls.Publish {
		// If the wall clock was set during the call, the span is too long or negative, and would fit other messages.
		call.LastKey = call.Key + int64(max(within(c.keySpan(), call.End-call.SentAt), 0))
	}
}

// rosDoubts names what kept the stand-in from following ROS 2.
func rosDoubts(troubles uint32, distribution string) (doubts []runfile.Doubt) {
	add := func(trouble uint32, text, next string) {
		if troubles&trouble != 0 {
			doubts = append(doubts, runfile.Doubt{ID: runfile.DoubtUnfollowed, Text: text, Next: next})
		}
	}
	distribution = cmp.Or(distribution, "of an unknown distribution")
	add(rosUnknown, fmt.Sprintf("a process runs on ROS 2 %s, whose nodes jetlag cannot follow", distribution),
		"Run it on Humble or Jazzy.")
	add(rosUntraced, fmt.Sprintf("a process runs on ROS 2 %s that was built without tracepoints", distribution),
		"Use the stock packages, or build ROS 2 without TRACETOOLS_DISABLED.")
	add(rosTooMany, fmt.Sprintf("jetlag had no room for all nodes, publishers, subscriptions and timers of a process, "+
		"of which it follows up to %d", mostEntities), "Spread the nodes over more processes.")
	add(rosNested, "a ROS 2 callback ran within another, which spins an executor",
		"Spin the inner executor on a thread of its own.")
	add(rosSuspended, "a coroutine was suspended on rclpy's multi-threaded executor, where jetlag cannot follow it",
		"Give its node a single-threaded executor.")
	return doubts
}
