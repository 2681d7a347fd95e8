package preload

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// A private session has a run directory of its own, which it removes at its end.
type private struct {
	*Session

	directory *runDirectory
}

// openPrivate hands the directory to its owner last, so that nothing in it can be swapped while it is made.
func openPrivate(places []string, o Options, withFamily bool) (p private, err error) {
	if p.directory, err = makeRunDirectory(places); err != nil {
		return p, err
	}
	var shared *family
	if withFamily {
		shared, err = p.directory.addFamily(o.Owner)
	}
	if err == nil {
		p.Session, err = newSession(p.directory.dir, shared, o)
	}
	if err == nil {
		err = giveTo(o.Owner, p.directory.dir, 0o700)
	}
	if err != nil {
		return p, errors.Join(fmt.Errorf("setting up %s: %w", p.directory.path, err), p.Close())
	}
	return p, nil
}

// Close stops the recording and removes the run directory. Only Dropped may be called afterwards.
func (p private) Close() error {
	if p.Session != nil {
		if p.closed {
			return nil
		}
		p.Session.Close()
	}
	return p.directory.remove()
}

// Child is the session of a program that jetlag starts itself, with the environment of [Child.Env].
type Child struct {
	private

	library     string
	nvtxTakenBy string // the variable's name
}

// OpenChild finds or builds the library, and makes the run directory.
func OpenChild(o Options) (*Child, error) {
	library, err := findLibrary(o)
	if err != nil {
		return nil, err
	}
	p, err := openPrivate(runPlaces(o.Owner), o, true)
	if err != nil {
		return nil, err
	}
	return &Child{private: p, library: library}, nil
}

// ControlPath returns a file that every watched process has mapped, as /proc/PID/maps shows it.
func (s *Child) ControlPath() string { return filepath.Join(s.directory.path, controlName) }

// Reaped tells how a child of this process ended, as the stand-in does for those of a watched one.
// It takes effect with the next Drain.
func (s *Child) Reaped(pid int, status syscall.WaitStatus) {
	namespace := pidNamespace(os.Getpid())
	s.collector.withShared(func() {
		for i := range s.collector.family.lives {
			if l := &s.collector.family.lives[i]; int(l.pid.Load()) == pid && l.pidNamespace.Load() == namespace {
				l.fate.CompareAndSwap(0, fateEnded|uint32(status)%fateEnded)
			}
		}
	})
}

// Notes adds to the session's what the environment has shown.
func (s *Child) Notes() []string {
	notes := s.Session.Notes()
	if s.nvtxTakenBy != "" {
		notes = append(notes, "NVTX ranges may be missing: they go to another tool, which $"+s.nvtxTakenBy+" names.")
	}
	return notes
}
