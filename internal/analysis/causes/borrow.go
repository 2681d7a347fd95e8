package causes

import (
	"cmp"
	"slices"
	"time"

	"jetlag/internal/record"
)

// lenders are the stalls that have evidence, in order. In a storm only the longest have, and they stand for others like them.
type lenders []lender

type lender struct {
	from, own time.Duration
	grew      record.Figure
	evidence  *record.Evidence
}

// lend gives a stall the evidence of the nearest one within a second that grew in the same stage, and by about as much.
func (l lenders) lend(c *clues) {
	const neighbours = 8
	at, _ := slices.BinarySearchFunc(l, c.From, func(l lender, from time.Duration) int { return cmp.Compare(l.from, from) })
	nearest := time.Second
	for _, other := range l[max(at-neighbours, 0):min(at+neighbours, len(l))] {
		if apart := (other.from - c.From).Abs(); apart < nearest && other.grew == c.grew && other.own <= 4*c.own && c.own <= 2*other.own {
			nearest = apart
			c.evidence = other.evidence
			c.borrowed = true
		}
	}
}
