package chain

import (
	"cmp"
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/record"
	"jetlag/internal/sys/stats"
)

// Chain is the way from one topic to another. Its fields change as the run goes on.
type Chain struct {
	ID    int                 // from 1
	Entry *record.ChainBudget // nil for one that was found
	Hops  []Hop
	// Superseded counts the messages that were passed over on purpose.
	Superseded int64

	follower *Follower
	from, to *topic
	next     int64 // the place among all of its source's origins of the one to settle next

	// usual is the latency of its first messages, or zero until that is known. Slower ones are start-up until steady.
	usual  time.Duration
	steady bool
	// missing counts those since the last that arrived, and unlinkedBefore the takes that were not linked at start-up.
	missing, unlinkedBefore int64
	gaps                    gaps
	// arrived counts its messages, and excused those that may have arrived by a way that was not seen.
	arrived, excused int64
}

// Hop is one of a chain's, with where its output comes from.
type Hop struct {
	record.Hop
	Thread   *calls.Thread
	Callback *calls.Endpoint // or nil

	input, output *topic
}

// From returns the name of its first topic.
func (c *Chain) From() string { return c.from.name }

// To returns the name of its last topic.
func (c *Chain) To() string { return c.to.name }

// Period returns the rhythm of its source, or zero.
func (c *Chain) Period() time.Duration { return c.from.period }

// IsPart reports whether it was found, and its messages have since been seen to go further.
func (c *Chain) IsPart() bool { return c.Entry == nil && c.from.reachOf(c.to).continued }

// HasMessages reports whether any has arrived.
func (c *Chain) HasMessages() bool { return c.usual > 0 }

// Unlinked counts the messages that its nodes took after its start-up, and whose publishing is not known.
func (c *Chain) Unlinked() int64 {
	if !c.steady {
		return 0
	}
	return max(c.unlinked()-c.unlinkedBefore, 0)
}

func (c *Chain) unlinked() (n int64) {
	for i, hop := range c.Hops {
		if !slices.ContainsFunc(c.Hops[:i], func(earlier Hop) bool { return earlier.input == hop.input }) {
			n += hop.input.unlinked
		}
	}
	return n
}

// Budget returns zero if it has none.
func (c *Chain) Budget() time.Duration {
	if c.Entry == nil {
		return 0
	}
	return time.Duration(c.Entry.BudgetUS * float64(time.Microsecond))
}

func (c *Chain) isOptional() bool { return c.Entry != nil && c.Entry.Optional }

func (c *Chain) unsettled() []*origin { return c.from.origins[c.next-c.from.dropped:] }

// settle passes on the messages whose fate is known, in the order in which they began.
func (c *Chain) settle(closing bool) {
	const reordering = time.Second
	now := c.follower.now
	reached := c.from.reachOf(c.to)
	if c.usual == 0 && reached != nil && !c.learn(reached, closing) {
		return
	}
	origins := c.unsettled()
	for i, o := range origins {
		arrival := o.arrivalAt(c.to)
		overtaken := reached != nil && reached.latest > o.start && (closing || now-o.start > reordering+c.Budget())
		if arrival == nil && !overtaken && now-o.start < longestJourney && len(origins)-i < mostOrigins {
			return
		}
		c.next++
		if c.steady && !c.isOptional() {
			c.missing += c.gaps.take(o.start, c.Period())
		}
		if arrival != nil {
			c.pass(arrival)
		} else if c.steady {
			c.lose(o)
		}
	}
}

// learn finds the usual latency and the source's rhythm, and reports whether enough messages have come for that.
func (c *Chain) learn(reached *reach, closing bool) bool {
	const enough, longest = 32, 10 * time.Second
	isDue := closing || c.follower.now-reached.since > longest || len(c.unsettled()) >= mostOrigins
	if reached.count < enough && !isDue {
		return false
	}
	var latencies []time.Duration
	for _, o := range c.unsettled() {
		if arrival := o.arrivalAt(c.to); arrival != nil {
			latencies = append(latencies, max(arrival.at-o.start, 1))
		}
	}
	if len(latencies) > 0 {
		c.usual = stats.Median(slices.Sorted(slices.Values(latencies)))
	}
	if c.from.period == 0 {
		c.from.learnRhythm()
	}
	return true
}

func (c *Chain) pass(arrival *trail) {
	o := arrival.origin
	m := &c.follower.message
	*m = record.Message{Start: o.start, Age: record.NotMeasured, Missing: c.missing, Passages: m.Passages[:0]}
	if o.stamp != 0 {
		m.Age = max(o.start-o.stamp, 0)
	}
	c.addPassages(m, arrival)
	c.missing = 0
	c.arrived++
	// The first messages wait for nodes that are loading, and for the first inference.
	if !c.steady && (c.follower.options.CountStartUp || m.Latency() <= 2*c.usual+time.Millisecond) {
		c.steady = true
		c.unlinkedBefore = c.unlinked()
		c.gaps.last = o.start
	}
	m.Warmup = !c.steady
	c.follower.emit(c, m)
}

func (c *Chain) addPassages(m *record.Message, t *trail) {
	if t.before == nil {
		return
	}
	c.addPassages(m, t.before)
	host := t.at - t.before.at - t.queue - t.gpu
	m.Passages = append(m.Passages, record.Passage{Hop: c.placeOf(t), Queue: t.queue, Host: host, GPU: t.gpu})
}

// placeOf returns that of a trail's last hop among the chain's. Beyond the most hops, the last one stands for the rest.
func (c *Chain) placeOf(t *trail) int {
	i := slices.IndexFunc(c.Hops, func(h Hop) bool {
		return h.input == t.before.topic && h.output == t.topic && h.Name == t.via.name && h.Assumed == t.via.assumed
	})
	if i < 0 && len(c.Hops) == record.MaxHops {
		c.Hops[record.MaxHops-1].Name = "other hops"
		return record.MaxHops - 1
	}
	if i < 0 {
		i = len(c.Hops)
		added := Hop{input: t.before.topic, output: t.topic}
		added.Hop = record.Hop{Name: t.via.name, Input: added.input.name, Output: t.topic.name, Assumed: t.via.assumed}
		c.Hops = append(c.Hops, added)
	}
	hop := &c.Hops[i]
	hop.Depth = max(hop.Depth, t.hops-1)
	hop.Thread = t.via.thread
	hop.Callback = t.via.callback
	return i
}

// lose accounts for an origin that never arrived.
func (c *Chain) lose(o *origin) {
	if c.isSuperseded(o) {
		c.Superseded++
		return
	}
	if c.mayHaveGoneUnseen(o, c.excused) {
		c.excused++
		return
	}
	c.missing++
	if hop := c.furthestHop(o); hop != nil {
		hop.Lost++
	}
}

// IsDoubtful reports whether so many takes were not linked that its figures cannot be trusted.
// One in a thousand changes none of them much.
func IsDoubtful(unlinked, arrived int64) bool { return 1000*unlinked > arrived }

// mayHaveGoneUnseen reports whether a node has since taken a message of unknown origin, which may have been this one.
// That holds only where it puts the chain in doubt, so that no loss is hidden from a pass.
func (c *Chain) mayHaveGoneUnseen(o *origin, excused int64) bool {
	tookUnknown := func(h Hop) bool { return h.input.unlinkedAt >= o.start }
	return excused < c.Unlinked() && IsDoubtful(c.Unlinked(), c.arrived) && slices.ContainsFunc(c.Hops, tookUnknown)
}

// isSuperseded excuses no message that was late already when it reached the node which passed it over.
func (c *Chain) isSuperseded(o *origin) bool {
	return slices.ContainsFunc(o.supersessions, func(s supersession) bool {
		isOnTheWay := slices.ContainsFunc(c.Hops, func(h Hop) bool { return h.output == s.towards })
		return isOnTheWay && s.age <= cmp.Or(c.Budget(), longestJourney)
	})
}

// furthestHop returns the deepest whose input the origin reached, or nil.
func (c *Chain) furthestHop(o *origin) (furthest *Hop) {
	for i := range c.Hops {
		hop := &c.Hops[i]
		reached := hop.input == c.from || o.arrivalAt(hop.input) != nil
		if reached && (furthest == nil || hop.Depth > furthest.Depth) {
			furthest = hop
		}
	}
	return furthest
}
