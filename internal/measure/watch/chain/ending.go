package chain

import (
	"slices"
	"time"
)

// gaps counts the periods in which a source sent nothing. One that is held up may yet catch up, so a gap is counted
// only once the source is back on its beat.
type gaps struct {
	last, behind time.Duration
	since        int // messages since it fell behind
}

func (g *gaps) take(start, period time.Duration) (missing int64) {
	const patience = 8
	interval := start - g.last
	g.last = start
	if period == 0 {
		return 0
	}
	g.behind = max(g.behind+interval-period, 0)
	g.since++
	if (interval-period).Abs() > period/4 && g.since < patience {
		return 0
	}
	missing = g.owed(period)
	g.behind = 0
	g.since = 0
	return missing
}

func (g *gaps) owed(period time.Duration) int64 {
	if period == 0 {
		return 0
	}
	return int64((g.behind + period/3) / period)
}

// An Ending is what followed a chain's last message.
type Ending struct {
	// Missing counts the messages that never arrived and the periods with none, and Lost the former by their hop.
	Missing int64
	Lost    []int64
	// Ceased says that its source broke off its rhythm, longer before the end than a program takes to shut down.
	// Broken says that its source went on, and that no message has arrived for as long.
	Ceased, Broken bool
}

// Ending finds what it means that no more messages have arrived up to a time. Those that were under way then are not
// missing. If the program has ended, it began to shut down with its source's last message.
func (c *Chain) Ending(until time.Duration, programEnded bool) Ending {
	const slack, shutdown = 250 * time.Millisecond, 2 * time.Second
	e := Ending{Lost: make([]int64, len(c.Hops))}
	if !c.HasMessages() || c.isOptional() {
		return e
	}
	period := c.Period()
	silence := until - c.from.lastStart
	e.Ceased = period > 0 && silence > 3*period+shutdown
	e.Missing = c.missing + c.gaps.owed(period)
	if programEnded {
		until = min(until, c.from.lastStart)
	} else if period > 0 && silence > 3*period+lag {
		e.Missing += int64(silence / period)
	}
	excused := c.excused
	for _, o := range c.unsettled() {
		if until-o.start <= max(c.Budget(), 2*c.usual)+slack || o.arrivalAt(c.to) != nil || c.isSuperseded(o) {
			continue
		}
		if c.mayHaveGoneUnseen(o, excused) {
			excused++
			continue
		}
		e.Broken = e.Broken || c.from.reachOf(c.to).latest < o.start && until-o.start > c.Budget()+3*period+shutdown
		e.Missing++
		if hop := c.furthestHop(o); hop != nil {
			e.Lost[slices.IndexFunc(c.Hops, func(h Hop) bool { return h == *hop })]++
		}
	}
	return e
}

// Reached lists the topics that its source's messages have got to.
func (c *Chain) Reached() (names []string) {
	for _, r := range c.from.reaches {
		names = append(names, r.topic.name)
	}
	return names
}

// HasSource reports whether a watched process has sent anything on its first topic.
func (c *Chain) HasSource() bool { return c.from.lastStart > 0 }

// Topics lists those on which a watched process has sent anything.
func (f *Follower) Topics() (names []string) {
	for _, t := range f.ordered {
		if t.hasPublisher || t.way != nil {
			names = append(names, t.name)
		}
	}
	slices.Sort(names)
	return names
}
