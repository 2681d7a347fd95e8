package span

import (
	"fmt"
	"slices"
	"time"

	"jetlag/internal/record"
)

// One of the agent's runs follows on another, of a robot that is at work, and tells of each doubt as it arises.
func (c *cutter) isUnattended() bool {
	return c.manifest != nil && c.manifest.Watch != nil && c.manifest.Watch.Unattended
}

// lateStart doubts a span in whose first part something that must be there, and has a rhythm, was not yet measured.
// In a run of its own that is its start-up. But here it may have been away, or with another recorder.
func (c *cutter) lateStart(name string, t *track, period time.Duration) []record.Doubt {
	const joining = time.Second
	from := max(c.window.From, 0)
	if !c.isUnattended() || period <= 0 || t.kept == 0 || t.firstAt-from <= joining+3*period {
		return nil
	}
	return []record.Doubt{{
		ID:   DoubtLateStart,
		Text: fmt.Sprintf("nothing of %s was measured %s", name, c.stretch(from, t.firstAt)),
		Next: "It was starting, away, or under jetlag watch --pid. Give a later --since.",
	}}
}

// withoutLaterDoubts leaves out the kinds that had not yet arisen when all of the span had been written.
func (c *cutter) withoutLaterDoubts(doubts, known []record.Doubt) []record.Doubt {
	if !c.isUnattended() || c.endsNear() && c.run.Length < c.window.Until+Lag {
		return doubts
	}
	counted := []string{
		record.DoubtUnlinked, record.DoubtUnknownEnd, record.DoubtHandedOn, record.DoubtAwaitsReply,
		record.DoubtUsedElsewhere, record.DoubtStoodStill,
	}
	return slices.DeleteFunc(slices.Clone(doubts), func(d record.Doubt) bool {
		wasKnown := slices.ContainsFunc(known, func(k record.Doubt) bool { return k.ID == d.ID })
		return slices.Contains(counted, d.ID) && !wasKnown
	})
}
