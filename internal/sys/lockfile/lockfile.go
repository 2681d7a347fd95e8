// Package lockfile has locks between processes that no other user can hold. Whoever can open a file or a folder, even
// only to read it, can flock it. So each lock here is on a file that others cannot open.
package lockfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var (
	// ErrHeld matches the error for a lock that another process, or another open file of this one, holds.
	ErrHeld = errors.New("the lock is held")
	// ErrForeign matches the error for a lock file that another user may have planted.
	ErrForeign = errors.New("another user could hold this lock")
)

// Open opens a lock file, and makes it if need be. Only root, this user and the owner of its folder can then open it.
func Open(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0o600)
	if errors.Is(err, unix.ELOOP) || errors.Is(err, unix.EISDIR) || errors.Is(err, unix.ENXIO) {
		return nil, fmt.Errorf("%w: %s is no plain file", ErrForeign, path)
	}
	if err != nil {
		return nil, err
	}
	if err := makePrivate(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func makePrivate(file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	folder, err := os.Stat(filepath.Dir(file.Name()))
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Sys().(*syscall.Stat_t).Nlink != 1 {
		return fmt.Errorf("%w: %s is no plain file", ErrForeign, file.Name())
	}
	if !IsOurs(info) && owner(info) != owner(folder) {
		return fmt.Errorf("%w: %s belongs to user %d", ErrForeign, file.Name(), owner(info))
	}
	// Both calls fail on a file system that has no modes and owners, and the lock still works there.
	if info.Mode().Perm() != 0o600 {
		_ = file.Chmod(0o600)
	}
	if owner(info) != owner(folder) {
		_ = file.Chown(owner(folder), -1) // Root must not lock a service out of that service's own folder.
	}
	return nil
}

func owner(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

// IsOurs reports whether a file belongs to root or to this user.
func IsOurs(info fs.FileInfo) bool { return owner(info) == 0 || owner(info) == os.Geteuid() }

// Take opens a lock file and waits for its lock, as [Open] and [Await] do.
func Take(path string, timeout time.Duration) (*os.File, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	if err := Await(file, timeout); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Await waits up to the timeout for the lock of an open file. It ends with the last process that has the file open.
func Await(file *os.File, timeout time.Duration) error {
	deadline := time.Now().Add(timeout)
	for {
		err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		switch {
		case err == nil:
			return nil
		case !errors.Is(err, unix.EWOULDBLOCK):
			return fmt.Errorf("locking %s: %w", file.Name(), err)
		case !time.Now().Before(deadline):
			return fmt.Errorf("%s: %w", file.Name(), ErrHeld)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// IsFree reports whether nobody else has the lock of an open file. Two that ask at once do not mislead each other.
func IsFree(file *os.File) bool {
	fd := int(file.Fd())
	return unix.Flock(fd, unix.LOCK_SH|unix.LOCK_NB) == nil && unix.Flock(fd, unix.LOCK_UN) == nil
}

// Release ends the locks, even where another process has inherited their files, and closes them. It skips a nil file.
func Release(files ...*os.File) {
	for _, file := range files {
		if file != nil {
			_ = unix.Flock(int(file.Fd()), unix.LOCK_UN) // It cannot fail on an open file.
			_ = file.Close()                             // Nothing was written to it.
		}
	}
}
