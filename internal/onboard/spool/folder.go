package spool

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"jetlag/internal/sys/files"
)

const (
	folderMode = 0o750
	fileMode   = 0o640
)

// A folder is a spool's own, open and locked. All changes go through its root, so that they stay within it whatever
// becomes of its path.
type folder struct {
	path       string
	root       *os.Root
	self, lock *os.File
	group      *int // who else may read it, if anybody
}

// open makes the folder if need be, locks it, and closes it to others.
func (f *folder) open() error {
	if err := f.openFiles(); err != nil {
		const fix = "use sudo, or give --state-dir a folder that you may write to"
		return fmt.Errorf("cannot keep a spool in %s: %w: %s", f.path, err, fix)
	}
	err := unix.Flock(int(f.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return fmt.Errorf("another jetlag agent uses %s: stop it first, or give another --state-dir", f.path)
	}
	if err != nil {
		return fmt.Errorf("locking %s: %w", f.path, err)
	}
	f.restrict(f.self, folderMode)
	f.restrict(f.lock, 0o600)
	info, err := f.self.Stat()
	if err == nil && info.Mode()&0o007 != 0 {
		return fmt.Errorf("%s cannot be closed to other users: "+
			"use sudo, mount its disk with umask=027, or give another --state-dir", f.path)
	}
	return err
}

func (f *folder) openFiles() (err error) {
	if f.root, err = files.OpenState(f.path); err != nil {
		return err
	}
	if f.self, err = f.root.Open("."); err != nil {
		return err
	}
	f.lock, err = f.root.OpenFile("lock", os.O_RDWR|os.O_CREATE, 0o600)
	return err
}

// restrict gives a file to this process's user and to the group, whatever the umask, and whoever had it before.
// If the group cannot have it, no group gets any right. A disk without owners refuses all of this, so open checks
// what became of the folder.
func (f *folder) restrict(file *os.File, mode fs.FileMode) {
	_ = file.Chown(os.Geteuid(), -1)
	if f.group == nil || file.Chown(-1, *f.group) != nil {
		mode &^= 0o070
	}
	_ = file.Chmod(mode)
}

// create makes a new, empty file, in place of any that has the name.
func (f *folder) create(path string) (*os.File, error) {
	_ = f.remove(path) // if one stays, creating fails
	file, err := f.root.OpenFile(filepath.Base(path), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	f.restrict(file, fileMode)
	return file, nil
}

// edit opens a segment for reading and writing.
func (f *folder) edit(path string) (*os.File, error) {
	return f.root.OpenFile(filepath.Base(path), os.O_RDWR, 0)
}

// adopt restricts a segment that was there before.
func (f *folder) adopt(path string) error {
	file, err := f.root.Open(filepath.Base(path))
	if err != nil {
		return err
	}
	f.restrict(file, fileMode)
	return file.Close()
}

func (f *folder) remove(path string) error { return f.root.Remove(filepath.Base(path)) }

func (f *folder) rename(from, to string) error {
	return f.root.Rename(filepath.Base(from), filepath.Base(to))
}

// sync puts the files' names on the disk, if the file system has a call for that.
func (f *folder) sync() error {
	if err := f.self.Sync(); !errors.Is(err, unix.EINVAL) {
		return err
	}
	return nil
}

func (f *folder) close() (err error) {
	for _, file := range []*os.File{f.self, f.lock} {
		if file != nil {
			err = errors.Join(err, file.Close())
		}
	}
	if f.root != nil {
		err = errors.Join(err, f.root.Close())
	}
	return err
}
