package analysis

import (
	"cmp"
	"slices"
	"time"

	"jetlag/internal/analysis/causes"
	"jetlag/internal/record"
)

// Chain is the figures of one chain. Its messages are its frames, and are in no count of the whole run.
type Chain struct {
	ID       int     `json:"id"`
	Name     string  `json:"name"`
	From     string  `json:"from"`
	To       string  `json:"to"`
	Named    bool    `json:"named,omitempty"` // by the budgets file
	Part     bool    `json:"part,omitempty"`  // It was found, and is only the beginning of another.
	BudgetUS float64 `json:"budget_us,omitempty"`
	// Its latency has end_to_end, and age where the messages have a stamp. It has no kind, and its Watched is nil.
	*Summary
	Missing    int64 `json:"missing"`
	Superseded int64 `json:"superseded,omitempty"`
	Unlinked   int64 `json:"unlinked,omitempty"`
	Rhythm
	Hops []Hop `json:"hops"` // in order of time
	// Typical is a message of about the median latency, and Slowest the worst.
	Typical *Journey `json:"typical,omitempty"`
	Slowest *Journey `json:"slowest,omitempty"`
}

// LongestHop returns the one with the highest median. The chain must have a hop.
func (c *Chain) LongestHop() Hop {
	return slices.MaxFunc(c.Hops, func(x, y Hop) int {
		return cmp.Compare(x.Latency[HopTotal].P50, y.Latency[HopTotal].P50)
	})
}

// MainChains returns those that a report shows. The budgets file's come first, the worst first.
// Those that were found follow, the longest first, except for any that is only the beginning of another.
func (s *Summary) MainChains() []*Chain {
	var named, found []*Chain
	for _, c := range s.AllChains() {
		switch {
		case c.Named:
			named = append(named, c)
		case c.Frames > 0 && (!c.Part || len(s.Chains) == 1):
			found = append(found, c)
		}
	}
	median := func(c *Chain) float64 { return c.Latency[record.EndToEnd.String()].P50 }
	slices.SortStableFunc(named, func(x, y *Chain) int { return cmp.Compare(y.badPercent(), x.badPercent()) })
	slices.SortStableFunc(found, func(x, y *Chain) int {
		return cmp.Or(len(y.Hops)-len(x.Hops), cmp.Compare(median(y), median(x)))
	})
	return append(named, found...)
}

// Hop is the figures of one hop of a chain.
type Hop struct {
	Name     string `json:"name"`
	Input    string `json:"input"`
	Output   string `json:"output"`
	Series   string `json:"pipeline,omitempty"`
	SeriesID int    `json:"-"`
	Assumed  bool   `json:"assumed,omitempty"`
	// Latency has the keys total, queue, host and gpu.
	Latency map[string]Percentiles `json:"latency_us"`
	// Misses counts the chain's misses that are charged to this hop, and Lost its missing messages that ended here.
	Misses int64          `json:"misses"`
	Lost   int64          `json:"lost,omitempty"`
	Causes []causes.Cause `json:"causes,omitempty"`
}

// A Journey is one message's way along a chain.
type Journey struct {
	Frame      int64     `json:"frame"`
	Start      float64   `json:"start_s"` // since the manifest's origin
	Time       time.Time `json:"time,omitzero"`
	EndToEndUS float64   `json:"end_to_end_us"`
	Legs       []Leg     `json:"hops"`
}

// A Leg is the part of a journey in one hop.
type Leg struct {
	Name    string  `json:"name"`
	QueueUS float64 `json:"queue_us"`
	HostUS  float64 `json:"host_us"`
	GPUUS   float64 `json:"gpu_us"`
	// Hop tells it from another leg in the same node.
	Hop record.Hop `json:"-"`
}
