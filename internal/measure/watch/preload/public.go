package preload

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// PublicPath returns the run directory in which the stand-in looks for the agent that has a socket.
func PublicPath(socket string) string { return filepath.Join(filepath.Dir(socket), "programs") }

// A Public is a run directory in which any user's programs can meet their recorder. It outlives that, since containers
// mount it.
type Public struct{ dir *os.File }

// OpenPublic makes the directory if need be, and takes it over unless another recorder is there.
func OpenPublic(path string) (*Public, error) {
	if err := makeReadableDir(path); err != nil {
		return nil, err
	}
	dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if hasRecorder(dir) {
		return nil, errors.Join(fmt.Errorf("another agent records the programs that come to %s", path), dir.Close())
	}
	if err := giveTo(&Owner{UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())}, dir, 0o755); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	clearOut(dir)
	return &Public{dir}, nil
}

// Open begins a session. The processes of an earlier one come over when that is stopped, or within about a second.
func (p *Public) Open(o Options) (*Session, error) { return newSession(p.dir, nil, o) }

// Close must follow that of its sessions.
func (p *Public) Close() {
	clearOut(p.dir)
	_ = p.dir.Close() // it was only read
}
