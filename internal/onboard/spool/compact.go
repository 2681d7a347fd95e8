package spool

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"jetlag/internal/record"
)

// retryAfter keeps a disk on which compaction fails from being read for each batch.
const retryAfter = 2 * time.Second

func (s *Spool) draftPath() string { return filepath.Join(s.dir.path, "draft") }

var errNoRoom = errors.New("no room can be made")

// A tooLargeError refuses a batch that would push most of a small spool out.
type tooLargeError struct{ error }

func (tooLargeError) Is(target error) bool { return target == record.ErrBadBatch }

// makeRoom compacts until so many bytes more fit.
func (s *Spool) makeRoom(bytes int64) error {
	if bytes > s.options.Cap/4 {
		return tooLargeError{fmt.Errorf("a batch of %d kB is over a quarter of spool_size: raise that", bytes/1000)}
	}
	// The slack is for the draft, and for states and indexes.
	limit := s.options.Cap - 2*s.segmentSize
	s.largest = max(s.largest, s.size())
	free, scarce := record.FreeSpace(s.dir.self)
	if scarce {
		// The spool stops growing. It does not shrink, since whatever is filling the disk would only take the room.
		limit = min(limit, s.largest-min(s.segmentSize/2, 1024))
	}
	// What is left of a small spool on a full disk is worth more than what little it could take in.
	const fewestOnScarceDisk = 8
	isTooSmall := scarce && limit < max(fewestOnScarceDisk*s.segmentSize, 4*bytes)
	for s.size()+bytes > limit || s.weight() > s.options.Cap {
		err := errNoRoom
		if !isTooSmall {
			err = s.compactNext(limit)
		}
		if err != nil && scarce {
			return fmt.Errorf("the disk of %s has only %d kB left: free some space", s.dir.path, free/1000)
		}
		if err != nil {
			return fmt.Errorf("the spool in %s is full: %w", s.dir.path, err)
		}
	}
	return nil
}

func (s *Spool) compactNext(limit int64) error {
	i := s.nextToCompact(limit)
	if i < 0 || s.options.Now() < s.compactAt {
		return errNoRoom
	}
	if err := s.compact(i); err != nil {
		s.compactAt = s.options.Now() + retryAfter
		return err
	}
	return nil
}

// nextToCompact returns a segment's index, or -1. Detail goes first. But each level has a share that it need not give
// up, so that a year of summaries cannot crowd out this hour's frames, nor a flood of frames the summaries.
func (s *Spool) nextToCompact(limit int64) int {
	var weights [levelCount]int64
	for _, segment := range s.segments {
		weights[segment.Level] += segment.weight()
	}
	shares := [levelCount]int64{levelWhole: limit / 4, levelMisses: limit / 8 * 5, levelSummaries: limit / 8}
	for _, l := range []level{levelWhole, levelMisses, levelSummaries} {
		if i := s.oldestOfHeaviest(l); i >= 0 && weights[l] > shares[l] {
			return i
		}
	}
	for _, l := range []level{levelMisses, levelWhole, levelSummaries} {
		if i := s.oldestOfHeaviest(l); i >= 0 {
			return i
		}
	}
	return -1
}

// oldestOfHeaviest returns the index of the oldest segment of the sender who has the most at a level, or -1.
// Since each class is sent in order, the oldest is also what was acknowledged. The last segment is never chosen.
func (s *Spool) oldestOfHeaviest(l level) int {
	full := s.segments[:max(len(s.segments)-1, 0)]
	held := loads{}
	for _, segment := range full {
		if segment.Level == l {
			held[segment.sender] += segment.weight()
		}
	}
	sender := held.heaviest()
	return slices.IndexFunc(full, func(segment *segment) bool { return segment.Level == l && segment.sender == sender })
}

// mergesInto reports whether a segment is to be merged with the next, when that is taken to a level.
func (s *Spool) mergesInto(before *segment, to level) bool {
	if to == levelManifests {
		// What was spared of other senders is still at levelSummaries. Merging it keeps the manifests that lie among it
		// to a small part, so that they do not count against those senders.
		return before.Level == levelManifests || before.Level == levelSummaries && before.weight() < s.segmentSize
	}
	return before.Level == to && before.weight() < s.segmentSize/4
}

// compact takes a segment to its next level, and merges it with the one before if that is small and of that level.
func (s *Spool) compact(last int) error {
	to := s.segments[last].Level + 1
	first := last
	if last > 0 && s.mergesInto(s.segments[last-1], to) {
		first--
	}
	for to == levelManifests && first > 0 && s.segments[first-1].Level == levelManifests {
		first--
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
		merged, err := s.rewrite(sources, p)
		if err != nil {
			return err
		}
		result = append(result, merged)
		sources = sources[1:]
	}
	// The segments leave the list even if their files stay, since what they held is now elsewhere or given up.
	removeErr := s.removeAll(sources)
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
func (s *Spool) removeAll(segments []*segment) (first error) {
	for _, segment := range segments {
		err := s.dir.remove(segment.path)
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
		file, err := s.dir.edit(segment.path)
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
func (s *Spool) rewrite(sources []*segment, p *plan) (*segment, error) {
	draft, err := s.dir.create(s.draftPath())
	if err != nil {
		return nil, err
	}
	defer draft.Close() // by then it is synced or removed
	merged, err := s.merge(bufio.NewWriterSize(draft, 64<<10), sources, p)
	if err == nil {
		err = draft.Sync()
	}
	if err == nil {
		err = s.dir.rename(s.draftPath(), merged.path)
	}
	if err != nil {
		_ = s.dir.remove(s.draftPath()) // the first error is the one to tell
		return nil, err
	}
	_ = s.dir.sync() // the segment has been replaced either way
	s.usage.Written += merged.size
	return merged, nil
}

// merge writes what the plan keeps of the sources, and an index, and returns the segment that they make.
func (s *Spool) merge(out *bufio.Writer, sources []*segment, p *plan) (*segment, error) {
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
	x.Level = p.level
	if len(p.spared) > 0 {
		x.sender = p.spared.heaviest() // manifests that stay do not count, or the same sender could be chosen for ever
	}
	x.Through = last.Through
	x.First = sources[0].First
	x.Last = last.Last
	n, err := out.Write(x.envelope())
	if err != nil {
		return nil, err
	}
	merged := &segment{path: sources[0].path, size: size + int64(n)}
	merged.describe(x)
	return merged, out.Flush()
}
