package spool

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"

	"jetlag/internal/record"
)

// A kind says what an envelope holds, as far as the spool must know without unpacking it.
type kind uint8

const (
	kindState kind = iota + 1
	kindIndex
	kindManifest // this and the following are batches
	kindTally
	kindSeries
	kindEnd
	kindSummary // any other
	kindFrames  // or messages
	kindContext // telemetry and evidence
	kindChain
)

func kindOf(b *record.Batch) kind {
	switch {
	case b.Kind == record.KindManifest && b.Seq == 0:
		return kindManifest
	case b.Kind == record.KindTally:
		return kindTally
	case b.Kind == record.KindSeries:
		return kindSeries
	case b.Kind == record.KindChain:
		return kindChain
	case b.Kind == record.KindEnd:
		return kindEnd
	case b.Kind == record.KindFrames, b.Kind == record.KindMessages:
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
	if !record.IsRunID(text) {
		return id, false
	}
	_, _ = hex.Decode(id[:], []byte(text)) // every run's id is hexadecimal
	return id, true
}

func (id runID) String() string { return hex.EncodeToString(id[:]) }

// An envelope on the disk is the magic, a CRC-32C of all that follows, this header in little-endian, and the body.
type header struct {
	Size     uint32 // of the body
	Kind     kind
	Class    record.Class
	Series   uint8  // the id of the series or chain that the batch describes, if any; 256 wraps to 0
	Sender   Sender // of a batch; in an index, who has the most in the segment
	Position uint64 // counts the spool's envelopes from 1; an index has none
	Stored   moment
	Run      runID
	Seq      uint64
	Totals   headerTotals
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

// hasStanding reports whether batches of this kind say how their run stands.
func (h *header) hasStanding() bool { return h.Kind == kindTally || h.Kind == kindEnd }

// length returns that of the whole envelope.
func (h *header) length() int64 { return int64(bodyFrom) + int64(h.Size) }

func appendValue(to []byte, value any) []byte {
	to, _ = binary.Append(to, byteOrder, value) // the spool's types all have a fixed size
	return to
}

func appendEnvelope(to []byte, h *header, body []byte) []byte {
	start := len(to)
	h.Size = uint32(len(body))
	to = append(to, magic...)
	to = byteOrder.AppendUint32(to, 0) // room for the checksum
	to = appendValue(to, h)
	to = append(to, body...)
	byteOrder.PutUint32(to[start+len(magic):], crc32.Checksum(to[start+summedFrom:], castagnoli))
	return to
}

// An envelope is what a scanner found. Its body is valid until the scanner reads again.
type envelope struct {
	header
	offset int64
	body   []byte
}

func (e *envelope) packed() record.Packed {
	return record.Packed{ID: e.id(), Class: e.Class, Data: bytes.Clone(e.body)}
}
