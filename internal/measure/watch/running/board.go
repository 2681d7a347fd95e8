// Package running makes sources of calls of programs that jetlag has not started, and that have the stand-in preloaded:
// of one that a user has named, or of all on the board.
package running

import (
	"slices"
	"sync"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/commandline"
	"jetlag/internal/measure/watch/preload"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
	"jetlag/internal/sys/proctree"
)

// linger outlasts the usual pause before a service is restarted, so that the gap is in one run.
const linger = 10 * time.Second

// Board is all the processes that come to a session. It has ended once none has been there for a while.
type Board struct {
	*preload.Session
	// BeforeStop can open the next session, to which the processes then go over at once.
	BeforeStop func()

	hadProcessAt time.Duration

	mu   sync.Mutex
	pids []int
}

// Drain is the session's.
func (b *Board) Drain(deliver func(*calls.Call)) (horizon time.Duration) {
	horizon = b.Session.Drain(deliver)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pids = b.pids[:0]
	for _, p := range b.Processes() {
		b.pids = append(b.pids, p.PID)
		b.hadProcessAt = mono.Now()
	}
	return horizon
}

// Stop ends the recording for good.
func (b *Board) Stop() {
	b.BeforeStop()
	b.Session.Stop()
}

// Start does nothing to the programs.
func (b *Board) Start() error {
	b.hadProcessAt = mono.Now()
	return nil
}

// Members returns the processes, which have no parent in common.
func (b *Board) Members() proctree.Members {
	return proctree.Members{Others: func() []int {
		b.mu.Lock()
		defer b.mu.Unlock()
		return slices.Clone(b.pids)
	}}
}

// PID returns zero, since no process is the first.
func (b *Board) PID() int { return 0 }

// Ended reports whether the last process went long enough ago.
func (b *Board) Ended() bool { return mono.Now()-b.hadProcessAt > linger }

// Interrupted is never so.
func (b *Board) Interrupted() bool { return false }

// Ending is always empty.
func (b *Board) Ending() record.Program { return record.Program{} }

// Describe says that the run is of no one program.
func (b *Board) Describe(m *record.Manifest) {
	m.Input = commandline.Input([]string{"all programs with the preload"}, true)
}
