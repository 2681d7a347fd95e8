package record

import "fmt"

// MaxChains is the most chains that a file holds, and MaxHops the most hops of one.
const (
	MaxChains = 64
	MaxHops   = 32
)

// Chain describes the way of messages from one topic or NVTX name to another. It comes before its messages, and again
// from time to time; the latest counts.
type Chain struct {
	ID   int    `json:"id"` // from 1; chains are numbered apart from series
	Name string `json:"name"`
	From string `json:"from"`
	To   string `json:"to"`
	// Named says that the budgets file asks for it. Otherwise jetlag found it, and it has no budget.
	Named    bool    `json:"named,omitempty"`
	BudgetUS float64 `json:"budget_us,omitempty"`
	// Part says that a chain which was found has turned out to be only the beginning of another.
	Part bool `json:"part,omitempty"`
	// PeriodUS is the rhythm of its source, if that has one.
	PeriodUS float64 `json:"period_us,omitempty"`
	// Hops only grows. Where there are several ways, a message takes only some of them.
	Hops []Hop `json:"hops,omitempty"`

	// Superseded counts the messages that a timer, which was on time, passed over for a later one.
	// They are not missing.
	Superseded int64 `json:"superseded,omitempty"`
	// Unlinked counts the messages that its nodes took, and whose publishing could not be found.
	Unlinked int64 `json:"unlinked,omitempty"`
	// MissingAtEnd counts the messages after its last that never arrived, and the periods in which none was sent.
	MissingAtEnd int64   `json:"missing_at_end,omitempty"`
	Doubts       []Doubt `json:"doubts,omitempty"`
}

// Misses reports whether a message took longer than the chain's budget, if it has one.
func (c *Chain) Misses(m *Message) bool {
	return c.BudgetUS > 0 && Microseconds(m.Latency()) > c.BudgetUS
}

// HopAt returns the hop of a passage. The description that has it may be lost, and it then has only a number.
func (c *Chain) HopAt(place int) Hop {
	if place < len(c.Hops) {
		return c.Hops[place]
	}
	return Hop{Name: fmt.Sprint("hop ", place+1), Depth: place}
}

// A Hop lasts from when a message was published until the next one was, which it led to.
type Hop struct {
	Name   string `json:"name"` // of the node; with NVTX, of the mark or range
	Input  string `json:"input"`
	Output string `json:"output"`
	// Depth is the most hops that have come before it, and so gives their order.
	Depth int `json:"depth"`
	// Series is the one in whose frame the output is published, if there is one.
	Series int `json:"pipeline,omitempty"`
	// Assumed says that the output comes from a timer or another thread, which is taken to use the latest input.
	Assumed bool `json:"assumed,omitempty"`
	// Lost counts the missing messages that got as far as its input, and no further.
	Lost int64 `json:"lost,omitempty"`
}

// The ids of the doubts that only a chain has.
const (
	DoubtNoSuchChain = "no-such-chain" // no message went from its start to its end
	DoubtUnlinked    = "unlinked"      // too many of its messages could not be followed
	DoubtChainCeased = "chain-ceased"  // its messages ceased seconds before the recording ended
)
