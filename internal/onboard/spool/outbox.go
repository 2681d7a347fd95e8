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
	taken          uint64 // the position up to which they have
	batches, bytes int64

	segment *segment // where it reads, if anywhere
	file    *os.File
	in      *scanner
}

func (q *queue) leave() {
	if q.file != nil {
		_ = q.file.Close() // it was only read
	}
	q.segment = nil
	q.file = nil
	q.in = nil
}

func (q *queue) add(n int64, h *header) {
	q.batches = q.batches + n
	q.bytes = q.bytes + n*int64(h.Size)
}

// A freshSummary may go ahead of a backlog. It is then sent again in its turn, which costs
// little, and lets one position say what of a class is delivered.
type freshSummary struct {
	header
	data []byte
}

func (s *Spool) offer(h *header, data []byte) {
	s.queues[h.Class].add(1, h)
	if h.Class == record.ClassSummary && len(data) <= largestFresh {
		s.fresh = slices.DeleteFunc(s.fresh, func(f freshSummary) bool {
			return f.Run == h.Run && f.Kind == h.Kind && f.Pipeline == h.Pipeline && f.Seq < h.Seq && repeats(h.Kind)
		})
		s.fresh = slices.Delete(s.fresh, 0, max(0, len(s.fresh)+1-mostFresh))
		s.fresh = append(s.fresh, freshSummary{*h, bytes.Clone(data)})
	}
	select {
	case s.ready <- struct{}{}:
	default:
	}
}

// repeats reports whether each batch of a kind stands for those before it.
func repeats(k kind) bool { return k == kindTally || k == kindPipeline }

// Ready gets a value when a batch has been stored.
func (s *Spool) Ready() <-chan struct{} { return s.ready }

// Next hands out the newest summaries, and then each class from its oldest batch.
func (s *Spool) Next() (record.Packed, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for summaries := &s.queues[record.ClassSummary]; len(s.fresh) > 0 && summaries.batches > shortBacklog; {
		f := s.fresh[0]
		s.fresh = slices.Delete(s.fresh, 0, 1)
		if _, flying := s.flying[f.id()]; !flying && f.Position > summaries.taken {
			s.flying[f.id()] = header{}
			return record.Packed{ID: f.id(), Class: f.Class, Data: f.data}, true
		}
	}
	for class := range record.ClassCount {
		for q := &s.queues[class]; q.batches > 0 && !s.closed; {
			e := s.advance(q, class)
			if e == nil { // damage has taken the rest
				q.batches = 0
				q.bytes = 0
				break
			}
			q.add(-1, &e.header)
			// A link has each batch only once at a time.
			twin, flying := s.flying[e.id()]
			if twin.Position == 0 {
				s.flying[e.id()] = e.header
			}
			if !flying {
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
			q.segment, q.file, q.in = segment, file, newScanner(file)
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
	delete(s.flying, id)
}

// acked returns the position before each class's oldest batch that is not acknowledged.
func (s *Spool) acked() (positions [record.ClassCount]uint64) {
	for class, q := range s.queues {
		positions[class] = q.taken
	}
	for _, h := range s.flying {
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
			} else if q.batches > 0 || position == 0 {
				q.batches = q.batches + segment.Batches[class]
				q.bytes = q.bytes + segment.Bytes[class]
				continue
			}
			_ = segment.scan(func(e *envelope) { // what cannot be read cannot be sent
				if e.isBatch() && int(e.Class) == class && e.Position > position {
					q.add(1, &e.header)
				}
			})
		}
	}
	s.flying = map[record.ID]header{}
}
