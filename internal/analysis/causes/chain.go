package causes

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"jetlag/internal/record"
)

// A chain is the messages of one chain, as far as the diagnosis goes.
type chain struct {
	described record.Chain
	good, all thinned[*record.Message]      // the samples from which the normal is found
	left      [record.MaxHops]time.Duration // when the latest message left each hop
	pending   []miss                        // They wait for the frames of their hops, and for the evidence on those.
	tally     chainTally
	last      lastIncident
}

// A miss is a message that took too long.
type miss struct {
	*record.Message
	// ahead has, for each passage, when the message before it left that hop.
	ahead []time.Duration
}

func (m *miss) end() time.Duration { return m.Start + m.Latency() }

func (a *Analyzer) chainOf(id int) *chain {
	if a.chains == nil {
		a.chains = map[int]*chain{}
	}
	if a.chains[id] == nil {
		a.chains[id] = &chain{tally: chainTally{entries: map[blame]entry{}}}
	}
	return a.chains[id]
}

func (a *Analyzer) addMessages(messages *record.Messages) {
	c := a.chainOf(messages.Chain)
	if messages.Warmup || c.described.BudgetUS <= 0 {
		return
	}
	for m := range messages.All() {
		c.add(m, sampleSize(len(a.chains)))
		a.latestMessage = max(a.latestMessage, m.Start)
	}
	a.settleChains()
}

func (c *chain) add(m *record.Message, sampleSize int) {
	if c.all.wants() {
		c.all.keep(m.Clone(), sampleSize)
	}
	if c.described.Misses(m) {
		missed := miss{Message: m.Clone()}
		for _, p := range m.Passages {
			missed.ahead = append(missed.ahead, c.left[p.Hop])
		}
		c.pending = append(c.pending, missed)
	} else if c.good.wants() {
		c.good.keep(m.Clone(), sampleSize)
	}
	at := m.Start
	for _, p := range m.Passages {
		at += p.Length()
		c.left[p.Hop] = at
	}
}

// settleChains judges for good the misses whose frames and evidence have had time to arrive.
func (a *Analyzer) settleChains() {
	if len(a.chains) == 0 {
		return
	}
	now := max(a.latestFrame(), a.latestMessage)
	for _, c := range a.chains {
		age := func(i int) time.Duration { return now - c.pending[i].end() }
		// They gather for a while, since finding the normal takes time.
		if len(c.pending) == 0 || age(0) < evidenceDelay*3/2 && len(c.pending) < mostPending {
			continue
		}
		ready := max(len(c.pending)-mostPending/2, 0)
		for ready < len(c.pending) && age(ready) >= evidenceDelay {
			ready++
		}
		a.judgeMisses(c, c.pending[:ready], &c.tally)
		c.pending = slices.Delete(c.pending, 0, ready)
	}
}

func (a *Analyzer) judgeMisses(c *chain, misses []miss, t *chainTally) {
	if len(misses) == 0 {
		return
	}
	search := hopSearch{Analyzer: a, chain: &c.described, usual: c.normal(), normals: map[*series]*normal{}}
	for i := range misses {
		m := &misses[i]
		found := search.culpritOf(m, &t.open)
		if !t.open.precedes(m) || !t.open.isSame(found) {
			t.close()
			t.open = hopIncident{culprit: found, first: m.Message, usual: search.usual}
		}
		if a.attribute != nil {
			a.attribute(Attribution{Chain: c.described.ID, Frame: m.Index, Cause: found.cause, Hop: found.hop})
		}
		c.last = lastIncident{
			record.LastCause{Chain: c.described.ID, Frame: m.Index, Cause: found.cause, Hop: found.hop}, m.end(),
		}
		t.open.misses++
		t.open.peak = max(t.open.peak, m.Latency())
	}
}

// usualTimes are those of a chain's normal message.
type usualTimes struct {
	hops    [record.MaxHops]record.Passage // They are zero for a hop that no normal message takes.
	latency time.Duration
}

// normal is that of the good messages, unless they are too rare to be typical.
func (c *chain) normal() *usualTimes {
	typical := c.all.kept
	if areTypical(c.good.seen, c.all.seen) {
		typical = c.good.kept
	}
	u := &usualTimes{latency: medianOf(typical, func(m **record.Message) time.Duration { return (*m).Latency() })}
	byHop := map[int][]record.Passage{}
	for _, m := range typical {
		for _, p := range m.Passages {
			byHop[p.Hop] = append(byHop[p.Hop], p)
		}
	}
	for hop, passages := range byHop {
		u.hops[hop] = record.Passage{
			Queue: medianOf(passages, func(p *record.Passage) time.Duration { return p.Queue }),
			Host:  medianOf(passages, func(p *record.Passage) time.Duration { return p.Host }),
			GPU:   medianOf(passages, func(p *record.Passage) time.Duration { return p.GPU }),
		}
	}
	return u
}

// size returns about how many bytes it holds, were each message to take every hop.
func (c *chain) size() int {
	const messageSize, passageSize, entrySize, stagesSize = 100, 40, 1000, 3 * 48
	hops := len(c.described.Hops)
	for hop, at := range c.left {
		if at > 0 {
			hops = max(hops, hop+1)
		}
	}
	messages := len(c.good.kept) + len(c.all.kept) + cap(c.pending)
	incidents := len(c.tally.worst.list)
	return messages*(messageSize+hops*passageSize) + incidents*hops*stagesSize +
		(incidents+len(c.tally.entries))*entrySize
}

// A hopIncident is consecutive misses that have one culprit.
type hopIncident struct {
	culprit
	first  *record.Message
	usual  *usualTimes
	misses int64
	peak   time.Duration
}

// precedes reports whether its last miss is the message just before m.
func (i *hopIncident) precedes(m *miss) bool {
	return i.misses > 0 && i.first.Index+i.misses == m.Index
}

// A chainTally counts the misses that have been judged.
type chainTally struct {
	entries map[blame]entry
	worst   worstIncidents
	open    hopIncident // It may still gain misses, and is not yet in the other two.
}

func (t *chainTally) close() {
	open := &t.open
	if open.misses == 0 {
		return
	}
	e := t.entries[open.blame]
	e.merge(&entry{cost: cost{misses: open.misses}, incidents: 1, longest: open.peak, account: open.account})
	t.entries[open.blame] = e
	if t.worst.admits(open.peak) {
		t.worst.keep(unnamedIncident{Incident: open.describe(), account: open.account, blame: open.blame})
	}
}

func (i *hopIncident) describe() Incident {
	incident := Incident{
		Frame:     i.first.Index,
		Due:       i.first.Start.Seconds(),
		Misses:    i.misses,
		LatencyUS: record.Microseconds(i.first.Latency()),
		PeakUS:    record.Microseconds(i.peak),
		Grew:      i.grew,
		Cause:     i.cause,
	}
	for _, p := range i.first.Passages {
		for _, part := range hopParts {
			took, usual := partOf(p, part), partOf(i.usual.hops[p.Hop], part)
			if took > 0 || usual > 0 {
				stage := Stage{Name: part, US: record.Microseconds(took), NormalUS: record.Microseconds(usual)}
				stage.hop = p.Hop
				incident.Stages = append(incident.Stages, stage)
			}
		}
	}
	return incident
}

// ChainDiagnosis returns the causes so far of a chain's misses, and of its missing messages, of which it has so many.
func (a *Analyzer) ChainDiagnosis(id int, missing int64) Diagnosis {
	c := a.chainOf(id)
	// The pending misses are judged in a copy, since the run may go on and bring their evidence.
	t := chainTally{entries: maps.Clone(c.tally.entries), worst: *c.tally.worst.clone(), open: c.tally.open}
	a.judgeMisses(c, c.pending, &t)
	t.close()
	t.worst.trim()

	d := None()
	tell := func(b blame, told account) (string, Detail) {
		evidence, detail := told.tell(a.nameOf)
		detail.Hop = c.described.HopAt(b.hop).Name
		detail.HopPlace = b.hop
		detail.Part = b.part
		return evidence, detail
	}
	for _, b := range slices.SortedFunc(maps.Keys(t.entries), compareBlames) {
		e := t.entries[b]
		cause := Cause{Cause: b.cause, Misses: e.misses, Incidents: e.incidents, Remedy: e.account.remedy}
		cause.Evidence, cause.Detail = tell(b, e.account)
		d.Causes = append(d.Causes, cause)
	}
	d.Causes = append(d.Causes, lossesOf(&c.described, missing)...)
	slices.SortStableFunc(d.Causes, costliestFirst)
	for _, i := range t.worst.list {
		i.Evidence, i.Detail = tell(i.blame, i.account)
		i.Stages = slices.Clone(i.Stages)
		for s := range i.Stages {
			i.Stages[s].Hop = c.described.HopAt(i.Stages[s].hop).Name
		}
		d.Incidents = append(d.Incidents, i.Incident)
	}
	return d
}

func compareBlames(a, b blame) int {
	return cmp.Or(a.hop-b.hop, cmp.Compare(a.cause, b.cause), cmp.Compare(a.part, b.part), a.other-b.other)
}

// lossesOf divides so many missing messages among the hops that lost some. The rest were never sent.
func lossesOf(c *record.Chain, missing int64) (losses []Cause) {
	for place, hop := range c.Hops {
		lost := min(hop.Lost, missing)
		if lost <= 0 {
			continue
		}
		missing -= lost
		losses = append(losses, Cause{
			Cause:    Lost,
			Missing:  lost,
			Evidence: "they were published on " + hop.Input + ", and nothing on " + hop.Output + " came of them",
			Detail:   Detail{Hop: hop.Name, HopPlace: place},
			Remedy: "If the node has stopped, its log says why. " +
				"If it falls behind, its queue overflows: make it faster, or feed it fewer messages. " +
				"Otherwise look at the subscription's reliability, and at whether the node discards some inputs.",
		})
	}
	if missing > 0 {
		losses = append(losses, Cause{
			Cause:    NeverSent,
			Missing:  missing,
			Evidence: "nothing was published on " + c.From + " in those periods",
			Remedy:   "Look at the chain's source: the sensor's rate and exposure, its link, and its driver's log.",
		})
	}
	return losses
}
