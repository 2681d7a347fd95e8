// Package spool keeps batches on the disk, within a cap, until a link has delivered them, and after that for as long
// as there is room.
//
// It is one append-only log, in segments. Its order rests on its own count, on boots and on the
// monotonic clock, and never on the date. docs/reference/agent.md describes the format.
package spool

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"jetlag/internal/record"
)

// mostRunsPerSegment bounds the runs of a segment, so that its index fits an envelope.
const mostRunsPerSegment = 2048

// Spool is the one writer of a folder, and a link.Outbox. It may be called from several goroutines.
type Spool struct {
	options     Options
	segmentSize int64
	dir         folder
	ready       chan struct{}

	mu       sync.Mutex
	segments []*segment // oldest first
	file     *os.File   // of the last segment, unless that is sealed
	index    *index     // of that same segment
	dirty    bool       // the file has writes that are not synced
	closed   bool
	// syncFailure is the latest. The kernel reports each only once, and may have given up the data.
	syncFailure *error
	position    uint64 // of the last envelope
	boot        uint32
	state       state // as last written
	unpacker    record.Unpacker
	buffer      []byte

	largest   int64         // the largest size so far, which it may keep when the disk is nearly full
	compactAt time.Duration // the earliest time for the next compaction, after one has failed
	usage     Usage

	totals, syncedTotals Totals
	counted              map[runID]Totals // of recent runs

	queues [record.ClassCount]queue
	// inFlight has the batches that were handed out and are not acknowledged. One that went ahead of its turn has an
	// empty header.
	inFlight map[record.ID]header
	fresh    []freshSummary
}

// Usage says how a spool stands. The counts of what was written and dropped are since it was opened.
type Usage struct {
	Bytes         int64 `json:"bytes"`
	Cap           int64 `json:"cap"`
	Backlog       int64 `json:"backlog_batches"` // not acknowledged
	BacklogBytes  int64 `json:"backlog_bytes"`
	Written       int64 `json:"written_bytes"` // with what compaction wrote again
	Dropped       int64 `json:"dropped_batches"`
	DroppedUnsent int64 `json:"dropped_unsent_batches"`
	// Totals count only what is safe from a power cut, so that they never fall.
	Totals Totals `json:"totals"`
}

// Usage returns how the spool stands now.
func (s *Spool) Usage() Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	u := s.usage
	u.Bytes = s.size()
	u.Cap = s.options.Cap
	u.Totals = s.syncedTotals
	for _, q := range s.queues {
		u.Backlog += q.batches
		u.BacklogBytes += q.bytes
	}
	for _, h := range s.inFlight {
		if h.Position > 0 {
			u.Backlog++
			u.BacklogBytes += int64(h.Size)
		}
	}
	return u
}

// Boot returns the number of this boot, as [Run] has it.
func (s *Spool) Boot() int { return int(s.boot) }

func (s *Spool) size() (bytes int64) {
	for _, segment := range s.segments {
		bytes += segment.size
	}
	return bytes
}

func (s *Spool) weight() (bytes int64) {
	for _, segment := range s.segments {
		bytes += segment.weight()
	}
	return bytes
}

func (s *Spool) active() *segment { return s.segments[len(s.segments)-1] }

// Commit stores batches, and returns a result for each, like [Spool.Store]. Those without an error are safe from a
// power cut.
func (s *Spool) Commit(from Sender, batches [][]byte) []error {
	s.mu.Lock()
	failureBefore := s.syncFailure
	s.mu.Unlock()
	results := make([]error, len(batches))
	for i, data := range batches {
		results[i] = s.Store(from, data)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.sync() // only a failure to flush concerns these batches, whoever met it
	for i := range results {
		if results[i] == nil && s.syncFailure != failureBefore {
			results[i] = *s.syncFailure
		}
	}
	return results
}

// Store returns once a batch is safe from a crash of the process. [Spool.Sync] makes it safe from a power cut.
// After an error of which link.IsRefusal is false, such as a full disk, it may be offered again.
func (s *Spool) Store(from Sender, data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return fs.ErrClosed
	}
	b, err := s.unpacker.Unpack(data)
	if err != nil {
		return err
	}
	h := header{Kind: kindOf(b), Class: b.Class(), Sender: from, Seq: b.Seq}
	h.Run, _ = parseRunID(b.Run) // unpacking has checked it
	if b.Series != nil {
		h.Series = uint8(b.Series.ID)
	} else if b.Chain != nil {
		h.Series = uint8(b.Chain.ID)
	}
	counted, more := s.count(&h, b.Standing)
	totals := s.totals.plus(more)
	h.Totals = totals.inHeader()
	if err := s.makeRoom(int64(bodyFrom + len(data))); err != nil {
		return err
	}
	if err := s.append(&h, data); err != nil {
		return err
	}
	if more != (Totals{}) {
		s.totals = totals
		s.counted[h.Run] = counted
	}
	s.offer(&h, data)
	if s.options.Stored != nil {
		s.options.Stored(b)
	}
	return nil
}

func (s *Spool) append(h *header, body []byte) error {
	if s.file != nil && (s.active().size >= s.segmentSize || len(s.index.shares) >= mostRunsPerSegment) {
		if err := s.seal(); err != nil {
			return err
		}
	}
	if s.file == nil {
		path := segmentPath(s.dir.path, s.position+1)
		file, err := s.dir.create(path)
		if err != nil {
			return err
		}
		if err := s.dir.sync(); err != nil {
			return errors.Join(err, file.Close())
		}
		s.file = file
		s.index = new(index)
		s.segments = append(s.segments, &segment{path: path})
	}
	if s.index.stateBoot != s.boot {
		if err := s.writeState(); err != nil {
			return err
		}
	}
	return s.write(h, body)
}

func (s *Spool) writeState() error {
	now := state{BootID: s.state.BootID, Acked: s.acked(), Missing: s.totals.Missing}
	if err := s.write(&header{Kind: kindState, Totals: s.totals.inHeader()}, appendValue(nil, &now)); err != nil {
		return err
	}
	s.state = now
	return nil
}

func (s *Spool) write(h *header, body []byte) error {
	h.Position = s.position + 1
	h.Stored = moment{s.boot, s.options.Now().Milliseconds()}
	s.buffer = appendEnvelope(s.buffer[:0], h, body)
	offset := s.active().size
	if err := s.extend(s.file, s.active(), s.buffer); err != nil {
		return err
	}
	s.index.add(&envelope{header: *h, offset: offset, body: body})
	s.position = h.Position
	s.active().describe(s.index)
	s.dirty = true
	return nil
}

// extend writes at a segment's end, all or nothing.
func (s *Spool) extend(file *os.File, to *segment, data []byte) error {
	if _, err := file.WriteAt(data, to.size); err != nil {
		_ = file.Truncate(to.size) // if this fails, readers skip the remains, and the next write covers them
		return err
	}
	to.size += int64(len(data))
	s.usage.Written += int64(len(data))
	return nil
}

// seal ends the last segment with its index. The next batch begins another.
func (s *Spool) seal() error {
	if err := s.extend(s.file, s.active(), s.index.envelope()); err != nil {
		return err
	}
	err := errors.Join(s.flush(), s.file.Close())
	s.file = nil
	s.index = nil
	return err
}

func (s *Spool) flush() error {
	if err := s.file.Sync(); err != nil {
		s.syncFailure = &err
		return err
	}
	s.dirty = false
	s.syncedTotals = s.totals
	s.syncedTotals.Missing = s.state.Missing
	return nil
}

// Sync puts all that was stored and acknowledged on the disk. It writes nothing if nothing is new.
func (s *Spool) Sync() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sync()
}

func (s *Spool) sync() (err error) {
	if s.file == nil {
		return nil
	}
	changed := s.acked() != s.state.Acked || s.totals.Missing != s.state.Missing
	if changed && s.size() < s.options.Cap-s.segmentSize {
		err = s.writeState()
	}
	// The batches are flushed even if the state could not be written.
	if s.dirty {
		if err := s.flush(); err != nil {
			return err
		}
	}
	return err
}

// Close syncs the spool, and lets another open it.
func (s *Spool) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := errors.Join(s.sync(), s.release()); err != nil {
		return fmt.Errorf("closing the spool: %w", err)
	}
	return nil
}

func (s *Spool) release() (err error) {
	for class := range s.queues {
		s.queues[class].leave()
	}
	if s.file != nil {
		err = s.file.Close()
	}
	if !s.closed {
		err = errors.Join(err, s.dir.close())
	}
	s.file = nil
	s.closed = true
	return err
}
