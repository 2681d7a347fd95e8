package counters

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

func TestWhatHasNoPlaceIsCountedWithTheOthers(t *testing.T) {
	var s Set
	began := time.Unix(0, 0)
	add := func(name string, hasBudget bool, after time.Duration) {
		key := Key{"pipeline", name}
		s.Add(&Counter{Key: key, Counts: Counts{Missing: 1}, HasBudget: hasBudget, At: began.Add(after)})
	}
	missingOf := func(name string) int64 {
		all := s.All()
		if i := slices.IndexFunc(all, func(c Counter) bool { return c.Name == name }); i >= 0 {
			return all[i].Missing
		}
		return 0
	}
	for i := range Most + 3 {
		add(fmt.Sprint(i), false, 0)
	}
	add("judged", true, 0)
	add("early", false, IdleAfter)
	add("late", false, IdleAfter+1)
	if len(s.All()) != Most+1 || missingOf(Others) != 4 || missingOf("late") != 1 {
		t.Errorf("%d counters, of which the others have %d", len(s.All()), missingOf(Others))
	}
	s = Set{}
	for i := range 2 * Most {
		add(fmt.Sprint(i), i == 2*Most-1, 0)
	}
	if missingOf(fmt.Sprint(2*Most-1)) != 1 {
		t.Error("one with a budget has found no place")
	}
}

func TestASilenceCountsOnceInAnyOrder(t *testing.T) {
	for name, c := range map[string]struct {
		told []Told
		want []int64
	}{
		"the frame comes first": {
			[]Told{{0, 1, 20, 2}, {0, 1, 40, 3}, {45, 4, 40, 3}, {0, 4, 0, 5}, {1, 6, 0, 5}}, []int64{20, 20, 5, 0, 1},
		},
		"the description comes first": {[]Told{{0, 1, 40, 2}, {0, 1, 0, 3}, {45, 4, 0, 3}}, []int64{40, 0, 5}},
		"an earlier gap comes late":   {[]Told{{0, 1, 40, 3}, {2, 2, 40, 3}, {45, 4, 40, 3}}, []int64{40, 2, 5}},
		"the next silence overtakes":  {[]Told{{0, 1, 40, 2}, {0, 1, 10, 5}, {45, 3, 10, 5}}, []int64{40, 0, 15}},
		"no frame brings it":          {[]Told{{0, 1, 40, 2}, {0, 3, 40, 2}, {1, 4, 40, 2}}, []int64{40, 0, 1}},
	} {
		var s Silence
		var got []int64
		for _, told := range c.told {
			got = append(got, s.News(told))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
