package embedded

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

var errFull = errors.New("the hub's disk is full")

// Trouble returns why no batch should be stored now, or nil. The last of the
// disk's room is left for counting the batches that are there, and for discarding old ones.
func (s *Server) Trouble() error {
	if _, scarce := record.FreeSpace(s.lock); scarce {
		return errFull
	}
	if failure := s.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// Watch mends the server until the context ends. A stream whose write has failed takes nothing
// more until the server starts again, which Watch sees to once the disk takes writes.
// It returns an error only if the server does not come back.
func (s *Server) Watch(ctx context.Context) error {
	const checkEvery = 500 * time.Millisecond
	for mono.Sleep(ctx, checkEvery) {
		failure := s.failedWrite()
		if failure == nil {
			continue
		}
		s.failure.Store(&failure)
		if _, scarce := record.FreeSpace(s.lock); scarce || s.tryDisk() != nil {
			continue
		}
		s.say("starting the hub's NATS server again, after this: " + failure.Error())
		if err := s.restart(); err != nil {
			return fmt.Errorf("the hub's NATS server does not start again: %w", err)
		}
		s.failure.Store(nil)
	}
	return nil
}

// failedWrite returns the error that has stopped a stream, or nil. It needs no lock, as only its caller restarts.
func (s *Server) failedWrite() error {
	for _, complaint := range s.server.Healthz(&server.HealthzOptions{Details: true}).Errors {
		if strings.Contains(complaint.Error, "write error") {
			return errors.New(complaint.Error)
		}
	}
	return nil
}

// tryDisk finds what free space does not show, such as a quota or a disk that has become read-only.
func (s *Server) tryDisk() error {
	file, err := os.CreateTemp(s.options.StoreDir, "trial")
	if err != nil {
		return err
	}
	unlinkErr := os.Remove(file.Name())
	_, err = file.Write(make([]byte, record.MaxBatchSize))
	return errors.Join(unlinkErr, err, file.Sync(), file.Close())
}

func (s *Server) restart() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shutDown()
	return s.start()
}
