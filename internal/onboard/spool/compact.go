package spool

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/files"
)

// retryAfter keeps a disk on which compaction fails from being read for each batch.
const retryAfter = 2 * time.Second

func (s *Spool) draftPath() string { return filepath.Join(s.dir.Name(), "draft") }

// makeRoom compacts until so many bytes more fit.
func (s *Spool) makeRoom(bytes int64) error {
	// The slack is for the draft, and for states and indexes.
	limit := s.options.Cap - 2*s.segmentSize
	s.largest = max(s.largest, s.size())
	free, scarce := record.FreeSpace(s.dir)
	if scarce {
		// The spool stops growing. It does not shrink, since whatever is filling the disk would only take the room.
		limit = min(limit, s.largest-min(s.segmentSize/2, 1024))
	}
	for s.size()+bytes > limit {
		err := s.compactNext(limit, scarce)
		if err != nil && scarce {
			return fmt.Errorf("the disk of %s has only %d kB left: free some space", s.dir.Name(), free/1000)
		}
		if err != nil {
			return fmt.Errorf("the spool in %s is full: %w", s.dir.Name(), err)
		}
	}
	return nil
}

func (s *Spool) compactNext(limit int64, scarce bool) error {
	i := s.nextToCompact(limit, scarce)
	if i < 0 || s.options.Now() < s.compactAt {
		return errors.New("no room can be made")
	}
	if err := s.compact(i); err != nil {
		s.compactAt = s.options.Now() + retryAfter
		return err
	}
	return nil
}

// nextToCompact returns a segment's index, or -1. Detail goes first, and the oldest first; since each class is
// sent in order, that is also what was acknowledged. But each level has a share that it need not give up,
// so that a year of summaries cannot crowd out this hour's frames.
func (s *Spool) nextToCompact(limit int64, scarce bool) int {
	// What is left of a small spool on a full disk is worth more than what little it could take in.
	const fewestOnScarceDisk = 8
	if scarce && limit < fewestOnScarceDisk*s.segmentSize {
		return -1
	}
	var sizes [levelCount]int64
	oldest := [levelCount]int{-1, -1, -1, -1}
	for i, segment := range slices.Backward(s.segments) {
		sizes[segment.Level] += segment.size
		if i < len(s.segments)-1 {
			oldest[segment.Level] = i
		}
	}
	switch {
	case oldest[levelWhole] >= 0 && sizes[levelWhole] > limit/4:
		return oldest[levelWhole]
	case oldest[levelMisses] >= 0 && sizes[levelMisses] > limit/8*5:
		return oldest[levelMisses]
	}
	for _, l := range []level{levelSummaries, levelMisses, levelWhole} {
		if oldest[l] >= 0 {
			return oldest[l]
		}
	}
	return -1
}

// compact takes a segment to its next level, and merges it with the one before if that is small and of that level.
func (s *Spool) compact(last int) error {
	to := s.segments[last].Level + 1
	first := last
	if last > 0 {
		before := s.segments[last-1]
		if before.Level == to && (before.size < s.segmentSize/4 || to == levelManifests) {
			first--
		}
	}
	p, err := s.plan(first, last, to)
	if err != nil {
		return err
	}
	// The latest state must be on the disk before an earlier one goes.
	if err := s.sync(); err != nil {
		return err
	}
	sources := slices.Clone(s.segments[first : last+1])
	if first == last && to == levelMisses && p.bytes > sources[0].size/8*7 {
		return s.relabel(sources[0], to) // dropping so little is not worth writing the rest again
	}
	var result []*segment
	if p.bytes > 0 {
		merged, err := s.rewrite(sources, p, to)
		if err != nil {
			return err
		}
		result = append(result, merged)
		sources = sources[1:]
	}
	// The segments leave the list even if their files stay, since what they held is now elsewhere or given up.
	removeErr := removeAll(sources)
	for class := range s.queues {
		if q := &s.queues[class]; slices.Contains(s.segments[first:last+1], q.segment) {
			q.leave()
		}
	}
	s.segments = slices.Replace(s.segments, first, last+1, result...)
	s.countDropped(p)
	return removeErr
}

// removeAll tries each segment, and returns the first error.
func removeAll(segments []*segment) (first error) {
	for _, segment := range segments {
		err := os.Remove(segment.path)
		if first == nil && !errors.Is(err, fs.ErrNotExist) {
			first = err
		}
	}
	return first
}

func (s *Spool) countDropped(p *plan) {
	for i := range p.headers {
		if h := &p.headers[i]; h.isBatch() && !p.keep[i] {
			s.usage.Dropped++
			if q := &s.queues[h.Class]; h.Position > q.taken {
				q.add(-1, h)
				s.usage.DroppedUnsent++
			}
		}
	}
}

// relabel appends an index with the new level.
func (s *Spool) relabel(segment *segment, to level) error {
	return segment.read(func(o *openSegment) error {
		file, err := os.OpenFile(segment.path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		o.Level = to
		if err := s.extend(file, segment, o.envelope()); err != nil {
			return errors.Join(err, file.Close())
		}
		segment.Level = to
		return file.Close()
	})
}

// rewrite replaces the first source, in one step, by what the plan keeps of them all.
func (s *Spool) rewrite(sources []*segment, p *plan, to level) (merged *segment, _ error) {
	draft, err := create(s.draftPath())
	if err != nil {
		return nil, err
	}
	defer draft.Close() // by then it is synced or removed
	err = files.ReplaceVia(draft, sources[0].path, func(out io.Writer) (err error) {
		merged, err = s.merge(out, sources, p, to)
		return err
	})
	if err != nil {
		return nil, err
	}
	_ = s.dir.Sync() // not every file system can sync a folder
	s.usage.Written += merged.size
	return merged, nil
}

// merge writes what the plan keeps of the sources, and an index, and returns the segment that they make.
func (s *Spool) merge(out io.Writer, sources []*segment, p *plan, to level) (*segment, error) {
	var size int64
	x := new(index)
	for _, source := range sources {
		err := source.scan(func(e *envelope) {
			if p.keeps(e) {
				e.offset = size
				x.add(e)
				s.buffer = appendEnvelope(s.buffer[:0], &e.header, e.body)
				_, _ = out.Write(s.buffer) // out is buffered, and so keeps an error for the last write
				size += int64(len(s.buffer))
			}
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	last := sources[len(sources)-1]
	x.Level = to
	x.Through = last.Through
	x.First = sources[0].First
	x.Last = last.Last
	n, err := out.Write(x.envelope())
	if err != nil {
		return nil, err
	}
	return &segment{outline: x.outline, path: sources[0].path, size: size + int64(n)}, nil
}
