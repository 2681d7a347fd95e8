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
	s := &Spool{options: o, segmentSize: min(o.Cap/64, 16<<20), ready: make(chan struct{}, 1), counted: map[runID]Totals{}}
	err := s.lockFolder(dir)
	if err == nil {
		err = s.recover()
	}
	if err != nil {
		return nil, errors.Join(err, s.release())
	}
	return s, nil
}

// The spool may be read by all, so that doctor needs no root.
const folderMode, fileMode = 0o755, 0o644

// makeFolder is os.MkdirAll that no umask narrows.
func makeFolder(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
		return err
	}
	return cmp.Or(makeFolder(filepath.Dir(dir)), os.MkdirAll(dir, folderMode), os.Chmod(dir, folderMode))
}

func create(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC|unix.O_NOFOLLOW, fileMode)
	if err == nil {
		_ = file.Chmod(fileMode) // some file systems have no modes
	}
	return file, err
}

func (s *Spool) lockFolder(dir string) (err error) {
	if err = makeFolder(dir); err == nil {
		s.lock, err = os.OpenFile(filepath.Join(dir, "lock"), os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	}
	if err == nil {
		s.dir, err = os.Open(dir)
	}
	if err != nil {
		return fmt.Errorf("cannot keep a spool in %s: %w: use sudo, or give --state-dir a folder that you may write to", dir, err)
	}
	if err := unix.Flock(int(s.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return fmt.Errorf("another jetlag agent uses %s: stop it first, or give another --state-dir", dir)
	} else if err != nil {
		return fmt.Errorf("locking %s: %w", dir, err)
	}
	return nil
}

func (s *Spool) recover() error {
	_ = os.Remove(s.draftPath()) // mostly there is none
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
		s.segments = append(s.segments, &segment{o.outline, o.file.Name(), info.Size()})
	}
	if n := len(kept); n > 0 && !kept[n-1].sealed {
		if err := s.resume(kept[n-1]); err != nil {
			return err
		}
	}
	if err := s.recall(kept); err != nil {
		return err
	}
	s.largest = s.size()
	s.rewind()
	return nil
}

// resume goes on with the last segment, after its last whole envelope.
func (s *Spool) resume(last *opened) (err error) {
	if s.file, err = os.OpenFile(last.file.Name(), os.O_RDWR, 0); err != nil {
		return err
	}
	s.index = last.index
	s.active().size = last.size
	s.dirty = true // a killed agent's last writes may not be on the disk
	return s.file.Truncate(last.size)
}

// recall finds the totals, the boot and the acknowledged positions.
func (s *Spool) recall(kept snapshot) (err error) {
	var before state
	var stated uint32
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
		s.totals = Totals{max(s.totals.Frames, x.latest.Totals.Frames), max(s.totals.Misses, x.latest.Totals.Misses)}
		before = x.state
		stated = x.stated
		if stated != 0 {
			break
		}
	}
	s.syncedTotals = s.totals
	s.state.Acked = before.Acked
	copy(s.state.BootID[:], s.options.BootID)
	if s.options.BootID == "" || stated == 0 || before.BootID != s.state.BootID {
		s.boot++
	}
	for class := range s.queues {
		s.queues[class].taken = before.Acked[class]
	}
	return nil
}
