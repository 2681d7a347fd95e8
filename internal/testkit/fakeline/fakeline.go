// Package fakeline is a serial line for tests: two ptys, and a cable between them that is as bad as asked.
package fakeline

import (
	"os"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// Line is a cable with a port at each end.
type Line struct {
	*Cable
	A, B string // the ports' paths
}

// New returns a line that lasts as long as the test.
func New(t testing.TB, f Faults) *Line {
	a, pathA := Port(t)
	b, pathB := Port(t)
	return &Line{Cable: Join(overrunning{a}, overrunning{b}, f), A: pathA, B: pathB}
}

// Port returns a raw pty: its far end, which obeys deadlines, and the path of the port.
func Port(t testing.TB) (far *os.File, path string) {
	t.Helper()
	master, port, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer master.Close()
	t.Cleanup(func() { _ = port.Close() }) // while it is open, the far end does not fail between programs
	if _, err := term.MakeRaw(int(port.Fd())); err != nil {
		t.Fatal(err)
	}
	// The pty library's file is blocking, so neither a deadline nor Close would end a read. The far end is a
	// non-blocking duplicate.
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		t.Fatal(err)
	}
	far = os.NewFile(uintptr(fd), "the far end of "+port.Name())
	t.Cleanup(func() { _ = far.Close() })
	return far, port.Name()
}

// overrunning loses what a port has no room for, as a line without flow control does.
type overrunning struct{ *os.File }

func (o overrunning) Write(data []byte) (int, error) {
	_ = o.SetWriteDeadline(time.Now().Add(100 * time.Millisecond)) // it fails only once closed, as will the write
	return o.File.Write(data)
}
