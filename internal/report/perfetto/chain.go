package perfetto

import (
	"cmp"
	"slices"
	"time"

	"jetlag/internal/record"
)

const (
	// A message waits so long, by the messages after it, for the frames of its hops. Those may come later in the file.
	longestWait = 10 * time.Second
	mostWaiting = 4096
	// mostRemembered is how many of its latest frames a series keeps, for the messages that come after them.
	mostRemembered = 1 << 14
)

// A drawnSlice is where an arrow can begin or end.
type drawnSlice struct {
	track
	from, to time.Duration
}

// inside returns the nearest instant within the slice. At its very ends, an arrow might bind to a neighbour.
func (s drawnSlice) inside(at time.Duration) time.Duration {
	margin := min(2*time.Nanosecond, (s.to-s.from)/2)
	return min(max(at, s.from+margin), s.to-margin)
}

// A chain draws the messages of one chain, and the arrows between their hops.
type chain struct {
	*events
	group      int
	seriesByID map[int]*series
	described  record.Chain
	messages   lanes
	hops       map[int]*lanes // by their place in the description
	waiting    []*record.Message
}

func (w *Writer) newChain(id int, name string) *chain {
	group := sensorGroup + id
	w.nameGroup(group, "chain "+name)
	return &chain{
		events:     &w.events,
		group:      group,
		seriesByID: w.seriesByID,
		messages:   lanes{events: &w.events, group: group, name: "messages"},
		hops:       map[int]*lanes{},
	}
}

// drawReady draws the messages whose frames have come, or have been waited for long enough.
func (c *chain) drawReady() {
	for len(c.waiting) > 0 {
		m := c.waiting[0]
		isOverdue := len(c.waiting) > mostWaiting || c.waiting[len(c.waiting)-1].Start-m.Start > longestWait
		if !isOverdue && c.awaitsFrames(m) {
			return
		}
		c.draw(m)
		c.waiting = c.waiting[1:]
	}
}

func (c *chain) awaitsFrames(m *record.Message) bool {
	published := m.Start
	for _, p := range m.Passages {
		published += p.Length()
		if s := c.seriesOf(p); s != nil && s.previousEnd < published {
			return true
		}
	}
	return false
}

func (c *chain) seriesOf(p record.Passage) *series {
	return c.seriesByID[c.described.HopAt(p.Hop).Series]
}

func (c *chain) draw(m *record.Message) {
	c.drawWhole(m)
	var previous drawnSlice
	sent := m.Start
	for i, p := range m.Passages {
		queue, work := c.drawPassage(m, p, sent)
		if i == 0 {
			previous = queue
		}
		published := sent + p.Length()
		if frame, found := c.seriesOf(p).frameAt(published); found {
			work = frame
		}
		if previous.track != work.track || i > 0 {
			c.arrow(quote(c.described.HopAt(p.Hop).Input), previous, sent, work, sent+p.Queue)
		}
		previous = work
		sent = published
	}
}

func (c *chain) drawWhole(m *record.Message) {
	name := `"message"`
	if m.Warmup {
		name = `"warm-up message"`
	} else if c.described.Misses(m) {
		name = `"missed message"`
	}
	us := record.Microseconds(m.Latency())
	args := []arg{number("message", m.Index), decimal("end_to_end_us", us)}
	if m.Age >= 0 {
		args = append(args, decimal("age_us", record.Microseconds(m.Age)))
	}
	t := c.messages.take(m.Start, m.Start+m.Latency())
	if m.Missing > 0 {
		c.instant(t, `"missing before this"`, m.Start, number("messages", m.Missing))
	}
	c.slice(t, name, m.Start, m.Latency(), args...)
	c.counter(c.group, `"end_to_end"`, m.Start, decimal("us", us))
}

// drawPassage draws a hop's time, from when its input was sent, in a row of that hop.
func (c *chain) drawPassage(m *record.Message, p record.Passage, sent time.Duration) (queue, work drawnSlice) {
	hop := c.described.HopAt(p.Hop)
	if c.hops[p.Hop] == nil {
		c.hops[p.Hop] = &lanes{events: c.events, group: c.group, name: hop.Name}
	}
	t := c.hops[p.Hop].take(sent, sent+p.Length())
	queue = drawnSlice{track: t, from: sent, to: sent + p.Queue}
	work = drawnSlice{track: t, from: queue.to, to: sent + p.Length()}
	args := []arg{number("message", m.Index), text("input", hop.Input), text("output", hop.Output)}
	if hop.Assumed {
		args = append(args, arg{"assumed", "true"})
	}
	c.slice(t, `"queue and transport"`, queue.from, p.Queue, args...)
	args = append(args, decimal("host_us", record.Microseconds(p.Host)), decimal("gpu_us", record.Microseconds(p.GPU)))
	c.slice(t, `"work"`, work.from, work.to-work.from, args...)
	return queue, work
}

// remember keeps where a frame was drawn.
func (s *series) remember(frame drawnSlice) {
	if s.isHop {
		s.drawn = append(s.drawn[max(len(s.drawn)-mostRemembered+1, 0):], frame)
	}
}

// frameAt returns the frame in which something was published. It may be asked of nil.
func (s *series) frameAt(published time.Duration) (_ drawnSlice, found bool) {
	if s == nil {
		return drawnSlice{}, false
	}
	// A frame may end as it publishes, and the two times are rounded apart.
	endsLater := func(frame drawnSlice, at time.Duration) int { return cmp.Compare(frame.to+2*s.unit, at) }
	i, _ := slices.BinarySearchFunc(s.drawn, published, endsLater)
	if i == len(s.drawn) || s.drawn[i].from > published {
		return drawnSlice{}, false
	}
	return s.drawn[i], true
}
