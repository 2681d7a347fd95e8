package profiles

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"jetlag/internal/sys/lockfile"
)

// These locks are files in the board's /run, which only root can open.
const (
	sessionLock = "jetlag.session.lock" // held for a whole session, and shared with its guard
	journalLock = "jetlag.journal.lock" // held while the journal is read, acted on and written
	guardLock   = "jetlag.guard.lock"   // held by the one guard that answers for the overrides
)

// kernelLock is locked along with sessionLock, for a jetlag in a container that has the board's /sys and not its /run.
// Every Linux has the file, for root alone. It is never written.
const kernelLock = "/sys/bus/platform/uevent"

// lockTimeout outlasts a guard that is restoring after its command's death.
const lockTimeout = 2 * time.Second

// ErrBusy means that another process is changing the board's clocks.
var ErrBusy = errors.New("another jetlag is using this board's clocks: wait for it to end, or stop it")

// runPath returns the place of a file that all jetlags on a board share.
func runPath(root, name string) string {
	if run := filepath.Join(root, "run"); exists(run) {
		return filepath.Join(run, name)
	}
	return filepath.Join(root, name)
}

// openLock replaces what another user has put in a lock's place, where /run is open to all.
func openLock(root, name string) (*os.File, error) {
	path := runPath(root, name)
	file, err := lockfile.Open(path)
	if errors.Is(err, lockfile.ErrForeign) && os.Remove(path) == nil {
		return lockfile.Open(path)
	}
	return file, err
}

func takeLock(root, name string, timeout time.Duration) (*os.File, error) {
	file, err := openLock(root, name)
	if err != nil {
		return nil, err
	}
	if err := lockfile.Await(file, timeout); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// isDenied reports whether an error says that this process has no right to a lock.
func isDenied(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
}

// lockBoard takes the locks of a session.
func lockBoard(root string, timeout time.Duration) ([]*os.File, error) {
	file, err := takeLock(root, sessionLock, timeout)
	if errors.Is(err, lockfile.ErrHeld) {
		return nil, ErrBusy
	}
	if err != nil {
		return nil, err
	}
	locks := []*os.File{file}
	busy := release1HasSession(root)
	if kernel := openKernelLock(root); kernel != nil {
		locks = append(locks, kernel)
		busy = busy || errors.Is(lockfile.Await(kernel, timeout), lockfile.ErrHeld)
	}
	if busy {
		lockfile.Release(locks...)
		return nil, ErrBusy
	}
	return locks, nil
}

// openKernelLock returns nil if the board does not have the file, or if others can open it.
func openKernelLock(root string) *os.File {
	path := filepath.Join(root, kernelLock)
	if info, err := os.Stat(path); err != nil || !lockfile.IsOurs(info) || info.Mode().Perm()&0o077 != 0 {
		return nil
	}
	file, _ := os.OpenFile(path, os.O_WRONLY, 0) // It fails where /sys is read-only, and no clock can be changed there.
	return file
}

// lockJournal keeps a session and the guards from working on the journal at once. If it gets no lock it returns nil
// and the caller goes ahead, because a stopped process must not keep a hot board from being released.
func (s store) lockJournal() *os.File {
	file, _ := takeLock(s.Root, journalLock, lockTimeout)
	return file
}

// hasNoGuard reports whether the guard's lock is known to be free. Without the right to it, nothing is known.
func (s store) hasNoGuard() bool {
	file, err := openLock(s.Root, guardLock)
	if err != nil {
		return false
	}
	defer file.Close()
	return lockfile.IsFree(file)
}
