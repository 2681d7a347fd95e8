package history

import (
	"math"
	"slices"
	"time"

	"jetlag/internal/sys/stats"
)

// A page is what some of a run's batches add up to.
type page struct {
	Seen     Seen      `json:"seen"`
	Cells    []Cell    `json:"cells,omitempty"`
	Climates []Climate `json:"climates,omitempty"`

	revision uint64 // of its record, or zero
	unsaved  bool
	settled  bool // all its intervals have the greatest width
}

// Interval is some seconds since a run's origin. It has its last second too.
type Interval struct {
	From int32 `json:"from"`
	To   int32 `json:"to"`
}

func (i *Interval) widen(other Interval) {
	i.From = min(i.From, other.From)
	i.To = max(i.To, other.To)
}

// A Cell is one subject's frames in an interval.
type Cell struct {
	Subject int `json:"subject"`
	Interval
	Latency []byte        `json:"latency,omitempty"` // a packed [stats.Coarse]
	Max     time.Duration `json:"max_ns,omitempty"`
	Misses  int64         `json:"misses,omitempty"`
	Missing int64         `json:"missing,omitempty"`
	*Seldom `json:"seldom,omitempty"`

	// These follow from Latency.
	frames int64
	median time.Duration
}

// Seldom is what most cells lack. A cell's is replaced, and never changed.
type Seldom struct {
	// Revocable has the missing periods that no withdrawal was known to precede, and RevocableSeq their last batch.
	Revocable    int64  `json:"revocable,omitempty"`
	RevocableSeq uint64 `json:"revocable_seq,omitempty"`
	// Unjudged has those of a chain's latencies that came before its budget, in batches with a miss.
	Unjudged []byte `json:"unjudged,omitempty"`
	// Causes counts the summaries that gave each as that of the latest incident.
	Causes []Votes `json:"causes,omitempty"`
}

// Votes is how often a cause was given.
type Votes struct {
	Cause string `json:"cause"`
	Count int64  `json:"count"`
}

// addVotes keeps to a few more causes than jetlag has.
func addVotes(all []Votes, more []Votes) []Votes {
	const mostCauses = 40
	for _, v := range more {
		if i := slices.IndexFunc(all, func(own Votes) bool { return own.Cause == v.Cause }); i >= 0 {
			all[i].Count += v.Count
		} else if len(all) < mostCauses {
			all = append(all, Votes{shared(v.Cause), v.Count})
		}
	}
	return all
}

func (c *Cell) setLatency(h *stats.Coarse) {
	c.Latency = h.Pack()
	c.frames = h.Count()
	c.median = h.Percentile(stats.P50)
}

func unpack(parts ...[]byte) *stats.Coarse {
	h := new(stats.Coarse)
	for _, packed := range parts {
		h.AddPacked(packed)
	}
	return h
}

func (c *Cell) merge(other *Cell) {
	c.widen(other.Interval)
	if other.Latency != nil {
		c.setLatency(unpack(c.Latency, other.Latency))
	}
	c.Max = max(c.Max, other.Max)
	c.Misses += other.Misses
	c.Missing += other.Missing
	switch {
	case c.Seldom == nil:
		c.Seldom = other.Seldom
	case other.Seldom != nil:
		c.Seldom = &Seldom{
			Revocable:    c.Revocable + other.Revocable,
			RevocableSeq: max(c.RevocableSeq, other.RevocableSeq),
			Unjudged:     unpack(c.Unjudged, other.Unjudged).Pack(),
			Causes:       addVotes(slices.Clone(c.Causes), other.Causes),
		}
	}
}

// Climate is the board's power and its hottest sensor in an interval.
type Climate struct {
	Interval
	Watts   Mean `json:"watts,omitzero"`
	Celsius Mean `json:"celsius,omitzero"`
}

// A Mean weighs each value by the seconds that it stands for.
type Mean struct {
	Sum     float64 `json:"sum"`
	Seconds float64 `json:"seconds"`
	Max     float64 `json:"max"`
}

func (m *Mean) merge(other Mean) {
	if other.Seconds == 0 {
		return
	}
	if m.Seconds == 0 || other.Max > m.Max {
		m.Max = other.Max
	}
	m.Sum += other.Sum
	m.Seconds += other.Seconds
}

func (c *Climate) merge(other *Climate) {
	c.widen(other.Interval)
	c.Watts.merge(other.Watts)
	c.Celsius.merge(other.Celsius)
}

const (
	day    = 24 * time.Hour
	widest = day
)

// widthAt returns how long the intervals of an age are. Each width divides the next, and they begin at midnight UTC.
func widthAt(age time.Duration) time.Duration {
	switch {
	case age < 15*time.Minute:
		return time.Minute
	case age < 2*time.Hour:
		return 10 * time.Minute
	case age < 2*day:
		return time.Hour
	case age < 8*day:
		return 6 * time.Hour
	}
	return widest
}

// A slot is an interval of the calendar.
type slot struct {
	start int64
	width time.Duration
}

// slotOf returns the widest slot that a second of a run may share, which is one that is old enough to its end.
func slotOf(origin time.Time, second int32, now time.Time) slot {
	at := after(origin, second)
	width := widthAt(now.Sub(at))
	for {
		start := at.Truncate(width)
		allowed := widthAt(now.Sub(start.Add(width)))
		if allowed >= width {
			return slot{start.Unix(), width}
		}
		width = narrower(width)
	}
}

func narrower(width time.Duration) time.Duration {
	widths := []time.Duration{time.Minute, 10 * time.Minute, time.Hour, 6 * time.Hour, widest}
	return widths[slices.Index(widths, width)-1]
}

func (s slot) has(origin time.Time, second int32) bool {
	since := origin.Unix() + int64(second) - s.start
	return since >= 0 && since < int64(s.width/time.Second)
}

// mostCells keeps a page within a message, also with every pipeline that a run can have.
const mostCells = 1500

// tidy merges the intervals that have come to share a slot.
func (p *page) tidy(origin, now time.Time) {
	before := len(p.Cells) + len(p.Climates)
	p.settled = true
	p.mergeBy(func(second int32) slot {
		s := slotOf(origin, second, now)
		p.settled = p.settled && s.width == widest
		return s
	})
	for width := int64(240); len(p.Cells)+len(p.Climates) > mostCells && width < 4*math.MaxInt32; width *= 4 {
		p.mergeBy(func(second int32) slot { return slot{start: int64(second) / width} })
	}
	p.unsaved = p.unsaved || len(p.Cells)+len(p.Climates) < before
}

func (p *page) mergeBy(slotOf func(second int32) slot) {
	type key struct {
		slot
		subject int
	}
	p.Cells = mergeAlike(p.Cells, func(c *Cell) key { return key{slotOf(c.From), c.Subject} }, (*Cell).merge)
	p.Climates = mergeAlike(p.Climates, func(c *Climate) slot { return slotOf(c.From) }, (*Climate).merge)
}

// mergeAlike merges each entry into the first that has its key.
func mergeAlike[T any, K comparable](all []T, keyOf func(*T) K, merge func(into, other *T)) []T {
	places := map[K]int{}
	kept := all[:0]
	for i := range all {
		key := keyOf(&all[i])
		if place, found := places[key]; found {
			merge(&kept[place], &all[i])
		} else {
			places[key] = len(kept)
			kept = append(kept, all[i])
		}
	}
	if len(kept) < len(all) {
		return slices.Clone(kept) // That frees the rest.
	}
	return kept
}

func (r *run) pageOf(seq uint64) *page {
	number := seq / pageSize
	if r.pages[number] == nil {
		r.pages[number] = new(page)
	}
	return r.pages[number]
}
