package causes

import (
	"cmp"
	"slices"
	"time"

	"jetlag/internal/record"
)

// evidencedStalls are the stalls that have evidence, in order. When stalls come in quick succession, the recorder
// keeps evidence only for the longest, which then stands for similar ones nearby.
type evidencedStalls []evidencedStall

type evidencedStall struct {
	from, own time.Duration
	grew      record.Figure
	evidence  *record.Evidence
}

// similarTo returns the evidence of the nearest stall within a second that grew in the same stage, and by about as
// much. It returns nil if there is none.
func (stalls evidencedStalls) similarTo(c *clues) *record.Evidence {
	const neighbours = 8 // on each side
	byStart := func(s evidencedStall, from time.Duration) int { return cmp.Compare(s.from, from) }
	at, _ := slices.BinarySearchFunc(stalls, c.From, byStart)

	var evidence *record.Evidence
	nearest := time.Second
	for _, other := range stalls[max(at-neighbours, 0):min(at+neighbours, len(stalls))] {
		similar := other.grew == c.grew && other.own <= 4*c.own && c.own <= 2*other.own
		apart := (other.from - c.From).Abs()
		if similar && apart < nearest {
			nearest = apart
			evidence = other.evidence
		}
	}
	return evidence
}
