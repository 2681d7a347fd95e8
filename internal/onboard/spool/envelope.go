package spool

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"io"

	"jetlag/internal/record"
)

// A kind says what an envelope holds, as far as the spool must know without unpacking it.
type kind uint8

const (
	kindState kind = iota + 1
	kindIndex
	kindManifest // this and the following are batches
	kindTally
	kindPipeline
	kindEnd
	kindSummary // any other
	kindFrames
	kindContext // telemetry and evidence
)

func kindOf(b *record.Batch) kind {
	switch {
	case b.Kind == record.KindManifest && b.Seq == 0:
		return kindManifest
	case b.Kind == record.KindTally:
		return kindTally
	case b.Kind == record.KindSeries:
		return kindPipeline
	case b.Kind == record.KindEnd:
		return kindEnd
	case b.Kind == record.KindFrames:
		return kindFrames
	case b.Class() == record.ClassSummary:
		return kindSummary
	}
	return kindContext
}

// A moment is a time that no change of the date moves. The zero value is none, since boots count from 1.
type moment struct {
	Boot uint32
	MS   int64 // on the monotonic clock
}

type runID [8]byte

func parseRunID(text string) (id runID, ok bool) {
	if ok = record.IsRunID(text); ok {
		_, _ = hex.Decode(id[:], []byte(text)) // it is hex
	}
	return id, ok
}

func (id runID) String() string { return hex.EncodeToString(id[:]) }

// Totals count the frames and misses of every run that a spool has ever stored.
type Totals struct {
	Frames int64 `json:"frames"`
	Misses int64 `json:"misses"`
}

// An envelope on the disk is the magic, a CRC-32C of all that follows, this header in little-endian, and the body.
type header struct {
	Size     uint32 // of the body
	Kind     kind
	Class    record.Class
	Pipeline uint16
	Position uint64 // counts the spool's envelopes from 1; an index has none
	Stored   moment
	Run      runID
	Seq      uint64
	Totals   Totals
}

const (
	magic      = "JLsp"
	summedFrom = len(magic) + 4
	bodyFrom   = summedFrom + 60
)

var (
	byteOrder  = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func (h *header) isBatch() bool { return h.Kind >= kindManifest }
func (h *header) isMiss() bool  { return h.Kind == kindFrames && h.Class == record.ClassMiss }
func (h *header) id() record.ID { return record.ID{Run: h.Run.String(), Seq: h.Seq} }

// length returns that of the whole envelope.
func (h *header) length() int64 { return int64(bodyFrom) + int64(h.Size) }

func appendValue(to []byte, value any) []byte {
	to, _ = binary.Append(to, byteOrder, value) // the spool's types all have a fixed size
	return to
}

func appendEnvelope(to []byte, h *header, body []byte) []byte {
	start := len(to)
	h.Size = uint32(len(body))
	to = append(appendValue(append(to, magic+"sum."...), h), body...)
	byteOrder.PutUint32(to[start+len(magic):], crc32.Checksum(to[start+summedFrom:], castagnoli))
	return to
}

// An envelope is what a scanner found. Its body is valid until that reads again.
type envelope struct {
	header
	offset int64
	body   []byte
}

func (e *envelope) packed() record.Packed {
	return record.Packed{ID: e.id(), Class: e.Class, Data: bytes.Clone(e.body)}
}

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
	_, _ = binary.Decode(data[summedFrom:], byteOrder, &e.header) // there is enough
	if e.Size > record.MaxBatchSize || e.Class >= record.ClassCount {
		return e, false
	}
	length := int(e.length())
	data = s.peek(offset, length)
	if len(data) < length || byteOrder.Uint32(data[len(magic):]) != crc32.Checksum(data[summedFrom:length], castagnoli) {
		return e, false
	}
	e.offset = offset
	e.body = data[bodyFrom:length]
	return e, true
}

// all yields the envelopes from the scanner's offset on, and leaves that after the last one. A file that has grown can be read on.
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
		data := s.peek(offset+1, bodyFrom)
		if len(data) < bodyFrom {
			return
		} else if found := bytes.Index(data, []byte(magic)); found >= 0 {
			offset += int64(1 + found)
		} else {
			offset += int64(1 + len(data) - len(magic))
		}
	}
}
