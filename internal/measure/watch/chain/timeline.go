package chain

import (
	"cmp"
	"slices"
	"time"
)

// A timeline puts steps in order of time. Those of one time keep the order in which they were added.
// Steps are large, and wait for several rounds, so each is sorted once, and by its place.
type timeline struct {
	sorted, added []step
	order         []int32 // of the added ones
}

func (l *timeline) add(s step) { l.added = append(l.added, s) }

func (l *timeline) len() int { return len(l.sorted) + len(l.added) }

// takeUntil removes the steps up to a time. It passes on each one together with all that follow it.
func (l *timeline) takeUntil(until time.Duration, take func([]step)) {
	l.merge()
	n := 0
	for ; n < len(l.sorted) && l.sorted[n].at <= until; n++ {
		take(l.sorted[n:])
	}
	l.sorted = slices.Delete(l.sorted, 0, n)
}

// merge works from the end, since few of the sorted steps are later than any that has been added.
func (l *timeline) merge() {
	l.order = l.order[:0]
	for i := range l.added {
		l.order = append(l.order, int32(i))
	}
	slices.SortFunc(l.order, func(a, b int32) int {
		return cmp.Or(cmp.Compare(l.added[a].at, l.added[b].at), cmp.Compare(a, b))
	})
	old := len(l.sorted)
	l.sorted = slices.Grow(l.sorted, len(l.added))[:old+len(l.added)]
	for earlier, i := range slices.Backward(l.order) {
		for ; old > 0 && l.sorted[old-1].at > l.added[i].at; old-- {
			l.sorted[old+earlier] = l.sorted[old-1]
		}
		l.sorted[old+earlier] = l.added[i]
	}
	l.added = slices.Delete(l.added, 0, len(l.added))
}
