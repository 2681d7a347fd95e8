package spool

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

// DefaultCap is the size of a spool, in bytes.
const DefaultCap = 256e6

// Options may be left at zero.
type Options struct {
	Cap    int64                // the bytes that the files never exceed together; the default is [DefaultCap]
	BootID string               // without one, each start counts as a boot
	Now    func() time.Duration // the default is the monotonic clock
	// Stored, if set, is shown each batch that has been stored. It must neither keep its frames nor call the spool.
	Stored func(*record.Batch)
}

// Open makes the folder if need be, locks it, and mends what a power cut left.
func Open(dir string, o Options) (*Spool, error) {
	if o.Now == nil {
		o.Now = mono.Now
	}
	o.Cap = cmp.Or(o.Cap, DefaultCap)
	s := &Spool{
		options:     o,
		segmentSize: min(o.Cap/64, 16<<20),
		ready:       make(chan struct{}, 1),
		counted:     map[runID]Totals{},
	}
	if err := s.lockFolder(dir); err != nil {
		return nil, errors.Join(err, s.release())
	}
	if err := s.recover(); err != nil {
		return nil, errors.Join(err, s.release())
	}
	return s, nil
}

// The spool may be read by all, so that doctor needs no root.
const (
	folderMode = 0o755
	fileMode   = 0o644
)

// makeFolder is like os.MkdirAll, but the folders that it makes get their mode whatever the umask.
func makeFolder(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
		return err
	}
	if err := makeFolder(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, folderMode); err != nil {
		return err
	}
	return os.Chmod(dir, folderMode)
}

func create(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC|unix.O_NOFOLLOW, fileMode)
	if err != nil {
		return nil, err
	}
	_ = file.Chmod(fileMode) // some file systems have no modes
	return file, nil
}

func (s *Spool) lockFolder(dir string) error {
	if err := s.openFolder(dir); err != nil {
		const fix = "use sudo, or give --state-dir a folder that you may write to"
		return fmt.Errorf("cannot keep a spool in %s: %w: %s", dir, err, fix)
	}
	err := unix.Flock(int(s.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return fmt.Errorf("another jetlag agent uses %s: stop it first, or give another --state-dir", dir)
	}
	if err != nil {
		return fmt.Errorf("locking %s: %w", dir, err)
	}
	return nil
}

// openFolder opens the folder and its lock file.
func (s *Spool) openFolder(dir string) (err error) {
	if err := makeFolder(dir); err != nil {
		return err
	}
	s.lock, err = os.OpenFile(filepath.Join(dir, "lock"), os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	s.dir, err = os.Open(dir)
	return err
}

// recover takes up the segments in the folder, and removes those that a crash has left empty or duplicated.
func (s *Spool) recover() error {
	_ = os.Remove(s.draftPath()) // there is one only after a crash during compaction
	all, err := openAll(s.dir.Name())
	if err != nil {
		return err
	}
	defer all.close()
	var kept snapshot
	for _, o := range all {
		if o.covered || o.Through == 0 {
			if err := os.Remove(o.file.Name()); err != nil {
				return err
			}
			continue
		}
		info, err := o.file.Stat()
		if err != nil {
			return err
		}
		kept = append(kept, o)
		s.position = o.Through
		s.segments = append(s.segments, &segment{outline: o.outline, path: o.file.Name(), size: info.Size()})
	}
	if n := len(kept); n > 0 && !kept[n-1].sealed {
		if err := s.resume(kept[n-1]); err != nil {
			return err
		}
	}
	if err := s.restoreState(kept); err != nil {
		return err
	}
	s.largest = s.size()
	s.rewind()
	return nil
}

// resume goes on with the last segment, after its last whole envelope.
func (s *Spool) resume(last *openSegment) (err error) {
	if s.file, err = os.OpenFile(last.file.Name(), os.O_RDWR, 0); err != nil {
		return err
	}
	s.index = last.index
	s.active().size = last.size
	s.dirty = true // a killed agent's last writes may not be on the disk
	return s.file.Truncate(last.size)
}

// restoreState finds the totals, the boot and the acknowledged positions.
func (s *Spool) restoreState(kept snapshot) (err error) {
	var before state
	var stateBoot uint32
	for i, o := range slices.Backward(kept) {
		x := o.index
		if o.sealed {
			if x, _, err = scanIndex(o.file); err != nil {
				return err
			}
		}
		if i == len(kept)-1 {
			s.boot = x.Last.Boot
		}
		s.totals = s.totals.atLeast(Totals{Frames: x.latest.Totals.Frames, Misses: x.latest.Totals.Misses})
		before = x.state
		stateBoot = x.stateBoot
		if stateBoot != 0 {
			break
		}
	}
	s.totals.Missing = before.Missing
	s.syncedTotals = s.totals
	s.state.Missing = before.Missing
	s.state.Acked = before.Acked
	copy(s.state.BootID[:], s.options.BootID)
	if s.options.BootID == "" || stateBoot == 0 || before.BootID != s.state.BootID {
		s.boot++
	}
	for class := range s.queues {
		s.queues[class].taken = before.Acked[class]
	}
	return nil
}
