package wire

import (
	"encoding/binary"
	"hash/crc32"
)

// A frame's first byte is its kind and its flags.
const (
	kindStatus  = 1
	kindChunk   = 2
	kindGoodbye = 3
	kindMask    = 0x0f

	flagPoll   = 0x10 // answer with a status
	flagTaking = 0x20 // of a status: this end stores batches now
	flagUrgent = 0x20 // of a chunk: it is of the urgent lane
	flagLast   = 0x40 // of a chunk: it ends its message
)

const (
	// chunkSize is near the best for one spoiled byte in 10,000, and takes 0.3 s at 9600 baud.
	chunkSize    = 256
	headerSize   = 3 // kind and count
	checksumSize = 4
	longestFrame = headerSize + 2 + chunkSize + checksumSize
	// framing is what a chunk costs besides its data and its escapes.
	framing = longestFrame - chunkSize + 2
)

// Neither is ASCII, so text on the line never looks like a frame.
const (
	boundary = 0xc0
	escape   = 0xdb
	flip     = 0x40 // of the byte after an escape
)

// escaped also has the keys that make a shell run its line, and the mark of a greeting.
var escaped = [256]bool{
	boundary: true, escape: true, '\n': true, '\r': true, controlD: true, controlO: true, '#': true,
}

const (
	controlD = 0x04
	controlO = 0x0f
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A key begins each checksum of one direction of one session, so that an echo or a stale frame fails it.
type key uint32

func newKey(from, to nonce) key {
	nonces := binary.BigEndian.AppendUint32(nil, uint32(from))
	nonces = binary.BigEndian.AppendUint32(nonces, uint32(to))
	return key(crc32.Checksum(nonces, castagnoli))
}

type frame struct {
	head  byte
	count uint16 // of the frames that its sender has sent, this one included
	body  []byte
}

func (k key) appendFrame(out []byte, f frame) []byte {
	plain := append(make([]byte, 0, longestFrame), f.head)
	plain = append(binary.BigEndian.AppendUint16(plain, f.count), f.body...)
	plain = binary.BigEndian.AppendUint32(plain, crc32.Update(uint32(k), castagnoli, plain))
	out = append(out, boundary)
	for _, b := range plain {
		if escaped[b] {
			out = append(out, escape)
			b ^= flip
		}
		out = append(out, b)
	}
	return append(out, boundary)
}

// check returns the frame in what lay between two boundaries.
func (k key) check(plain []byte) (frame, bool) {
	end := len(plain) - checksumSize
	if end < headerSize || crc32.Update(uint32(k), castagnoli, plain[:end]) != binary.BigEndian.Uint32(plain[end:]) {
		return frame{}, false
	}
	return frame{head: plain[0], count: binary.BigEndian.Uint16(plain[1:]), body: plain[headerSize:end]}, true
}

// A splitter finds what may be frames. It holds no more than the longest.
type splitter struct {
	plain    [longestFrame]byte
	size     int // one more than fits, once it is too long
	escaping bool
}

// add returns what a boundary ends, which is valid until the next call.
func (s *splitter) add(b byte) (plain []byte) {
	switch {
	case b == boundary:
		if s.size <= longestFrame {
			plain = s.plain[:s.size]
		}
		s.size = 0
		s.escaping = false
	case b == escape:
		s.escaping = true
	case s.size >= longestFrame:
		s.size = longestFrame + 1
	default:
		if s.escaping {
			b ^= flip
		}
		s.plain[s.size] = b
		s.size++
		s.escaping = false
	}
	return plain
}
