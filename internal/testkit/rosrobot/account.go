package rosrobot

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// Kind is what happened in an Event.
type Kind string

// The kinds of event.
const (
	Start     Kind = "start"      // a subscription's callback began
	End       Kind = "end"        // it ended
	TickStart Kind = "tick-start" // a timer's callback began; the number is 0 if the controller has no path yet
	TickEnd   Kind = "tick-end"   // it ended
	Publish   Kind = "publish"    // the node was about to call publish
	Launch    Kind = "launch"     // the detector was about to launch its kernel
	GPUEnd    Kind = "gpu-end"    // the kernel ended
	Fault     Kind = "fault"      // the node was about to spin for longer
	GPUFault  Kind = "gpu-fault"  // the detector was about to launch a longer kernel
)

// Event is one thing that a node did with a message.
type Event struct {
	Node   Node          `json:"node"`
	Kind   Kind          `json:"kind"`
	Number int           `json:"number"` // of the image or the scan that led to it
	Time   time.Duration `json:"time"`   // on CLOCK_MONOTONIC
}

// Account is the events of all nodes, in order of time.
type Account []Event

// Account is ReadAccount in a test.
func (r Run) Account(t testing.TB) Account {
	t.Helper()
	account, err := r.ReadAccount()
	if err != nil {
		t.Fatal(err)
	}
	return account
}

// ReadAccount reads what the processes wrote as they ended or died.
func (r Run) ReadAccount() (Account, error) {
	var account Account
	for _, nodes := range r.processes {
		text, err := os.ReadFile(filepath.Join(r.dir, string(nodes[0])+".account"))
		if err != nil {
			return nil, err
		}
		for line := range bytes.Lines(text) {
			var event Event
			if err := json.Unmarshal(line, &event); err != nil {
				return nil, fmt.Errorf("the account of %v: %w", nodes, err)
			}
			account = append(account, event)
		}
	}
	slices.SortStableFunc(account, func(a, b Event) int { return cmp.Compare(a.Time, b.Time) })
	return account, nil
}

// Of returns a node's events of one kind.
func (a Account) Of(node Node, kind Kind) Account {
	return slices.DeleteFunc(slices.Clone(a), func(e Event) bool { return e.Node != node || e.Kind != kind })
}

// Message is what became of one image.
type Message struct {
	Number    int
	Published time.Duration // just before the publish on /camera/image_raw, on CLOCK_MONOTONIC
	Arrived   bool          // it led to a publish on /cmd_vel
	Latency   time.Duration // from Published to just before the first such publish
	DelayedIn Node          // where a planted fault met it, if one did
	OnGPU     bool          // that fault was a longer kernel
}

// Messages returns each image that was published, in order.
func (a Account) Messages() []Message {
	var messages []Message
	for _, e := range a.Of(Camera, Publish) {
		messages = append(messages, Message{Number: e.Number, Published: e.Time})
	}
	for _, e := range a {
		if e.Number < 1 || e.Number > len(messages) {
			continue
		}
		m := &messages[e.Number-1]
		switch {
		case e.Kind == Fault || e.Kind == GPUFault:
			m.DelayedIn = e.Node
			m.OnGPU = e.Kind == GPUFault
		case e.Kind == Publish && e.Node == Controller && !m.Arrived:
			m.Arrived = true
			m.Latency = e.Time - m.Published
		}
	}
	return messages
}
