package causes

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// The causes that only a chain has, and those of a frame that are told in another way for a chain.
const (
	InQueue        = "queue"
	BehindCallback = "behind-callback"
	OwnBacklog     = "backlog"
	Lost           = "lost"
	NeverSent      = "never-sent"
	OverBudget     = "over-budget"
	Unexplained    = "unexplained"
)

// The parts of a hop.
const (
	PartQueue = "queue"
	PartHost  = "host"
	PartGPU   = "gpu"
)

var hopParts = []string{PartQueue, PartHost, PartGPU}

func partOf(p record.Passage, part string) time.Duration {
	switch part {
	case PartQueue:
		return p.Queue
	case PartHost:
		return p.Host
	}
	return p.GPU
}

// A blame is what a chain's misses are counted by.
type blame struct {
	hop         int
	cause, part string
	other       int // the ID of the series that it waited behind, or zero
}

// A culprit is what one miss is charged to.
type culprit struct {
	blame
	account account
	grew    string // the part in which the message itself lost the time
	// since tells one stall from the next: it is when the slow work, or else the wait, began.
	since time.Duration
}

func (c culprit) isSame(other culprit) bool { return c.blame == other.blame && c.since == other.since }

// A hopSearch finds the culprits of some of a chain's misses.
type hopSearch struct {
	*Analyzer
	chain   *record.Chain
	usual   *usualTimes
	normals map[*series]*normal // those that have been needed
}

// A delay is the part of a passage that grew.
type delay struct {
	hop         int
	part        string
	took, usual time.Duration
	// The message reached the hop, its work began, and it left. The message before it left at ahead.
	arrived, began, left, ahead time.Duration
}

func (d *delay) growth() time.Duration { return d.took - d.usual }

func (d *delay) culprit(cause, evidence, remedy string) culprit {
	return culprit{
		blame:   blame{hop: d.hop, cause: cause, part: d.part},
		account: account{evidence: evidence, remedy: remedy},
		grew:    d.part,
		since:   d.arrived,
	}
}

// behindEarlier returns how long the message waited while the hop was busy with the one before it.
func (d *delay) behindEarlier() time.Duration { return min(d.ahead, d.began) - d.arrived }

// isBehindEarlier reports whether that explains a queue's growth.
func (d *delay) isBehindEarlier() bool { return d.behindEarlier() >= d.growth()/2 }

func (d *delay) backlog() culprit {
	found := d.culprit(OwnBacklog, "it waited "+span(d.behindEarlier())+" while the hop was busy with earlier messages",
		"The hop does not keep up with its input. Make it faster, feed it fewer messages, "+
			"or give its queue a depth of 1, so that it takes only the latest.")
	found.part = PartQueue
	found.grew = PartQueue
	found.since = 0 // It is one stall for as long as it lasts.
	return found
}

// delayOf returns the part that is furthest above a base, in the hop that is furthest above it.
func delayOf(m *miss, base *usualTimes) (d delay) {
	var most time.Duration
	at := m.Start
	for i, p := range m.Passages {
		usual := base.hops[p.Hop]
		if growth := p.Length() - usual.Length(); i == 0 || growth > most {
			most = growth
			part := slices.MaxFunc(hopParts, func(a, b string) int {
				return cmp.Compare(partOf(p, a)-partOf(usual, a), partOf(p, b)-partOf(usual, b))
			})
			d = delay{
				hop: p.Hop, part: part, took: partOf(p, part), usual: partOf(usual, part),
				arrived: at, began: at + p.Queue, left: at + p.Length(), ahead: m.ahead[i],
			}
		}
		at += p.Length()
	}
	return d
}

// culpritOf charges a miss. It may go on with the open incident.
func (h *hopSearch) culpritOf(m *miss, open *hopIncident) culprit {
	budget := fromUS(h.chain.BudgetUS)
	if h.usual.latency > budget && m.Latency() <= h.usual.latency*5/4 {
		if longest := delayOf(m, new(usualTimes)); longest.behindEarlier() >= m.Latency()-budget {
			return longest.backlog()
		}
		return h.chronic()
	}
	d := delayOf(m, h.usual)
	own := h.series[h.chain.HopAt(d.hop).Series]
	if found, ok := h.slowFrame(own, &d); ok {
		return found
	}
	if d.part != PartQueue {
		// A series that stays slow soon has no frames that stand out.
		if open.precedes(m) && open.hop == d.hop && open.part == d.part {
			return open.culprit
		}
		return d.culprit(Unexplained,
			fmt.Sprintf("its %s time was %s, against a normal %s, and no frame of it shows why",
				d.part, span(d.took), span(d.usual)),
			"Give that hop's pipeline a budget of its own, and ask jetlag why about its misses.")
	}
	// A backlog that drains stays with the stall that began it, also where it has moved on to a later hop.
	if d.isBehindEarlier() && open.precedes(m) && m.Latency() < open.peak {
		return open.culprit
	}
	return h.queued(own, &d)
}

// chronic is the culprit of a miss that is much like a normal message: the longest hop.
func (h *hopSearch) chronic() culprit {
	longest := 0
	for hop, p := range h.usual.hops {
		if p.Length() > h.usual.hops[longest].Length() {
			longest = hop
		}
	}
	usual := h.usual.hops[longest]
	return culprit{
		blame: blame{hop: longest, cause: OverBudget},
		account: account{
			evidence: fmt.Sprintf("a normal message already takes %s of the %s budget, and %s in its longest hop",
				span(h.usual.latency), termtext.ExactSpan(h.chain.BudgetUS), span(usual.Length())),
			remedy: "Shorten that hop, or allow the chain more time. " +
				"jetlag report shows where a normal message's time goes, and jetlag sweep what clocks can do.",
		},
		grew: slices.MaxFunc(hopParts, func(a, b string) int {
			return cmp.Compare(partOf(usual, a), partOf(usual, b))
		}),
	}
}

// slowFrame gives the cause of the frame that took the message's time: its own, or one that it queued behind.
func (h *hopSearch) slowFrame(own *series, d *delay) (found culprit, ok bool) {
	if own == nil {
		return found, false
	}
	n := h.normalNow(own)
	frames := own.longFramesIn(d.began, d.left)
	if d.part == PartQueue {
		frames = own.longFramesBefore(d.began)
	}
	var excess time.Duration
	for i := range frames {
		excess += max(frames[i].Work-n.own, 0)
	}
	if len(frames) == 0 || excess < d.growth()/2 {
		return found, false
	}
	p := slices.MaxFunc(frames, func(a, b pending) int { return cmp.Compare(a.Work, b.Work) })
	c := p.clues(n, &h.manifest, h.surroundingsOf(&p))
	c.excess = max(c.own-n.own, time.Microsecond) // No limit of the series' own has a part in it.
	cause := causeOf(&c)
	if c.chronic || cause == &overBudget {
		return found, false
	}
	found = culprit{blame: blame{hop: d.hop, cause: cause.cause, part: PartHost}, grew: d.part, since: p.From}
	if c.onGPU() {
		found.part = PartGPU
	}
	found.account = cause.account(&c)
	found.other = found.account.rival
	return found, true
}

// normalNow is a series' normal with the good frames that are still pending, which may be all that it has.
func (h *hopSearch) normalNow(live *series) *normal {
	if h.normals[live] == nil {
		s := *live
		s.aroundGood.kept = slices.Clone(s.aroundGood.kept)
		h.sampleSurroundings(&s, s.pending)
		h.normals[live] = s.normal()
	}
	return h.normals[live]
}

// longFramesIn returns those that were under way between two moments.
func (s *series) longFramesIn(from, to time.Duration) []pending {
	frames := s.long[:sort.Search(len(s.long), func(i int) bool { return s.long[i].From >= to })]
	first := len(frames)
	// A frame that ends just as the next begins may seem to overlap it, by rounding.
	for first > 0 && frames[first-1].End() > from+(to-from)/10 {
		first--
	}
	return frames[first:]
}

// longFramesBefore returns those that had ended by a moment, and since which the series had hardly been idle.
func (s *series) longFramesBefore(at time.Duration) []pending {
	const deepest = 16
	middle := func(i int) time.Duration { return s.long[i].From + s.long[i].Work/2 }
	frames := s.long[:sort.Search(len(s.long), func(i int) bool { return middle(i) >= at })]
	first := len(frames)
	for first > max(len(frames)-deepest, 0) {
		from := frames[first-1].From
		if busy, _ := s.busy.within(from, at); busy < (at-from)/10*9 {
			break
		}
		first--
	}
	return frames[first:]
}

// queued says what a message waited for, where no slow frame of the hop's own explains it.
func (h *hopSearch) queued(own *series, d *delay) culprit {
	waited := fmt.Sprintf("waited %s for its work to begin, against a normal %s", span(d.took), span(d.usual))
	if id, busy := h.busiestNeighbour(own, d); busy >= d.growth()/2 && id != 0 {
		found := d.culprit(BehindCallback,
			fmt.Sprintf("ran for %s in the same process, while the message %s", span(busy), waited),
			"Shorten that callback, or run it beside this one: "+
				"in a callback group of its own on a multi-threaded executor, or in another process.")
		found.other = id
		found.account.rival = id
		return found
	}
	if d.isBehindEarlier() {
		return d.backlog()
	}
	if h.chain.HopAt(d.hop).Assumed {
		return d.culprit(InQueue, "it "+waited+", which includes the wait for the timer or thread that uses it",
			"Publish from the input's own callback, or run the timer more often. "+
				"If the timer was late, see whether its thread had a CPU.")
	}
	return d.culprit(InQueue, "it "+waited+", and no callback that jetlag saw was in its way",
		"The time went in transport, or before the receiver's thread ran. "+
			"Look at the message's size, at the middleware's settings, and at whether that thread had a CPU.")
}

// busiestNeighbour returns the other series of the same process that ran longest while a message waited, or zero.
func (h *hopSearch) busiestNeighbour(own *series, d *delay) (id int, longest time.Duration) {
	if own == nil {
		return 0, 0
	}
	for otherID, other := range h.series {
		if other == own || other.described.PID != own.described.PID {
			continue
		}
		// One that ran on beside the message's work did not keep that from beginning.
		if other.busy.straddles(d.began, 2*own.backlog.Unit) {
			continue
		}
		if busy, _ := other.busy.within(d.arrived, d.began); busy > longest || busy == longest && otherID < id {
			id = otherID
			longest = busy
		}
	}
	return id, longest
}
