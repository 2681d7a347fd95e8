package files_test

import (
	"errors"
	"fmt"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"jetlag/internal/sys/files"
)

func TestEachWriteIsSyncedWithinASecondAndAnIdleFileIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var syncs []time.Duration
		s := files.StartSyncer(func() error {
			syncs = append(syncs, time.Since(start))
			return nil
		})
		for range 6 {
			s.Request()
			time.Sleep(300 * time.Millisecond)
		}
		time.Sleep(time.Minute)
		if err := s.Stop(); err != nil || fmt.Sprint(syncs) != "[0s 1s 2s]" {
			t.Errorf("synced at %v: %v", syncs, err)
		}
	})
}

func TestASlowSyncDelaysNoWriterAndItsFailureIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		s := files.StartSyncer(func() error {
			time.Sleep(time.Minute)
			return syscall.EIO
		})
		for range 5 {
			s.Request()
			synctest.Wait()
		}
		if time.Since(start) > 0 || s.Err() != nil {
			t.Errorf("after %v: %v", time.Since(start), s.Err())
		}
		if err := s.Stop(); !errors.Is(err, syscall.EIO) {
			t.Errorf("got %v", err)
		}
	})
}
