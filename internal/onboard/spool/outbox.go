package spool

import (
	"bytes"
	"os"
	"slices"

	"jetlag/internal/record"
)

const (
	// With more summaries than this waiting, the newest go ahead of them.
	shortBacklog = 16
	mostFresh    = 32
	largestFresh = 16 << 10
)

// A queue is the batches of one class that have not been handed out. They stay on the disk.
type queue struct {
	taken          uint64 // the position up to which batches have been handed out
	batches, bytes int64

	segment *segment // where it reads, if anywhere
	file    *os.File
	in      *scanner
}

// leave closes the segment that the queue was reading.
func (q *queue) leave() {
	if q.file != nil {
		_ = q.file.Close() // it was only read
	}
	q.segment = nil
	q.file = nil
	q.in = nil
}

func (q *queue) add(n int64, h *header) {
	q.batches += n
	q.bytes += n * int64(h.Size)
}

// A freshSummary may go ahead of a backlog. It is then sent again in its turn, which costs
// little, and lets one position say what of a class is delivered.
type freshSummary struct {
	header
	data []byte
}

// offer queues a batch that has just been stored, and wakes the link.
func (s *Spool) offer(h *header, data []byte) {
	s.queues[h.Class].add(1, h)
	if h.Class == record.ClassSummary && len(data) <= largestFresh {
		s.fresh = slices.DeleteFunc(s.fresh, func(f freshSummary) bool { return h.supersedes(&f.header) })
		s.fresh = slices.Delete(s.fresh, 0, max(0, len(s.fresh)+1-mostFresh))
		s.fresh = append(s.fresh, freshSummary{*h, bytes.Clone(data)})
	}
	select {
	case s.ready <- struct{}{}:
	default:
	}
}

// isCumulative reports whether each batch of this kind says all that those before it said.
func (k kind) isCumulative() bool { return k == kindTally || k == kindSeries || k == kindChain }

func (h *header) supersedes(old *header) bool {
	return h.Kind.isCumulative() && h.Kind == old.Kind && h.Run == old.Run && h.Series == old.Series && h.Seq > old.Seq
}

// Ready gets a value when a batch has been stored.
func (s *Spool) Ready() <-chan struct{} { return s.ready }

// Next hands out the newest summaries, and then each class from its oldest batch.
func (s *Spool) Next() (record.Packed, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	summaries := &s.queues[record.ClassSummary]
	for len(s.fresh) > 0 && summaries.batches > shortBacklog {
		f := s.fresh[0]
		s.fresh = slices.Delete(s.fresh, 0, 1)
		if _, inFlight := s.inFlight[f.id()]; !inFlight && f.Position > summaries.taken {
			s.inFlight[f.id()] = header{}
			return record.Packed{ID: f.id(), Class: f.Class, Data: f.data}, true
		}
	}
	for class := range record.ClassCount {
		q := &s.queues[class]
		for q.batches > 0 && !s.closed {
			e := s.advance(q, class)
			if e == nil { // the rest of the queue was damaged
				q.batches = 0
				q.bytes = 0
				break
			}
			q.add(-1, &e.header)
			// A batch that is still in flight, as one that went ahead of its turn may be, is not handed out again.
			earlier, inFlight := s.inFlight[e.id()]
			if earlier.Position == 0 {
				s.inFlight[e.id()] = e.header
			}
			if !inFlight {
				return e.packed(), true
			}
		}
	}
	return record.Packed{}, false
}

// advance returns the next envelope of a class, or nil.
func (s *Spool) advance(q *queue, class record.Class) *envelope {
	for _, segment := range s.segments {
		if segment.Through <= q.taken || segment.Batches[class] == 0 {
			continue
		}
		if q.segment != segment {
			q.leave()
			file, err := os.Open(segment.path)
			if err != nil {
				continue
			}
			q.segment = segment
			q.file = file
			q.in = newScanner(file)
		}
		for e := range q.in.all {
			if e.isBatch() && e.Class == class && e.Position > q.taken {
				q.taken = e.Position
				return e
			}
		}
		q.taken = segment.Through
	}
	return nil
}

// Ack counts a batch as delivered. It stays until the cap needs its room.
func (s *Spool) Ack(id record.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.inFlight, id)
}

// acked returns the position before each class's oldest batch that is not acknowledged.
func (s *Spool) acked() (positions [record.ClassCount]uint64) {
	for class, q := range s.queues {
		positions[class] = q.taken
	}
	for _, h := range s.inFlight {
		if h.Position > 0 {
			positions[h.Class] = min(positions[h.Class], h.Position-1)
		}
	}
	return positions
}

// Rewind takes back what a link has not acknowledged. Call it when that link's Send has returned.
func (s *Spool) Rewind() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rewind()
}

func (s *Spool) rewind() {
	for class, position := range s.acked() {
		q := &s.queues[class]
		q.leave()
		*q = queue{taken: position}
		for _, segment := range s.segments {
			if segment.Through <= position {
				continue
			}
			// Only the first segment with a backlog can be partly delivered, so the others need no scan.
			if q.batches > 0 || position == 0 {
				q.batches += segment.Batches[class]
				q.bytes += segment.Bytes[class]
				continue
			}
			_ = segment.scan(func(e *envelope) { // what cannot be read cannot be sent
				if e.isBatch() && int(e.Class) == class && e.Position > position {
					q.add(1, &e.header)
				}
			})
		}
	}
	s.inFlight = map[record.ID]header{}
}
