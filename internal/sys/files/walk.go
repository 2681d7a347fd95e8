package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"jetlag/internal/sys/sudo"
)

// ErrUntrusted is the error for a link or a pipe that another user could have put in the way.
var ErrUntrusted = errors.New("another user could have put it there")

// mostLinks is the kernel's own limit for one path.
const mostLinks = 40

// A walk follows a path one element at a time, and holds each folder open, so that nobody can swap what it has checked.
//
// It follows the links of root and of this process's user. It follows those of the user who ran sudo only if the path
// ends in a folder of that user's, where root's rights add nothing to their own.
type walk struct {
	invoker *sudo.User // nil unless under sudo
	// made is shown each folder that the walk has made. Without it, the walk makes none.
	made func(folder int)

	dir          int    // where it has got to, opened with O_PATH
	shown        string // that folder's path, for messages
	links        int
	invokersLink string // the first such link that it followed
}

func newWalk() *walk {
	invoker, _ := sudo.Invoker() // variables that name nobody give nobody anything
	return &walk{invoker: invoker, dir: unix.AT_FDCWD}
}

func (w *walk) close() {
	if w.dir != unix.AT_FDCWD {
		_ = unix.Close(w.dir) // nothing was written through it
	}
}

// toFolder ends in the folder that the path names.
func (w *walk) toFolder(path string) error {
	if err := w.descend(path); err != nil {
		return err
	}
	return w.checkEnd()
}

// toFile ends in the folder that the file is in, or will be in, and returns the file's name there.
// That is no link, other than one of /proc's to an open file.
func (w *walk) toFile(path string) (string, error) {
	for {
		folder, name := filepath.Split(path)
		if err := w.descend(folder); err != nil {
			return "", err
		}
		if name == "" {
			return "", unix.EISDIR
		}
		target, err := w.readLink(name)
		if err != nil {
			return "", err
		}
		if target == "" || w.isInProc() {
			return name, w.checkEnd()
		}
		path = target
	}
}

func (w *walk) descend(path string) error {
	names := strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
	if filepath.IsAbs(path) {
		w.shown = ""
		names = slices.Insert(names, 0, "/")
	}
	for _, name := range names {
		if err := w.step(name); err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) step(name string) error {
	err := w.enter(name, unix.O_NOFOLLOW)
	if errors.Is(err, unix.ENOENT) && w.made != nil {
		return w.makeAndEnter(name)
	}
	if !errors.Is(err, unix.ENOTDIR) {
		return err
	}
	target, err := w.readLink(name)
	switch {
	case err != nil:
		return err
	case target == "":
		return unix.ENOTDIR
	case w.isInProc():
		return w.enter(name, 0) // only the kernel knows where such a link leads
	}
	return w.descend(target)
}

func (w *walk) enter(name string, flags int) error {
	next, err := w.open(name, flags|unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	w.close()
	w.dir = next
	w.shown = filepath.Join(w.shown, name)
	return nil
}

func (w *walk) makeAndEnter(name string) error {
	if err := w.checkEnd(); err != nil {
		return err
	}
	err := unix.Mkdirat(w.dir, name, 0o777)
	if errors.Is(err, unix.EEXIST) {
		return w.enter(name, unix.O_NOFOLLOW) // another process was quicker
	}
	if err != nil {
		return err
	}
	if err := w.sync(); err != nil {
		return err
	}
	if err := w.enter(name, unix.O_NOFOLLOW); err != nil {
		return err
	}
	w.made(w.dir)
	return nil
}

// readLink returns where a link in the current folder leads, or nothing if the name is no link.
func (w *walk) readLink(name string) (target string, _ error) {
	fd, err := w.open(name, unix.O_PATH|unix.O_NOFOLLOW, 0)
	if errors.Is(err, unix.ENOENT) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	link, err := status(fd, "")
	if err != nil || link.Mode&unix.S_IFMT != unix.S_IFLNK {
		return "", err
	}
	if err := w.admitLink(filepath.Join(w.shown, name), link); err != nil {
		return "", err
	}
	text := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(fd, "", text)
	if err != nil {
		return "", err
	}
	return string(text[:n]), nil
}

// admitLink goes by the link's folder too, since whoever may rename there can bring in a link that root has made.
func (w *walk) admitLink(path string, link unix.Stat_t) error {
	w.links++
	if w.links > mostLinks {
		return unix.ELOOP
	}
	folder, err := status(w.dir, "")
	if err != nil {
		return err
	}
	anyoneRenames := folder.Mode&(unix.S_IWOTH|unix.S_ISVTX) == unix.S_IWOTH
	if anyoneRenames || link.Nlink > 1 || !w.trusts(link.Uid) || !w.trusts(folder.Uid) {
		return errLink(path)
	}
	if w.invokersLink == "" && (w.isInvoker(link.Uid) || w.isInvoker(folder.Uid)) {
		w.invokersLink = path
	}
	return nil
}

// checkEnd returns an error unless something may be written in the current folder.
func (w *walk) checkEnd() error {
	if w.invokersLink == "" {
		return nil
	}
	folder, err := status(w.dir, "")
	if err == nil && !w.isInvoker(folder.Uid) {
		return errLink(w.invokersLink)
	}
	return err
}

func errLink(path string) error { return fmt.Errorf("%s is a link, and %w", path, ErrUntrusted) }

func (w *walk) trusts(uid uint32) bool {
	return uid == 0 || uid == uint32(os.Geteuid()) || w.isInvoker(uid)
}

func (w *walk) isInvoker(uid uint32) bool { return w.invoker != nil && uid == w.invoker.UID }

func (w *walk) isInProc() bool {
	here, hereErr := status(w.dir, "")
	proc, procErr := status(unix.AT_FDCWD, "/proc/self")
	return hereErr == nil && procErr == nil && here.Dev == proc.Dev
}

// giveAway makes a new file or folder the property of the user who ran sudo, if any.
func (w *walk) giveAway(fd int) {
	if w.invoker != nil {
		// A disk that has no owners, such as a FAT one, refuses.
		_ = unix.Fchownat(fd, "", int(w.invoker.UID), int(w.invoker.GID), unix.AT_EMPTY_PATH)
	}
}

// sync puts the current folder's names on the disk, unless the folder cannot be read or its disk has no such call.
func (w *walk) sync() error {
	fd, err := w.open(".", unix.O_RDONLY, 0)
	if err == nil {
		defer unix.Close(fd)
		err = uninterrupted(func() error { return unix.Fsync(fd) })
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.EINVAL) {
		return nil
	}
	return err
}

// open opens a name in the current folder.
func (w *walk) open(name string, flags int, mode uint32) (fd int, err error) {
	err = uninterrupted(func() (err error) {
		fd, err = unix.Openat(w.dir, name, flags|unix.O_CLOEXEC, mode)
		return err
	})
	return fd, err
}

// uninterrupted repeats a call that one of Go's own signals has cut short, as FUSE and network disks allow.
func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// status describes a name in a folder without following it, or with no name the open file itself.
func status(fd int, name string) (s unix.Stat_t, err error) {
	err = uninterrupted(func() error { return unix.Fstatat(fd, name, &s, unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH) })
	return s, err
}

func isSame(a, b unix.Stat_t) bool { return a.Dev == b.Dev && a.Ino == b.Ino }
