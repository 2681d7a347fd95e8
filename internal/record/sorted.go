package record

import (
	"cmp"
	"io"
	"math"
	"slices"
)

//msgp:ignore Sorted location

// locationsAtOnce bounds the memory of a [Sorted]. A file with more batches takes a pass for each so many.
const locationsAtOnce = 1 << 18

// Sorted is a [Source] that gives a file's batches in the order of a key, and equal ones in the order of the file.
type Sorted struct {
	file io.ReaderAt
	key  func(*Batch) (key uint64, wanted bool)
	most int

	locations []location // those of the latest pass, in order
	given     int        // how many of them
	last      *location  // of the batch that was given last
	end       error      // what follows the locations; it is nil if another pass does

	unpacker Unpacker
	data     []byte
}

// A location is where a batch lies, and its key.
type location struct {
	key    uint64
	offset int64
	size   int
}

func (p location) compare(other location) int {
	return cmp.Or(cmp.Compare(p.key, other.key), cmp.Compare(p.offset, other.offset))
}

// NewSorted returns a source of the wanted batches. It may ask for a batch's key more than once.
func NewSorted(file io.ReaderAt, key func(*Batch) (key uint64, wanted bool)) *Sorted {
	return &Sorted{file: file, key: key, most: locationsAtOnce}
}

// Next returns the next batch, or io.EOF. Its frames are valid until the next call.
func (s *Sorted) Next() (*Batch, error) {
	for s.given == len(s.locations) {
		if s.end != nil {
			return nil, s.end
		}
		s.findNext()
	}
	s.last = new(s.locations[s.given])
	s.given++
	s.data = slices.Grow(s.data[:0], s.last.size)[:s.last.size]
	if _, err := io.ReadFull(io.NewSectionReader(s.file, s.last.offset, int64(s.last.size)), s.data); err != nil {
		return nil, err
	}
	if !s.unpacker.inflate(s.data) {
		return nil, ErrBadBatch
	}
	return s.unpacker.decode()
}

// Last is like [Scanner.Last].
func (s *Sorted) Last() (data []byte, offset int64) { return s.data, s.last.offset }

// findNext passes over the file, and keeps the locations of the first batches that have not been given.
func (s *Sorted) findNext() {
	s.locations = s.locations[:0]
	s.given = 0
	hasMore := false
	trim := func() {
		slices.SortFunc(s.locations, location.compare)
		hasMore = hasMore || len(s.locations) > s.most
		s.locations = s.locations[:min(len(s.locations), s.most)]
	}
	scanner := NewScanner(io.NewSectionReader(s.file, 0, math.MaxInt64))
	b, err := scanner.Next()
	for ; err == nil; b, err = scanner.Next() {
		key, wanted := s.key(b)
		data, offset := scanner.Last()
		at := location{key: key, offset: offset, size: len(data)}
		if wanted && (s.last == nil || at.compare(*s.last) > 0) {
			s.locations = append(s.locations, at)
		}
		if len(s.locations) == 2*s.most {
			trim()
		}
	}
	trim()
	if !hasMore {
		s.end = err
	}
}
