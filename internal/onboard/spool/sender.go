package spool

import "cmp"

// A Sender is who a batch came from. Senders share the spool's room evenly once they want more than there is.
type Sender uint8

// Agent is the sender of the agent's own batches, of root's, and of those whose envelope names no other.
const Agent Sender = 0

// SenderOf returns the sender that stands for a user. Users whose ids differ by a multiple of 255 share one.
func SenderOf(user uint32) Sender {
	if user == 0 {
		return Agent
	}
	return Sender(1 + user%255)
}

// runWeight is the least that a run in a segment counts for. Readers keep each run in memory, so the cap must bound
// their number too.
const runWeight = 2 << 10

// loads say how much of something each sender has.
type loads map[Sender]int64

// heaviest returns the sender that has the most. Of equals, it is never the agent.
func (l loads) heaviest() (most Sender) {
	for sender, load := range l {
		if cmp.Or(cmp.Compare(load, l[most]), cmp.Compare(sender, most)) > 0 {
			most = sender
		}
	}
	return most
}
