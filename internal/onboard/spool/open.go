package spool

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

// DefaultCap is the size of a spool, in bytes.
const DefaultCap = 256e6

// Options may be left at zero.
type Options struct {
	Cap    int64                // the bytes that the files never exceed together; the default is [DefaultCap]
	BootID string               // without one, each start counts as a boot
	Group  *int                 // the id of the group that may read the spool; without one, only this user may
	Now    func() time.Duration // the default is the monotonic clock
	// Stored, if set, is shown each batch that has been stored. It must neither keep its frames nor call the spool.
	Stored func(*record.Batch)
}

// Open makes the folder if need be, locks it, closes it to other users, and mends what a power cut left.
func Open(dir string, o Options) (*Spool, error) {
	if o.Now == nil {
		o.Now = mono.Now
	}
	o.Cap = cmp.Or(o.Cap, DefaultCap)
	s := &Spool{
		options:     o,
		dir:         folder{path: dir, group: o.Group},
		segmentSize: min(o.Cap/64, 16<<20),
		ready:       make(chan struct{}, 1),
		counted:     map[runID]Totals{},
	}
	if err := s.dir.open(); err != nil {
		return nil, errors.Join(err, s.release())
	}
	if err := s.recover(); err != nil {
		return nil, errors.Join(err, s.release())
	}
	return s, nil
}

// recover takes up the segments in the folder, and removes those that a crash has left empty or duplicated.
func (s *Spool) recover() error {
	_ = s.dir.remove(s.draftPath()) // there is one only after a crash during compaction
	all, err := openAll(s.dir.path)
	if err != nil {
		return err
	}
	defer all.close()
	var kept snapshot
	for _, o := range all {
		if o.covered || o.Through == 0 {
			if err := s.dir.remove(o.file.Name()); err != nil {
				return err
			}
			continue
		}
		info, err := o.file.Stat()
		if err != nil {
			return err
		}
		if err := s.dir.adopt(o.file.Name()); err != nil {
			return err
		}
		kept = append(kept, o)
		s.position = o.Through
		s.segments = append(s.segments, &segment{path: o.file.Name(), size: info.Size()})
		s.active().describe(o.index)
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
	if s.file, err = s.dir.edit(last.file.Name()); err != nil {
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
