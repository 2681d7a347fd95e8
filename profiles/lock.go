package profiles

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// lockTimeout outlasts a guard that is restoring after its command's death.
const lockTimeout = 2 * time.Second

// lock waits up to the timeout for a lock on a file or folder.
// The lock ends with the last process that has the file open.
func lock(path string, timeout time.Duration) (*os.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	deadline := time.Now().Add(timeout)
	for {
		err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			return file, nil
		}
		if time.Now().After(deadline) {
			return nil, errors.Join(err, file.Close())
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// unlock releases the lock even where another process has inherited the file.
func unlock(file *os.File) {
	if file != nil {
		_ = unix.Flock(int(file.Fd()), unix.LOCK_UN)
		_ = file.Close()
	}
}

// ErrBusy means that another process is changing the board's clocks.
var ErrBusy = errors.New("another jetlag is using this board's clocks: wait for it to end, or stop it")

// lockBoard is held for a whole session. It is on /sys itself, which every jetlag sees, also from a container.
func lockBoard(root string) (*os.File, error) {
	file, err := lock(filepath.Join(cmp.Or(root, "/"), "sys"), lockTimeout)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return nil, ErrBusy
	}
	return file, err
}

// lockJournal keeps a session and the guards from working on the journal at once. If it gets no lock it returns nil
// and the caller goes ahead, because a stopped process must not keep a hot board from being released.
func (s store) lockJournal() *os.File {
	file, _ := lock(filepath.Dir(s.Journal), lockTimeout)
	return file
}
