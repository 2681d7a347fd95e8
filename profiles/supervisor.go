package profiles

import (
	"fmt"
	"os"
	"sync"
	"time"

	"jetlag/internal/sys/heat"
)

// A supervisor keeps one companion running. For as long as it can start none, it keeps the overrides released.
type supervisor struct {
	name  string
	store store
	locks []*os.File

	dismissed chan struct{}
	running   sync.WaitGroup

	mu      sync.Mutex
	failure error // of the last start
}

// supervise returns once the first companion is ready.
func supervise(name string, s store, locks []*os.File) (*supervisor, error) {
	first, err := startCompanion(name, s, locks)
	if err != nil {
		return nil, err
	}
	v := &supervisor{name: name, store: s, locks: locks, dismissed: make(chan struct{})}
	v.running.Go(func() { v.follow(first) })
	return v, nil
}

func (v *supervisor) follow(c *companion) {
	for c != nil {
		select {
		case <-c.gone:
		case <-v.dismissed:
			if c.dismiss() {
				return
			}
		}
		c = v.replace()
	}
}

// replace tries until a companion starts, or returns nil once none is wanted any more.
func (v *supervisor) replace() *companion {
	for {
		c, err := startCompanion(v.name, v.store, v.locks)
		v.mu.Lock()
		v.failure = err
		v.mu.Unlock()
		if err == nil {
			return c
		}
		findOverrides(v.store).release(notReplaced(v.name, err))
		select {
		case <-v.dismissed:
			return nil
		case <-time.After(heat.Interval):
		}
	}
}

// notReplaced is the reason for a release, when a companion has died for good.
func notReplaced(name string, err error) string {
	return fmt.Sprintf("%s died, and no other could be started (%v)", name, err)
}

// err says why there is no companion now, if there is none.
func (v *supervisor) err() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.failure
}

// dismiss ends the supervision, and tells the companion that it has nothing to undo. The supervisor may be nil.
func (v *supervisor) dismiss() {
	if v != nil {
		close(v.dismissed)
		v.running.Wait()
	}
}
