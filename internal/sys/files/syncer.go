package files

import (
	"sync/atomic"
	"time"
)

// syncPause is the least time between two syncs, which spares flash memory. It also bounds how long a write waits.
const syncPause = time.Second

// A Syncer puts a growing file on the disk from a goroutine of its own, so that the writer need not wait for that.
type Syncer struct {
	wanted, stop, stopped chan struct{}
	failure               atomic.Pointer[error]
}

// StartSyncer starts the goroutine, which calls sync.
func StartSyncer(sync func() error) *Syncer {
	s := &Syncer{wanted: make(chan struct{}, 1), stop: make(chan struct{}), stopped: make(chan struct{})}
	go s.serve(sync)
	return s
}

func (s *Syncer) serve(sync func() error) {
	defer close(s.stopped)
	for {
		select {
		case <-s.wanted:
		case <-s.stop:
			return
		}
		pause := time.After(syncPause)
		if err := sync(); err != nil {
			s.failure.Store(&err)
			return
		}
		select {
		case <-pause:
		case <-s.stop:
			return
		}
	}
}

// Request asks for all that has been written so far to be synced soon. It never waits.
func (s *Syncer) Request() {
	select {
	case s.wanted <- struct{}{}:
	default:
	}
}

// Err returns the error of a sync that has failed. The kernel reports such a loss only once.
func (s *Syncer) Err() error {
	if err := s.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Stop waits for a sync that is under way, and returns what [Syncer.Err] does. The last sync is the caller's.
func (s *Syncer) Stop() error {
	close(s.stop)
	<-s.stopped
	return s.Err()
}
