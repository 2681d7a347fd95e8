// Package counters sums what a board's pipelines and chains have done, across runs, in counts that only rise.
// The hub and the agent both keep them for Prometheus.
package counters

import (
	"cmp"
	"slices"
	"time"

	"jetlag/internal/sys/stats"
)

const (
	// Most is how many pipelines and chains of a board are counted by their names.
	Most = 64
	// Others is the name under which the rest of each kind are counted together.
	Others = "(others)"
	// IdleAfter is how long after its last rise a counter's place may go to another.
	IdleAfter = time.Hour
)

// A Key names a pipeline or a chain. Namesakes count together.
type Key struct{ Kind, Name string }

// Counts are of frames, or of a chain's messages. The frames are those in Latency.
type Counts struct {
	Misses, Missing int64
	Latency         stats.Coarse
	Sum             time.Duration // of the latencies
}

// Merge adds other counts to these.
func (c *Counts) Merge(other *Counts) {
	c.Misses += other.Misses
	c.Missing += other.Missing
	c.Latency.Merge(&other.Latency)
	c.Sum += other.Sum
}

// A Counter has all that was added under a key.
type Counter struct {
	Key
	Counts
	HasBudget bool      // at the latest addition
	At        time.Time // when it began, or last rose
}

// A Set has the counters of one board. The zero value is ready.
type Set struct {
	named, others map[Key]*Counter
}

// Add takes what is new of a pipeline or a chain.
func (s *Set) Add(news *Counter) {
	if s.named == nil {
		s.named = map[Key]*Counter{}
		s.others = map[Key]*Counter{}
	}
	among, key := s.named, news.Key
	if key.Name == Others || s.named[key] == nil && !s.makeRoom(news) {
		among, key = s.others, Key{key.Kind, Others}
	}
	if among[key] == nil {
		among[key] = &Counter{Key: key, At: news.At}
	}
	c := among[key]
	c.Merge(&news.Counts)
	c.HasBudget = news.HasBudget
	if news.Latency.Count()+news.Missing > 0 {
		c.At = news.At
	}
}

// makeRoom reports whether there is a place. One with a budget may take that of one with none.
func (s *Set) makeRoom(newcomer *Counter) bool {
	if len(s.named) < Most {
		return true
	}
	for key, c := range s.named {
		if newcomer.At.Sub(c.At) > IdleAfter || newcomer.HasBudget && !c.HasBudget {
			delete(s.named, key)
			return true
		}
	}
	return false
}

// All returns copies, with pipelines before chains, and each kind by name. It may be asked of nil.
func (s *Set) All() (all []Counter) {
	if s == nil {
		return nil
	}
	for _, among := range []map[Key]*Counter{s.named, s.others} {
		for _, c := range among {
			copied := Counter{Key: c.Key, HasBudget: c.HasBudget, At: c.At}
			copied.Merge(&c.Counts)
			all = append(all, copied)
		}
	}
	slices.SortFunc(all, func(x, y Counter) int {
		return cmp.Or(cmp.Compare(y.Kind, x.Kind), cmp.Compare(x.Name, y.Name))
	})
	return all
}
