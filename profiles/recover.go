package profiles

import (
	"errors"
	"os"
	"time"

	"jetlag/internal/sys/heat"
	"jetlag/internal/sys/lockfile"
)

// Recover does the work of guards that have died. It undoes the changes of a session whose process is gone, and gives
// a kept override a new guard, or else releases it. The notes say what it did. It also ends a trial that is overdue.
//
// It leaves a session that is going on alone, and does nothing without the right to change the clocks. While jetlag has
// changed nothing it only reads two small files, so it may be called often.
func (c Controller) Recover() (notes []string, err error) {
	s, err := c.findStore()
	if err != nil || s.claimed() == "" {
		return nil, nil //nolint:nilerr // Where no store can be found, no clock can have been changed.
	}
	s.tendTrial(false) // Its own process may have been killed, as with the container that persisted the profile.
	if s.isUnfinished() {
		notes, err = c.undoAbandoned()
	}
	if c.Files == nil && s.unguarded() {
		notes = append(notes, s.replaceGuard())
	}
	return notes, err
}

func (s store) isUnfinished() bool {
	j, err := s.load()
	return err == nil && j.unfinished()
}

func (c Controller) undoAbandoned() (notes []string, err error) {
	s, err := c.open(0)
	if errors.Is(err, ErrBusy) {
		return nil, nil
	}
	if err != nil || s.denied != nil {
		return nil, err
	}
	defer lockfile.Release(s.locks...)
	err = s.store.update(s.undoEarlier)
	return s.notes, err
}

// replaceGuard starts a guard that has no session, and returns a note of what came of that.
func (s store) replaceGuard() string {
	guard, err := startCompanion(guardName, s, nil)
	if err != nil {
		reason := notReplaced(guardName, err)
		findOverrides(s).release(reason)
		return "releasing the clock override, because " + reason
	}
	guard.dismiss() // If it has died already, its standby acts.
	return "a clock override had no guard against heat, so a new one was started"
}

// runStandby recovers the board if the guard dies. A session that lives on replaces its own guard, but one that was
// killed along with it may hold its locks a little longer.
func runStandby(o orders, guard parentLink) error {
	guardID := os.Getppid()
	guard.sayReady()
	if died := guard.awaitEnd(); !died {
		return nil
	}
	// A dying guard may close its pipe before its lock, and would then still seem to be on duty. All its files are
	// closed once this process has another parent.
	for until := time.Now().Add(lockTimeout); os.Getppid() == guardID && time.Now().Before(until); {
		time.Sleep(time.Millisecond)
	}
	deadline := time.Now().Add(lockTimeout)
	for {
		unfinished := o.isUnfinished()
		if _, err := (Controller{Root: o.Root}).Recover(); err != nil || !unfinished || time.Now().After(deadline) {
			return err
		}
		time.Sleep(heat.Interval / 4)
	}
}
