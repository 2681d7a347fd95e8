package span

import (
	"fmt"
	"maps"
	"slices"

	"jetlag/internal/record"
)

// A chain is what a cutter knows of one.
type chain struct {
	track
	descriptions descriptions[record.Chain]
}

func (c *cutter) chainOf(id int) *chain {
	if c.chains[id] == nil {
		c.chains[id] = &chain{track: track{window: c.window}}
	}
	return c.chains[id]
}

func (c *cutter) takeMessages(messages *record.Messages) {
	own := c.chainOf(messages.Chain)
	var described record.Chain
	if own.descriptions.after != nil {
		described = *own.descriptions.after
	}
	inside := &record.Messages{Chain: messages.Chain, UnitNS: messages.UnitNS, Bad: messages.Bad}
	for m := range messages.All() {
		f := record.Frame{Index: m.Index, Warmup: m.Warmup, Due: m.Start, Missing: m.Missing}
		if isInside, missing := own.take(&f, fromUS(described.PeriodUS)); isInside {
			within := *m
			within.Missing = missing
			inside.Append(&within)
		}
	}
	if inside.Len() == 0 {
		return
	}
	if own.descriptions.unsent {
		own.descriptions.unsent = false
		c.send(record.Batch{Kind: record.KindChain, Chain: &described})
	}
	c.send(record.Batch{Kind: record.KindMessages, Messages: inside})
}

// finishChains describes each chain as it stood at the end of the span.
func (c *cutter) finishChains() {
	for _, id := range slices.Sorted(maps.Keys(c.chains)) {
		own := c.chains[id]
		hasMessages := own.kept > 0 || own.warmsUp
		switch d := own.descriptions.latest; {
		case d == nil:
			c.thinned = c.thinned || hasMessages // Its budget is not known.
		case hasMessages || d.Named:
			c.send(record.Batch{Kind: record.KindChain, Chain: c.lastOfChain(own)})
		}
	}
}

func (c *cutter) lastOfChain(own *chain) *record.Chain {
	d := *own.descriptions.after
	if c.endsNear() {
		d = *own.descriptions.latest
	}
	if entry := c.manifest.Budgets().ForChain(d.From, d.To); entry != nil && !entry.Optional {
		d.Doubts = slices.Concat(d.Doubts, c.lateStart(d.Name, &own.track, fromUS(d.PeriodUS)))
	}
	if c.end != nil && c.isWhole() {
		return &d
	}
	if known := own.descriptions.known; known != nil {
		d.Doubts = c.withoutLaterDoubts(d.Doubts, known.Doubts)
	}
	ceased := len(withoutDoubts(d.Doubts, record.DoubtChainCeased)) < len(d.Doubts)
	e := c.endingOf(&own.track, fromUS(d.PeriodUS), ending{ceased, d.MissingAtEnd}, own.descriptions.before != nil)
	d.MissingAtEnd = e.missing
	d.Doubts = withoutDoubts(d.Doubts, record.DoubtChainCeased)
	if e.ceased {
		d.Doubts = append(d.Doubts, record.Doubt{
			ID:   record.DoubtChainCeased,
			Text: fmt.Sprintf("the messages of %s ceased", d.Name),
			Next: "See in the program's own log why they stopped. If they are meant to, make the chain optional.",
		})
	}
	if before := own.descriptions.before; before != nil {
		d.Hops = slices.Clone(d.Hops)
		for i := range min(len(d.Hops), len(before.Hops)) {
			d.Hops[i].Lost -= before.Hops[i].Lost
		}
		if d.Unlinked == before.Unlinked {
			d.Doubts = withoutDoubts(d.Doubts, record.DoubtUnlinked)
		}
	}
	if !c.isWhole() {
		// Descriptions are minutes apart, so these cannot be told of a span.
		d.Superseded = 0
		d.Unlinked = 0
	}
	return &d
}
