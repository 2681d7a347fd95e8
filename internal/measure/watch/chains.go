package watch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"jetlag/internal/measure/watch/chain"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

// A chainTrack is the messages of one chain, as far as a recording has them.
type chainTrack struct {
	source *chain.Chain
	batch  record.Messages

	measured, warmups int64
	measuredFrom      time.Duration // messages that begin earlier are warm-up
	passed            bool          // its latest message began after the recording's end
	// before is what the chain had counted by then.
	before     record.Chain
	describeAt time.Duration
	described  record.Chain
	// These tell of its silences as they go on.
	arrivedAt time.Duration
	isSilent  bool
}

func (r *recording) trackOf(source *chain.Chain) *chainTrack {
	if r.chains[source.ID] == nil {
		r.chains[source.ID] = &chainTrack{source: source}
	}
	return r.chains[source.ID]
}

func (r *recording) addMessage(source *chain.Chain, m *record.Message) {
	t := r.trackOf(source)
	t.passed = m.Start >= r.to
	t.arrivedAt = mono.Now()
	if t.measuredFrom == 0 {
		t.measuredFrom = cmp.Or(r.from, m.Start+r.watcher.Warmup)
	}
	if t.passed || m.Start < r.began && r.from > 0 {
		return
	}
	m.Warmup = m.Warmup || m.Start < t.measuredFrom
	count := &t.measured
	if m.Warmup {
		count = &t.warmups
		t.before = t.counts()
	}
	m.Index = *count
	*count++
	m.Start -= r.watcher.origin
	if !t.batch.Takes(m) {
		r.flushMessages(t)
	}
	t.batch.Chain = source.ID
	t.batch.UnitNS = int64(r.watcher.Resolution)
	t.batch.Append(m)
	t.batch.Bad = t.batch.Bad || m.Missing > 0 || source.Budget() > 0 && m.Latency() > source.Budget()
}

// counts returns a description with only what counts from the start of the program.
func (t *chainTrack) counts() record.Chain {
	d := record.Chain{Superseded: t.source.Superseded, Unlinked: t.source.Unlinked()}
	for _, hop := range t.source.Hops {
		d.Hops = append(d.Hops, hop.Hop)
	}
	return d
}

// flushMessages describes the chain first, if the reader needs that or it is due.
func (r *recording) flushMessages(t *chainTrack) {
	if t.batch.Len() == 0 {
		return
	}
	d := r.describeChain(t)
	now := mono.Now()
	sameHops := slices.EqualFunc(d.Hops, t.described.Hops, func(a, b record.Hop) bool { return a.Series == b.Series })
	if now >= t.describeAt || !sameHops || d.Part != t.described.Part {
		t.describeAt = r.nextDescription(now)
		t.described = d
		r.out.Write(record.Batch{Kind: record.KindChain, Chain: &d})
	}
	batch := t.batch
	r.out.Write(record.Batch{Kind: record.KindMessages, Messages: &batch})
	t.batch = record.Messages{}
}

func (r *recording) describeChain(t *chainTrack) record.Chain {
	source := t.source
	d := t.counts()
	d.ID = source.ID
	d.From = source.From()
	d.To = source.To()
	d.Name = d.From + " -> " + d.To
	d.Part = source.IsPart()
	d.PeriodUS = record.Microseconds(source.Period().Round(time.Microsecond))
	d.Superseded -= t.before.Superseded
	d.Unlinked -= t.before.Unlinked
	if entry := source.Entry; entry != nil {
		d.Name = entry.Name
		d.Named = true
		d.BudgetUS = entry.BudgetUS
	}
	for i, hop := range source.Hops {
		if i < len(t.before.Hops) {
			d.Hops[i].Lost -= t.before.Hops[i].Lost
		}
		if p := r.watcher.cutter.PipelineOf(hop.Thread, hop.Callback); p != nil {
			d.Hops[i].Series = p.ID + 1
		}
	}
	if chain.IsDoubtful(d.Unlinked, t.measured) {
		d.Doubts = append(d.Doubts, record.Doubt{
			ID:   record.DoubtUnlinked,
			Text: fmt.Sprintf("jetlag could not follow a message of %s, %s", d.Name, times(d.Unlinked)),
			Next: "Have all its publishers recorded together, or use numbered NVTX marks.",
		})
	}
	return d
}

// finishChains writes the last messages, and how each chain ended.
func (r *recording) finishChains() {
	w := r.watcher
	for _, source := range w.follower.Chains() {
		t := r.trackOf(source)
		r.flushMessages(t)
		d := r.describeChain(t)
		if !r.cutShort {
			r.addEnding(&d, source, r.to)
		}
		if d.Named || t.measured+t.warmups > 0 {
			r.out.Write(record.Batch{Kind: record.KindChain, Chain: &d})
		}
	}
}

func (r *recording) addEnding(d *record.Chain, source *chain.Chain, until time.Duration) {
	ending := source.Ending(until, r.watcher.source.Ended())
	d.MissingAtEnd = ending.Missing
	if r.from > 0 && source.Period() > 0 {
		d.MissingAtEnd = min(d.MissingAtEnd, int64((r.to-r.from)/source.Period()))
	}
	for i, lost := range ending.Lost {
		d.Hops[i].Lost += lost
	}
	if ending.Ceased {
		d.Doubts = append(d.Doubts, record.Doubt{
			ID:   record.DoubtChainCeased,
			Text: fmt.Sprintf("the messages of %s on %s ceased early", d.Name, d.From),
			Next: "See in the program's own log why they stopped. If they are meant to, make the chain optional.",
		})
	}
	if ending.Broken && !ending.Ceased {
		d.Doubts = append(d.Doubts, record.Doubt{
			ID:   record.DoubtChainCeased,
			Text: fmt.Sprintf("the messages of %s ceased to arrive on %s", d.Name, d.To),
			Next: "See in its own log why the node that lost them has stopped publishing.",
		})
	}
	if entry := source.Entry; entry != nil && !entry.Optional && !source.HasMessages() {
		d.Doubts = append(d.Doubts, r.absence(source))
	}
}

// absence is the doubt about a chain that the budgets file names, and that no message went along.
func (r *recording) absence(source *chain.Chain) record.Doubt {
	const mostNames = 20
	list := func(names []string) string {
		if len(names) > mostNames {
			names = append(names[:mostNames], "more")
		}
		return cmp.Or(strings.Join(names, ", "), "none")
	}
	entry := source.Entry
	fault := fmt.Sprintf("no message on %s led to one on %s; they led to: %s",
		entry.From, entry.To, list(source.Reached()))
	if !source.HasSource() {
		fault = fmt.Sprintf("no watched process sent on %s; they sent on: %s",
			entry.From, list(r.watcher.follower.Topics()))
	}
	return record.Doubt{
		ID:   record.DoubtNoSuchChain,
		Text: fmt.Sprintf("the chain %s, at line %d of the budgets, is not there: %s", entry.Name, entry.Line, fault),
		Next: "Mend its from or to, and have all its nodes recorded together. With intra-process communication, " +
			"a topic that nothing subscribes to is never published: subscribe to it, as with ros2 topic hz.",
	}
}
