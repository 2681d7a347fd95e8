package excerpt

import (
	"slices"
	"time"

	"jetlag/internal/record"
)

// messagesAround are kept on each side of a bad message, to show what was normal, and of the end of each chain.
const messagesAround = 10

// A chain is what a survey keeps of one.
type chain struct {
	described *record.Chain
	last      int64 // index
}

type messageSpan struct {
	chain       int
	first, last int64
}

// A passing is the time in which a message passed through some series, whose frames say why it missed.
type passing struct {
	series   []int
	from, to time.Duration
}

// A chainMessage is a message with the id of its chain.
type chainMessage struct {
	record.Message
	chain int
}

func (r *Run) chainOf(id int) *chain {
	if r.chains[id] == nil {
		r.chains[id] = new(chain)
	}
	return r.chains[id]
}

// addMessages makes an incident of the worst message of a batch, if that is bad.
func (r *Run) addMessages(messages *record.Messages) {
	c := r.chainOf(messages.Chain)
	var worst incident
	for m := range messages.All() {
		c.last = m.Index
		end := m.Start + m.Latency()
		r.lastAt = max(r.lastAt, end)
		if c.described == nil || c.described.BudgetUS <= 0 {
			continue
		}
		budgets := record.Microseconds(m.Latency()) / c.described.BudgetUS
		if m.Missing > 0 {
			budgets = max(budgets, 1)
		}
		if budgets > worst.budgets {
			worst = incident{chain: messages.Chain, first: m.Index, from: m.Start, to: end, budgets: budgets}
		}
	}
	if messages.Bad && worst.chain > 0 {
		r.keep(worst)
	}
}

// aroundMessage selects the messages around a chain's incident, and the frames of its hops meanwhile.
func (r *Run) aroundMessage(i incident) ([]messageSpan, passing) {
	through := passing{from: i.from, to: min(i.to, i.from+longestStall)}
	for _, hop := range r.chains[i.chain].described.Hops {
		through.series = append(through.series, hop.Series)
	}
	return []messageSpan{{chain: i.chain, first: i.first - messagesAround, last: i.first + messagesAround}}, through
}

func (ss selections) hasMessage(chain int, index int64) bool {
	covers := func(span messageSpan) bool { return span.chain == chain && span.first <= index && index <= span.last }
	return slices.ContainsFunc(ss, func(s selection) bool { return slices.ContainsFunc(s.messages, covers) })
}

func (p passing) touches(series int, from, to time.Duration) bool {
	return from <= p.to && to >= p.from && slices.Contains(p.series, series)
}

func (d *detail) gatherMessages(messages *record.Messages, wanted selections) {
	d.unit = time.Duration(messages.UnitNS)
	for m := range messages.All() {
		if len(d.messages) < mostItems && wanted.hasMessage(messages.Chain, m.Index) {
			kept := chainMessage{Message: *m, chain: messages.Chain}
			kept.Passages = slices.Clone(m.Passages)
			d.messages = append(d.messages, kept)
		}
	}
}

// messageBatches puts each batch after the frames through which its messages passed.
func (d detail) messageBatches() (all []timed) {
	open := map[int]int{} // by chain, the place of its latest batch
	for _, m := range d.messages {
		at, isOpen := open[m.chain]
		if !isOpen || !all[at].Messages.Takes(&m.Message) {
			at = len(all)
			open[m.chain] = at
			messages := &record.Messages{Chain: m.chain, UnitNS: int64(d.unit)}
			all = append(all, timed{Batch: record.Batch{Kind: record.KindMessages, Messages: messages}})
		}
		all[at].Messages.Append(&m.Message)
		all[at].at = m.Start + m.Latency()
	}
	return all
}
