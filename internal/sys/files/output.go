package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Options says how to make a file.
type Options struct {
	Overwrite bool // a file of that name may be replaced
	Private   bool // only its owner may read it
}

// An Output is a new file that a user has asked for, or a pipe or a device in its place.
type Output struct {
	*os.File
	walk     *walk  // it has ended in the file's folder
	name     string // there; empty unless the file was created
	nameSafe bool   // the folder has been synced
}

// Create opens the file for what a user has asked to be written. It follows no link that another user could have
// planted, and writes to no pipe of another user's. Under sudo, the file belongs to the user who ran that.
// If the file exists, and is not to be overwritten, the error is [fs.ErrExist].
func Create(path string, o Options) (*Output, error) {
	out := &Output{walk: newWalk()}
	fd, err := out.open(path, o)
	if err != nil {
		out.walk.close()
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	out.File = os.NewFile(uintptr(fd), path)
	return out, nil
}

// Check returns the error that [Create] would, as far as that can be known without making the file.
func Check(path string, o Options) error {
	w := newWalk()
	defer w.close()
	if _, _, err := w.toOutput(path, o); err != nil {
		return &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return nil
}

// CreateDated is like [Create], but puts the date into the name, so that run.jetlag becomes run-20260131-235959.jetlag.
// If that name is taken, it adds -2, -3 and so on.
func CreateDated(path string) (*Output, error) {
	extension := filepath.Ext(path)
	stem := strings.TrimSuffix(path, extension) + time.Now().Format("-20060102-150405")
	name := stem
	for n := 2; ; n++ {
		if _, err := os.Lstat(name + extension); err != nil {
			out, err := Create(name+extension, Options{})
			if !errors.Is(err, fs.ErrExist) {
				return out, err
			}
		}
		name = fmt.Sprint(stem, "-", n)
	}
}

// toOutput is like toFile, and refuses what must not be written to. The status is zero if the name is free.
func (w *walk) toOutput(path string, o Options) (name string, found unix.Stat_t, err error) {
	name, err = w.toFile(path)
	if err != nil {
		return "", found, err
	}
	found, err = status(w.dir, name)
	if errors.Is(err, unix.ENOENT) {
		return name, unix.Stat_t{}, nil
	}
	if err != nil {
		return "", found, err
	}
	switch found.Mode & unix.S_IFMT {
	case unix.S_IFLNK: // one of /proc's
	case unix.S_IFCHR, unix.S_IFIFO:
		if !w.trusts(found.Uid) || found.Nlink > 1 {
			err = fmt.Errorf("it is a pipe or a device, and %w", ErrUntrusted)
		}
	case unix.S_IFREG:
		if !o.Overwrite {
			err = unix.EEXIST
		}
	case unix.S_IFDIR:
		err = unix.EISDIR
	default:
		err = errors.New("it is a disk or a socket")
	}
	return name, found, err
}

func (out *Output) open(path string, o Options) (fd int, _ error) {
	w := out.walk
	name, found, err := w.toOutput(path, o)
	if err != nil {
		return -1, err
	}
	mode := uint32(0o666)
	if o.Private {
		mode = 0o600
	}
	switch found.Mode & unix.S_IFMT {
	case unix.S_IFLNK:
		return w.duplicate(name)
	case unix.S_IFCHR, unix.S_IFIFO:
		return w.openFound(name, found, unix.O_WRONLY)
	case unix.S_IFREG:
		// Truncating would also reach the file's other names, and one of those may be what a user is after.
		err := unix.Unlinkat(w.dir, name, 0)
		if errors.Is(err, unix.EBUSY) { // the file is mounted there, as into a container
			return w.open(name, unix.O_WRONLY|unix.O_TRUNC|unix.O_NOFOLLOW, 0)
		}
		if err != nil {
			return -1, err
		}
		mode &= found.Mode | 0o600 // what was private stays so
	}
	out.name = name
	return w.create(name, unix.O_WRONLY, mode)
}

// create makes a file in the current folder. It is the one place where that is done.
func (w *walk) create(name string, flags int, mode uint32) (fd int, err error) {
	fd, err = w.open(name, flags|unix.O_CREAT|unix.O_EXCL, mode)
	if err == nil {
		w.giveAway(fd)
	}
	return fd, err
}

// openFound opens what has been found under a name, and nothing that has taken its place since.
func (w *walk) openFound(name string, found unix.Stat_t, flags int) (fd int, err error) {
	fd, err = w.open(name, flags|unix.O_NOFOLLOW|unix.O_NOCTTY, 0)
	if err != nil {
		return -1, err
	}
	if opened, err := status(fd, ""); err != nil || !isSame(opened, found) {
		_ = unix.Close(fd) // nothing was written
		return -1, fmt.Errorf("it has just been replaced, and %w", ErrUntrusted)
	}
	return fd, nil
}

// duplicate returns a copy of the descriptor that a name in /proc/self/fd stands for, as /dev/stdout does.
// Only one that this process was started with will do.
func (w *walk) duplicate(name string) (fd int, _ error) {
	here, hereErr := status(w.dir, "")
	own, ownErr := status(unix.AT_FDCWD, "/proc/self/fd")
	number, numberErr := strconv.Atoi(name)
	if errors.Join(hereErr, ownErr, numberErr) != nil || !isSame(here, own) {
		return -1, unix.ELOOP
	}
	if flags, err := unix.FcntlInt(uintptr(number), unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC != 0 {
		return -1, unix.EBADF
	}
	return unix.FcntlInt(uintptr(number), unix.F_DUPFD_CLOEXEC, 0)
}

// Sync puts the content and the name on the disk. For a pipe or a device it does nothing.
// It may be called during a Write, but not during another Sync.
func (out *Output) Sync() error {
	if info, err := out.Stat(); err != nil || !info.Mode().IsRegular() {
		return err
	}
	if err := out.File.Sync(); err != nil || out.nameSafe {
		return err
	}
	out.nameSafe = true
	return out.walk.sync()
}

// Close syncs the file, and closes it.
func (out *Output) Close() error {
	defer out.walk.close()
	syncErr := out.Sync()
	return errors.Join(syncErr, out.File.Close())
}

// Remove takes the name of a file that was created away again. The file must still be closed.
func (out *Output) Remove() {
	if out.name != "" {
		_ = unix.Unlinkat(out.walk.dir, out.name, 0) // the failure that led here is the one to tell
	}
}

// Fill writes all of the content, and closes the file. After an error, no file is left.
func (out *Output) Fill(content []byte) error {
	_, err := out.Write(content)
	if err == nil {
		err = out.Sync()
	}
	if err != nil {
		out.Remove()
	}
	return errors.Join(err, out.Close())
}
