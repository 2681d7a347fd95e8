package agentsock

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"jetlag/internal/sys/mono"
)

// mostClients bounds the memory that local programs can make the agent use.
const mostClients = 32

// seats are the connections being served. There is always one for a newcomer, at the cost of whoever has the most.
type seats struct {
	mu    sync.Mutex
	taken []*seat
	users map[uint32]*user
}

type seat struct {
	user   *user
	evict  func()
	usedAt atomic.Int64 // on the monotonic clock
}

// A user's connections take turns, so that many of them get no more of the agent than one.
type user struct {
	id              uint32
	storing, asking turn
	clients         int // also those that have lost their seat, and are not done yet
}

// A turn is a lock that a client stops waiting for once it is evicted.
type turn chan struct{}

// take does the work in its turn, unless the context ends first.
func (t turn) take(ctx context.Context, work func()) {
	select {
	case t <- struct{}{}:
		work()
		<-t
	case <-ctx.Done():
	}
}

func (s *seat) use() { s.usedAt.Store(int64(mono.Now())) }

// take seats a new connection. evict must end it.
func (all *seats) take(userID uint32, evict func()) *seat {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.users == nil {
		all.users = map[uint32]*user{}
	}
	if all.users[userID] == nil {
		all.users[userID] = &user{id: userID, storing: make(turn, 1), asking: make(turn, 1)}
	}
	s := &seat{user: all.users[userID], evict: evict}
	s.user.clients++
	s.use()
	all.taken = append(all.taken, s)
	if len(all.taken) > mostClients {
		all.vacate(all.leastNeeded())
	}
	return s
}

// leastNeeded returns the seat that has been idle for longest, among those of the users who have the most.
func (all *seats) leastNeeded() *seat {
	held := map[*user]int{}
	for _, s := range all.taken {
		held[s.user]++
	}
	return slices.MinFunc(all.taken, func(a, b *seat) int {
		return cmp.Or(cmp.Compare(held[b.user], held[a.user]), cmp.Compare(a.usedAt.Load(), b.usedAt.Load()))
	})
}

func (all *seats) vacate(s *seat) {
	s.evict()
	all.taken = slices.DeleteFunc(all.taken, func(other *seat) bool { return other == s })
}

// leave is called once for each seat, when its client is no longer served.
func (all *seats) leave(s *seat) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.vacate(s)
	s.user.clients--
	if s.user.clients == 0 {
		delete(all.users, s.user.id)
	}
}
