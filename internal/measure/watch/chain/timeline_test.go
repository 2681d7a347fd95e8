package chain

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestATimelineGivesStepsAsAStableSortWould(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		var l timeline
		var want, got []step
		keep := func(steps []step) { got = append(got, steps[0]) }
		for round := range time.Duration(20) {
			for range random.IntN(30) {
				s := step{moment: moment{at: 10*round + time.Duration(random.IntN(40))}, told: time.Duration(len(want))}
				want = append(want, s)
				l.add(s)
			}
			l.takeUntil(10*round, keep)
		}
		l.takeUntil(time.Hour, keep)
		slices.SortStableFunc(want, func(a, b step) int { return cmp.Compare(a.at, b.at) })
		if !slices.Equal(got, want) || l.len() != 0 {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}
