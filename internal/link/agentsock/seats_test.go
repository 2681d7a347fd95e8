package agentsock

import (
	"context"
	"slices"
	"testing"
)

func TestANewcomerTakesASeatOfWhoeverHasTheMost(t *testing.T) {
	var all seats
	var evicted []int
	arrivals := 0
	arrive := func(user uint32) *seat {
		number := arrivals
		arrivals++
		s := all.take(user, func() { evicted = append(evicted, number) })
		s.usedAt.Store(int64(number))
		return s
	}
	arrive(0) // it stays, although it is idle for longest
	busy := arrive(1000)
	for range 30 {
		arrive(1000)
	}
	busy.use()
	arrive(1000)
	arrive(1001)
	arrive(0)
	if !slices.Equal(evicted, []int{2, 3, 4}) {
		t.Errorf("evicted %v", evicted)
	}
}

func TestAUsersConnectionsTakeTurnsAndHoldNoOtherUserUp(t *testing.T) {
	var all seats
	first := all.take(1000, func() {})
	second := all.take(1000, func() {})
	other := all.take(0, func() {})
	evicted, evict := context.WithCancel(t.Context())
	evict()
	var served []string
	first.user.storing.take(t.Context(), func() {
		second.user.storing.take(evicted, func() { served = append(served, "second") })
		other.user.storing.take(t.Context(), func() { served = append(served, "other") })
	})
	for _, s := range []*seat{first, second, other} {
		all.leave(s)
	}
	if !slices.Equal(served, []string{"other"}) || len(all.users)+len(all.taken) > 0 {
		t.Errorf("served %v; left are %v", served, all.users)
	}
}
