package console

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Range is some lines in a row.
type Range struct{ First, Last int }

// Ranges is a set of lines, in order. No two of its ranges touch.
type Ranges []Range

// ParseRanges reads a list such as 3,17-20.
func ParseRanges(text string) (Ranges, error) {
	var all Ranges
	for item := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(strings.TrimSpace(from), 10, 30)
		last, lastErr := strconv.ParseUint(strings.TrimSpace(to), 10, 30)
		if firstErr != nil || lastErr != nil || first < 1 || last < first {
			return nil, errors.New("give line numbers from 1 up, such as 3,17-20")
		}
		all = append(all, Range{int(first), int(last)})
	}
	return all.joined(), nil
}

// joined makes a set of ranges that come in any order, and may overlap.
func (rs Ranges) joined() (set Ranges) {
	slices.SortStableFunc(rs, func(a, b Range) int { return cmp.Compare(a.First, b.First) })
	for _, r := range rs {
		if last := len(set) - 1; last >= 0 && r.First <= set[last].Last+1 {
			set[last].Last = max(set[last].Last, r.Last)
		} else {
			set = append(set, r)
		}
	}
	return set
}

// Count returns the number of lines.
func (rs Ranges) Count() (lines int) {
	for _, r := range rs {
		lines += r.Last - r.First + 1
	}
	return lines
}

func (rs Ranges) String() string {
	var items []string
	for _, r := range rs {
		if r.First == r.Last {
			items = append(items, strconv.Itoa(r.First))
		} else {
			items = append(items, fmt.Sprintf("%d-%d", r.First, r.Last))
		}
	}
	return strings.Join(items, ",")
}
