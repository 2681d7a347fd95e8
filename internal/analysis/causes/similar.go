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
		apart := (other.from - c.From).Abs()
		if isSimilar(other.grew, other.own, c) && apart < nearest {
			nearest = apart
			evidence = other.evidence
		}
	}
	return evidence
}

// isSimilar reports whether a stall of that stage and length can stand for a frame.
func isSimilar(grew record.Figure, own time.Duration, c *clues) bool {
	return grew == c.grew && own <= 4*c.own && c.own <= 2*own
}
