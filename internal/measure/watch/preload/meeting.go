package preload

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	controlName  = "control"
	familyName   = "family"
	socketPrefix = "socket-"
)

// A meeting is a recorder's presence in a run directory: the file control, which it keeps locked, and its socket.
type meeting struct {
	dir      *os.File
	file     *os.File
	control  *control
	listener int
}

// meetIn takes the place of any other recorder in a directory, whose programs then come over. Whoever can enter the
// directory can be recorded.
func meetIn(dir *os.File, stamps bool) (_ *meeting, err error) {
	first := control{header: header{magic: magic, version: layoutVersion}, id: rand.Uint64()}
	if stamps {
		first.stamps.Store(1)
	}
	m := &meeting{dir: dir, listener: -1}
	draft := fmt.Sprintf("draft-%x", first.id)
	defer func() {
		if err != nil {
			_ = unlinkIn(dir, draft) // it may not be there
			m.close()
		}
	}()
	if m.file, err = createIn(dir, draft, bytesOf(&first)); err != nil {
		return nil, err
	}
	if m.control, err = mapFile[control](m.file); err != nil {
		return nil, err
	}
	// The lock comes before anyone else may open the file.
	if err := unix.Flock(int(m.file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil, err
	}
	if err := errors.Join(m.file.Chmod(0o644), m.listen(socketName(first.id))); err != nil {
		return nil, err
	}
	return m, unix.Renameat(int(dir.Fd()), draft, int(dir.Fd()), controlName)
}

func socketName(id uint64) string { return fmt.Sprintf("%s%x", socketPrefix, id) }

func (m *meeting) listen(name string) (err error) {
	const backlog = 4096
	m.listener, err = unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	path := pathThrough(m.dir, name)
	if err := unix.Bind(m.listener, &unix.SockaddrUnix{Name: path}); err != nil {
		return err
	}
	// Nobody else can write to the directory yet, so no link has taken the socket's place.
	return errors.Join(os.Chmod(path, 0o666), unix.Listen(m.listener, backlog))
}

// pathThrough names a file by its directory's descriptor, which is short, and stays true whatever is moved.
func pathThrough(dir *os.File, name string) string {
	return fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), name)
}

func createIn(dir *os.File, name string, content []byte) (*os.File, error) {
	file, err := openIn(dir, name, unix.O_RDWR|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return nil, err
	}
	if _, err := file.Write(content); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// hasRecorder reports whether one listens in a directory.
func hasRecorder(dir *os.File) bool {
	for _, name := range namesIn(dir) {
		if !strings.HasPrefix(name, socketPrefix) {
			continue
		}
		line, err := unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return false
		}
		err = unix.Connect(line, &unix.SockaddrUnix{Name: pathThrough(dir, name)})
		_ = unix.Close(line) // nothing was sent
		if err == nil || errors.Is(err, unix.EAGAIN) {
			return true
		}
	}
	return false
}

// clearOut removes what a recorder that was killed has left. Its programs could not tell that it has gone once its file
// has, so they are stopped first.
func clearOut(dir *os.File) {
	if file, err := openIn(dir, controlName, unix.O_RDWR); err == nil {
		if c, err := mapFile[control](file); err == nil {
			survive(func() { c.stopped.Store(1) })
			unmap(c)
		}
		_ = file.Close() // it was written only through the mapping
	}
	for _, name := range namesIn(dir) {
		isOurs := name == controlName || name == familyName
		if isOurs || strings.HasPrefix(name, socketPrefix) || strings.HasPrefix(name, "draft-") {
			_ = unlinkIn(dir, name) // what stays does no harm
		}
	}
}

// close leaves the file control, which may be its successor's by now. Unlocked, it means nothing.
func (m *meeting) close() {
	if m.listener >= 0 {
		_ = unix.Close(m.listener) // nothing was sent
	}
	if m.control != nil {
		survive(func() { _ = unlinkIn(m.dir, socketName(m.control.id)) }) // the directory may have gone
		unmap(m.control)
	}
	if m.file != nil {
		_ = m.file.Close() // it was written only through the mapping
	}
}
