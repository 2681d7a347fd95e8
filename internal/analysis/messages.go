package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"time"

	"jetlag/internal/analysis/causes"
	"jetlag/internal/record"
	"jetlag/internal/sys/stats"
)

// The keys of a hop's latency, and that of a chain's which a series lacks.
const (
	HopTotal = "total"
	HopQueue = causes.PartQueue
	HopHost  = causes.PartHost
	HopGPU   = causes.PartGPU
	ChainAge = "age"
)

// A chain is the messages of one chain so far.
type chain struct {
	described record.Chain
	// frames has each message as a frame that is all end_to_end, so that a chain is counted just as a series is.
	frames     series
	firstIndex int64
	unit       time.Duration

	age  stats.Histogram
	hops []hopTimes // by their place in the description
	// byLatency has a message for each latency that occurred, to within 3%. One of them is the typical one.
	byLatency map[time.Duration]*record.Message
	slowest   *record.Message
}

type hopTimes struct{ total, queue, host, gpu stats.Histogram }

// chainOf returns the chain with this ID, which it begins if need be.
func (a *Analyzer) chainOf(id int) *chain {
	a.sawProgram = true
	if a.chains == nil {
		a.chains = map[int]*chain{}
	}
	if a.chains[id] == nil {
		a.chains[id] = &chain{
			described: record.Chain{ID: id, Name: fmt.Sprint("chain ", id)}, // Its description may be lost.
			frames:    series{isSpan: a.isSpan()},
			byLatency: map[time.Duration]*record.Message{},
		}
	}
	return a.chains[id]
}

func (c *chain) add(messages *record.Messages) {
	c.unit = time.Duration(messages.UnitNS)
	for m := range messages.All() {
		if m.Warmup {
			c.frames.warmup.add(&record.Frame{Index: m.Index, Due: m.Start, Work: m.Latency()})
			continue
		}
		c.count(m)
		c.addTimes(m)
	}
}

func (c *chain) count(m *record.Message) {
	f := record.Frame{Index: m.Index, Due: m.Start, Work: m.Latency(), Missing: m.Missing}
	if c.described.Misses(m) {
		f.Flags = record.Miss
	}
	if c.frames.frames == 0 {
		c.firstIndex = m.Index
	}
	c.frames.add(&f)
	c.frames.distribution.addEndToEnd(f.Work)
}

func (c *chain) addTimes(m *record.Message) {
	if m.Age >= 0 {
		c.age.Add(m.Age)
	}
	for _, p := range m.Passages {
		if p.Hop >= len(c.hops) {
			c.hops = append(c.hops, make([]hopTimes, p.Hop+1-len(c.hops))...)
		}
		times := &c.hops[p.Hop]
		times.total.Add(p.Length())
		times.queue.Add(p.Queue)
		times.host.Add(p.Host)
		times.gpu.Add(p.GPU)
	}
	latency := m.Latency()
	if c.slowest == nil || latency > c.slowest.Latency() {
		c.slowest = m.Clone()
	}
	if c.byLatency[coarse(latency)] == nil {
		c.byLatency[coarse(latency)] = m.Clone()
	}
}

// coarse keeps the six leading bits of a time, which leaves under 2,000 values.
func coarse(d time.Duration) time.Duration {
	dropped := max(bits.Len64(uint64(d))-6, 0)
	return d >> dropped << dropped
}

// size returns about how many bytes it holds.
func (c *chain) size() int {
	const messageSize, passageSize = 100, 32
	size := c.frames.distribution.size() + c.frames.warmup.endToEnd.Size() + c.age.Size()
	for i := range c.hops {
		times := &c.hops[i]
		size += times.total.Size() + times.queue.Size() + times.host.Size() + times.gpu.Size()
	}
	size += len(c.byLatency) * (messageSize + passageSize*record.MaxHops)
	return size + TextWeight*c.described.Msgsize()
}

// sortedChains returns the chains by rising ID.
func (a *Analyzer) sortedChains() []*chain {
	return slices.SortedFunc(maps.Values(a.chains), func(x, y *chain) int {
		return cmp.Compare(x.described.ID, y.described.ID)
	})
}

// summarizeChain returns a chain's figures, were the run to end now.
func (a *Analyzer) summarizeChain(c *chain) *Chain {
	d := &c.described
	counted := c.frames.summarize(ending{served: c.frames.nextIndex(), missing: max(d.MissingAtEnd, 0)}, c.unit)
	s := counted.Summary
	s.Integrity = a.Integrity(c.frames.nextIndex() - c.firstIndex - s.Frames)
	s.Worst = nil // The journeys stand for them.
	if s.Warmup != nil {
		s.Warmup.Worst = nil
	}
	if c.age.Count() > 0 {
		s.Latency[ChainAge] = percentilesOf(&c.age, c.unit)
	}
	for _, doubt := range d.Doubts {
		s.Doubts = append(s.Doubts, Doubt{Doubt: doubt})
	}
	s.setDiagnosis(a.causes.ChainDiagnosis(d.ID, counted.Missing))
	counted.PeriodUS = d.PeriodUS
	return &Chain{
		ID:         d.ID,
		Name:       d.Name,
		From:       d.From,
		To:         d.To,
		Named:      d.Named,
		Part:       d.Part,
		BudgetUS:   d.BudgetUS,
		Summary:    s,
		Missing:    counted.Missing,
		Superseded: d.Superseded,
		Unlinked:   d.Unlinked,
		Rhythm:     counted.Rhythm,
		Hops:       a.summarizeHops(c, s.Causes),
		Typical:    c.journeyOf(c.typical()),
		Slowest:    c.journeyOf(c.slowest),
	}
}

func (a *Analyzer) summarizeHops(c *chain, all []causes.Cause) []Hop {
	places := make([]int, max(len(c.hops), len(c.described.Hops)))
	for i := range places {
		places[i] = i
	}
	depth := func(place int) int { return c.described.HopAt(place).Depth }
	slices.SortStableFunc(places, func(x, y int) int { return cmp.Compare(depth(x), depth(y)) })
	hops := []Hop{}
	for _, place := range places {
		d := c.described.HopAt(place)
		hop := Hop{
			Name:    d.Name,
			Input:   d.Input,
			Output:  d.Output,
			Assumed: d.Assumed,
			Latency: map[string]Percentiles{},
		}
		for _, cause := range all {
			if cause.Cause != causes.NeverSent && cause.HopPlace == place {
				hop.Causes = append(hop.Causes, cause)
				hop.Misses += cause.Misses
				hop.Lost += cause.Missing
			}
		}
		if own := a.series[d.Series]; own != nil {
			hop.Series = own.described.Name
			hop.SeriesID = d.Series
		}
		if place < len(c.hops) && c.hops[place].total.Count() > 0 {
			times := &c.hops[place]
			hop.Latency[HopTotal] = percentilesOf(&times.total, c.unit)
			hop.Latency[HopQueue] = percentilesOf(&times.queue, c.unit)
			hop.Latency[HopHost] = percentilesOf(&times.host, c.unit)
			hop.Latency[HopGPU] = percentilesOf(&times.gpu, c.unit)
		}
		hops = append(hops, hop)
	}
	return hops
}

// typical returns the kept message that is nearest to the median, or nil if there is none.
func (c *chain) typical() *record.Message {
	if c.slowest == nil {
		return nil
	}
	median := c.frames.distribution.figures[record.EndToEnd].Percentile(stats.P50, c.unit)
	return slices.MinFunc(slices.Collect(maps.Values(c.byLatency)), func(x, y *record.Message) int {
		byDistance := cmp.Compare((x.Latency() - median).Abs(), (y.Latency() - median).Abs())
		return cmp.Or(byDistance, cmp.Compare(x.Latency(), y.Latency()))
	})
}

func (c *chain) journeyOf(m *record.Message) *Journey {
	if m == nil {
		return nil
	}
	j := &Journey{Frame: m.Index, Start: m.Start.Seconds(), EndToEndUS: record.Microseconds(m.Latency()), Legs: []Leg{}}
	for _, p := range m.Passages {
		j.Legs = append(j.Legs, Leg{
			Name:    c.described.HopAt(p.Hop).Name,
			QueueUS: record.Microseconds(p.Queue),
			HostUS:  record.Microseconds(p.Host),
			GPUUS:   record.Microseconds(p.GPU),
			Hop:     c.described.HopAt(p.Hop),
		})
	}
	return j
}
