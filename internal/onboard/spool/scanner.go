package spool

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"jetlag/internal/record"
)

// A scanner finds the whole envelopes in a segment, and passes over what is damaged.
type scanner struct {
	file      io.ReaderAt
	readAhead int
	offset    int64 // of the next envelope
	err       error // of reading, other than the end

	window     []byte
	windowFrom int64
}

func newScanner(file io.ReaderAt) *scanner { return &scanner{file: file, readAhead: 32 << 10} }

// peek returns at least n bytes from an offset, or fewer at the end.
func (s *scanner) peek(offset int64, n int) []byte {
	if skip := offset - s.windowFrom; skip >= 0 && skip+int64(n) <= int64(len(s.window)) {
		return s.window[skip:]
	}
	n = max(n, s.readAhead)
	if cap(s.window) < n {
		s.window = make([]byte, n)
	}
	n, err := s.file.ReadAt(s.window[:n], offset)
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = err
	}
	s.window = s.window[:n]
	s.windowFrom = offset
	return s.window
}

// at returns the envelope that begins at an offset, if a whole one does.
func (s *scanner) at(offset int64) (e envelope, ok bool) {
	data := s.peek(offset, bodyFrom)
	if len(data) < bodyFrom || !bytes.HasPrefix(data, []byte(magic)) {
		return e, false
	}
	_, _ = binary.Decode(data[summedFrom:], byteOrder, &e.header) // the length was checked
	if e.Size > record.MaxBatchSize || e.Class >= record.ClassCount {
		return e, false
	}
	length := int(e.length())
	data = s.peek(offset, length)
	if len(data) < length {
		return e, false
	}
	if byteOrder.Uint32(data[len(magic):]) != crc32.Checksum(data[summedFrom:length], castagnoli) {
		return e, false
	}
	e.offset = offset
	e.body = data[bodyFrom:length]
	return e, true
}

// all yields the envelopes from the scanner's offset on, and leaves the offset after the last one, so that a file
// that has grown can be read further.
func (s *scanner) all(yield func(*envelope) bool) {
	for offset := s.offset; s.err == nil; {
		if e, ok := s.at(offset); ok {
			offset += e.length()
			s.offset = offset
			if !yield(&e) {
				return
			}
			continue
		}
		// This place is damaged, so go on from the next magic.
		data := s.peek(offset+1, bodyFrom)
		if len(data) < bodyFrom {
			return
		}
		if found := bytes.Index(data, []byte(magic)); found >= 0 {
			offset += int64(1 + found)
		} else {
			offset += int64(1 + len(data) - len(magic))
		}
	}
}
