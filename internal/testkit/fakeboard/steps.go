package fakeboard

import (
	"slices"
	"strings"
)

// steps are the frequencies that a clock can run at, ascending.
type steps []int64

// parseSteps converts a list that ends in "(kHz)" to Hz, and leaves any other in its unit.
func parseSteps(text string) steps {
	text, inKHz := strings.CutSuffix(strings.TrimSpace(text), "(kHz)")
	var s steps
	for word := range strings.FieldsSeq(text) {
		if inKHz {
			word += "000"
		}
		s = append(s, number(word))
	}
	return s
}

func (s steps) top() int64 { return s[len(s)-1] }

func (s steps) clamp(f int64) int64 { return min(max(f, s[0]), s.top()) }

func (s steps) roundUp(f int64) int64 {
	i, _ := slices.BinarySearch(s, s.clamp(f))
	return s[i]
}

func (s steps) roundDown(f int64) int64 {
	i, _ := slices.BinarySearch(s, s.clamp(f)+1)
	return s[i-1]
}

func (s steps) nearest(f int64) int64 {
	below := s.roundDown(f)
	above := s.roundUp(f)
	if above-f <= f-below {
		return above
	}
	return below
}

// ceiling returns the highest step that a cap allows. A cap of 0 is none.
func (s steps) ceiling(limit int64) int64 {
	if limit <= 0 {
		return s.top()
	}
	return s.roundDown(limit)
}
