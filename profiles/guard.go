package profiles

import (
	"errors"
	"os"
	"syscall"
	"time"

	"jetlag/internal/sys/heat"
	"jetlag/internal/sys/lockfile"
)

// The guard shares a session's locks, and undoes the session's changes if its process dies. It also stays for as long
// as an override of jetlag's does, to release that before the board overheats.
type guard struct {
	overrides
	heat   *heat.Watch
	unread int      // checks in a row without a temperature
	duty   *os.File // the guard's lock, while this guard has it
}

func runGuard(o orders, parent parentLink) error {
	g := &guard{overrides: findOverrides(o.store)}
	if len(g.knobs) > 0 {
		g.heat = heat.BeforeThrottle(o.board())
		g.takeDuty(0)
		g.checkHeat() // The board may have been without a guard for long.
	}
	standby, err := supervise(standbyName, o.store, nil)
	if err != nil {
		return err
	}
	parent.sayReady()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		awaitSessionEnd(o, parent)
	}()
	if len(g.knobs) > 0 {
		g.watchSession(ended)
		g.watchKept(parent.terminated)
	}
	<-ended
	standby.dismiss() // It is not deferred: after a panic, the standby must act.
	return nil
}

// awaitSessionEnd undoes the session's changes if its process dies. Either way, it then closes its share of the locks.
func awaitSessionEnd(o orders, parent parentLink) {
	if died := parent.awaitEnd(); died {
		_, _ = o.undo(o.board(), sessionStart) // What fails stays in the journal, for the next jetlag.
	}
	for i := range o.Locks {
		_ = syscall.Close(firstLockFD + i)
	}
}

// takeDuty reports whether this guard answers for the overrides. Only another guard with the lock relieves it of that.
func (g *guard) takeDuty(timeout time.Duration) bool {
	if g.duty != nil {
		return true
	}
	var err error
	g.duty, err = takeLock(g.store.Root, guardLock, timeout)
	return !errors.Is(err, lockfile.ErrHeld)
}

// watchSession checks the heat until the session has ended, whether or not another guard does so too.
func (g *guard) watchSession(ended <-chan struct{}) {
	for inSession := true; inSession; {
		select {
		case <-ended:
			inSession = false
		case <-time.After(heat.Interval):
		}
		g.takeDuty(0)
		g.checkHeat()
	}
}

// watchKept guards the overrides that outlast the session. One guard is enough, however many profiles were kept.
func (g *guard) watchKept(terminated <-chan os.Signal) {
	terminating := false
	for g.isNeeded() {
		select {
		case <-terminated:
			terminating = true
		case <-time.After(heat.Interval):
		}
		if terminating {
			g.release("its guard was told to end")
		} else {
			g.checkHeat()
		}
	}
}

// isNeeded reports whether an override is in force for which no other guard answers. It looks once more after it has
// given up the lock, because a newer guard may have left its override to this one meanwhile.
func (g *guard) isNeeded() bool {
	if g.duty != nil && g.inForce() {
		return true
	}
	lockfile.Release(g.duty)
	g.duty = nil
	// The wait outlasts a jetlag that only looks whether the lock is free.
	return g.inForce() && g.takeDuty(2*heat.Interval)
}

// checkHeat releases the overrides if the board is hot, or if its zones have stopped giving a temperature.
func (g *guard) checkHeat() {
	const maxUnread = 10
	err := g.heat.Check()
	if errors.Is(err, heat.ErrBlind) && g.heat.HasZones() {
		g.unread++
	} else {
		g.unread = 0
	}
	if errors.Is(err, heat.ErrHot) || g.unread >= maxUnread {
		g.release(err.Error())
	}
}
