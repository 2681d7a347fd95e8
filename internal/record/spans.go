package record

import (
	"math"
	"slices"
	"sort"
)

//msgp:ignore Span Spans

// Span is the sequence numbers from From up to, but not including, To.
type Span struct{ From, To uint64 }

// Spans is a set of sequence numbers, in order. No two spans touch.
type Spans []Span

// Has reports whether seq is in the set.
func (s Spans) Has(seq uint64) bool {
	i := sort.Search(len(s), func(i int) bool { return s[i].To > seq })
	return i < len(s) && s[i].From <= seq
}

// Missing returns how many numbers below the highest are not in the set.
func (s Spans) Missing() (n uint64) {
	var end uint64
	for _, span := range s {
		n += span.From - end
		end = span.To
	}
	return n
}

// Add puts seq into the set. The largest number has no place in it, and no run gets there.
func (s *Spans) Add(seq uint64) {
	if seq == math.MaxUint64 {
		return
	}
	spans := *s
	i := sort.Search(len(spans), func(i int) bool { return spans[i].To >= seq })
	switch {
	case i == len(spans) || spans[i].From > seq+1:
		*s = slices.Insert(spans, i, Span{seq, seq + 1})
	case spans[i].To > seq:
		spans[i].From = min(spans[i].From, seq)
	case i+1 < len(spans) && spans[i+1].From == seq+1:
		spans[i].To = spans[i+1].To
		*s = slices.Delete(spans, i+1, i+2)
	default:
		spans[i].To++
	}
}
