package record

import (
	"errors"
	"iter"
	"slices"
	"time"
)

//msgp:ignore Message Passage

// A Message is one input's way along a chain.
type Message struct {
	Index  int64
	Warmup bool
	Start  time.Duration // when it was published, since the manifest's origin
	// Age is how old its header's stamp was by then. It is negative if it has none on the same clock.
	Age time.Duration
	// Missing counts the messages just before it that never arrived, and the periods in which none was sent.
	Missing  int64
	Passages []Passage // in order of time
}

// A Passage is the time that a message spent in one hop.
type Passage struct {
	Hop int // its place in [Chain.Hops]
	// Queue is the transport and the wait until the work began, GPU the waits for the GPU, and Host the rest.
	Queue, Host, GPU time.Duration
}

// Length returns the passage's whole time.
func (p Passage) Length() time.Duration { return p.Queue + p.Host + p.GPU }

// Latency returns the message's end_to_end.
func (m *Message) Latency() (sum time.Duration) {
	for _, p := range m.Passages {
		sum += p.Length()
	}
	return sum
}

// Clone returns a copy that shares nothing with the message.
func (m *Message) Clone() *Message {
	clone := *m
	clone.Passages = slices.Clone(m.Passages)
	return &clone
}

// maxBatchPassages keeps a batch far below the reader's limit.
const maxBatchPassages = 8192

// Messages holds consecutive messages of one chain. Whether one missed follows from the chain's budget.
type Messages struct {
	Chain  int   `json:"chain"`
	First  int64 `json:"first"`
	Warmup bool  `json:"warmup,omitempty"`
	UnitNS int64 `json:"unit_ns"`
	// Bad says that one of them missed the budget that it was recorded with, or follows missing ones.
	Bad bool `json:"bad,omitempty"`

	// These have an entry for each message. A start counts from the one before, and an age is one more than it is,
	// or zero.
	Start    []uint64 `json:"start"`
	Age      []uint64 `json:"age"`
	Missing  []uint64 `json:"missing"`
	Passages []uint64 `json:"passages"`
	// These have one for each passage.
	Hop   []uint64 `json:"hop"`
	Queue []uint64 `json:"queue"`
	Host  []uint64 `json:"host"`
	GPU   []uint64 `json:"gpu"`

	latest uint64
}

// Len returns the number of messages.
func (c *Messages) Len() int { return len(c.Start) }

// Takes reports whether m can be the next message. If not, it belongs in a new batch.
func (c *Messages) Takes(m *Message) bool {
	follows := m.Warmup == c.Warmup && m.Index == c.First+int64(c.Len())
	return c.Len() == 0 || follows && len(c.Hop)+len(m.Passages) <= maxBatchPassages
}

// Append adds a message that the batch takes. It rounds the ends of its parts, so that those add up to its latency.
func (c *Messages) Append(m *Message) {
	round := func(d time.Duration) uint64 { return uint64((max(int64(d), 0) + c.UnitNS/2) / c.UnitNS) }
	if c.Len() == 0 {
		c.First = m.Index
		c.Warmup = m.Warmup
	}
	start := max(round(m.Start), c.latest)
	c.Start = append(c.Start, start-c.latest)
	c.latest = start
	var age uint64
	if m.Age >= 0 {
		age = round(m.Age) + 1
	}
	c.Age = append(c.Age, age)
	c.Missing = append(c.Missing, uint64(min(max(m.Missing, 0), largestCount)))
	c.Passages = append(c.Passages, uint64(len(m.Passages)))
	var at time.Duration
	next := func(part time.Duration) uint64 {
		before := round(at)
		at += max(part, 0)
		return round(at) - before
	}
	for _, p := range m.Passages {
		c.Hop = append(c.Hop, uint64(p.Hop))
		c.Queue = append(c.Queue, next(p.Queue))
		c.Host = append(c.Host, next(p.Host))
		c.GPU = append(c.GPU, next(p.GPU))
	}
}

// All yields the messages of a batch that was read or made here. Each is valid until the next.
func (c *Messages) All() iter.Seq[*Message] {
	return func(yield func(*Message) bool) {
		span := func(entry uint64) time.Duration { return time.Duration(int64(entry) * c.UnitNS) }
		m := Message{Warmup: c.Warmup}
		passage := 0
		for i := range c.Len() {
			m.Index = c.First + int64(i)
			m.Start += span(c.Start[i])
			m.Age = NotMeasured
			if c.Age[i] > 0 {
				m.Age = span(c.Age[i] - 1)
			}
			m.Missing = int64(c.Missing[i])
			m.Passages = m.Passages[:0]
			for range c.Passages[i] {
				m.Passages = append(m.Passages, Passage{
					Hop:   int(c.Hop[passage]),
					Queue: span(c.Queue[passage]),
					Host:  span(c.Host[passage]),
					GPU:   span(c.GPU[passage]),
				})
				passage++
			}
			if !yield(&m) {
				return
			}
		}
	}
}

var errBadMessages = errors.New("the columns of its messages do not fit together")

// check makes sure that All stays within the columns, and that no sum of times overflows.
func (c *Messages) check() error {
	const longestRun, longestPart = 100 * 365 * 24 * time.Hour, 365 * 24 * time.Hour
	if c.Chain < 1 || c.Chain > MaxChains || c.First < 0 || c.First > largestCount ||
		CheckResolution(time.Duration(c.UnitNS), 0) != nil {
		return errBadMessages
	}
	fits := func(column []uint64, length int, most uint64) bool {
		return len(column) == length && !slices.ContainsFunc(column, func(entry uint64) bool { return entry > most })
	}
	messages, passages := c.Len(), len(c.Hop)
	run, part := uint64(int64(longestRun)/c.UnitNS), uint64(int64(longestPart)/c.UnitNS)
	sound := max(messages, passages) <= maxBatchPassages &&
		fits(c.Start, messages, run) && fits(c.Age, messages, part) && fits(c.Missing, messages, largestCount) &&
		fits(c.Passages, messages, MaxHops) && fits(c.Hop, passages, MaxHops-1) &&
		fits(c.Queue, passages, part) && fits(c.Host, passages, part) && fits(c.GPU, passages, part)
	var start, counted uint64
	for i := 0; sound && i < messages; i++ {
		start += c.Start[i]
		counted += c.Passages[i]
		sound = start <= run
	}
	if !sound || counted != uint64(passages) {
		return errBadMessages
	}
	return nil
}
