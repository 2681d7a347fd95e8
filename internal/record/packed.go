package record

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/klauspost/compress/zstd"
	"github.com/tinylib/msgp/msgp"
)

//msgp:ignore Class ID Packed Packer Unpacker NewerFormatError

// MaxBatchSize bounds a batch, both packed and unpacked.
const MaxBatchSize = 1 << 20

// Class says which batches a slow link sends first, and a full spool keeps longest.
type Class uint8

// The classes, from the most urgent.
const (
	ClassSummary Class = iota // what a run is, and how it stands
	ClassMiss                 // frames among which one missed, and the evidence on a miss
	ClassDetail
	ClassCount
)

// Class returns what the batch itself shows its class to be.
func (b *Batch) Class() Class {
	switch b.Kind {
	case KindFrames:
		if !b.Frames.Warmup && b.Frames.hasMiss() {
			return ClassMiss
		}
		return ClassDetail
	case KindMessages:
		if !b.Messages.Warmup && b.Messages.Bad {
			return ClassMiss
		}
		return ClassDetail
	case KindEvidence:
		return ClassMiss // even that on good frames, which is small, and against which a miss is judged
	case KindTelemetry:
		return ClassDetail
	}
	return ClassSummary
}

// ID names a batch everywhere.
type ID struct {
	Run string
	Seq uint64
}

var runID = regexp.MustCompile(`^[0-9a-f]{16}$`)

// IsRunID reports whether a text is a run's id, and so is safe in a file's name or a subject.
func IsRunID(text string) bool { return runID.MatchString(text) }

// Packed is a batch as it lies in a run file, and travels unchanged: one checksummed zstd frame.
type Packed struct {
	ID
	Class Class
	Data  []byte
}

// Packed describes data, which must be this batch's.
func (b *Batch) Packed(data []byte) Packed {
	return Packed{ID: ID{Run: b.Run, Seq: b.Seq}, Class: b.Class(), Data: data}
}

// Packer packs batches. The zero value is ready.
type Packer struct {
	// Reproducible gives the same bytes for the same batch, and fewer of them, for more time and memory.
	// An excerpt needs that, so that it can be printed again. It must be set before the first call.
	Reproducible bool

	encoder       *zstd.Encoder
	plain, packed []byte
}

// Pack returns a batch whose data is valid until the next call.
func (p *Packer) Pack(b *Batch) (_ Packed, err error) {
	if p.encoder == nil {
		if p.encoder, err = p.newEncoder(); err != nil {
			return Packed{}, err
		}
	}
	if p.plain, err = b.MarshalMsg(p.plain[:0]); err != nil {
		return Packed{}, err
	}
	if p.Reproducible {
		p.plain, _ = appendOrdered(nil, p.plain)
	}
	p.packed = p.encoder.EncodeAll(p.plain, p.packed[:0])
	return b.Packed(p.packed), nil
}

func (p *Packer) newEncoder() (*zstd.Encoder, error) {
	options := []zstd.EOption{zstd.WithEncoderCRC(true), zstd.WithEncoderConcurrency(1)}
	if p.Reproducible {
		options = append(options, zstd.WithWindowSize(1<<17), zstd.WithEncoderLevel(zstd.SpeedBetterCompression))
	} else {
		options = append(options, zstd.WithWindowSize(1<<16), zstd.WithLowerEncoderMem(true))
	}
	return zstd.NewWriter(nil, options...)
}

// ErrBadBatch means that bytes are no batch, and never will be.
var ErrBadBatch = errors.New("not a whole jetlag batch")

var errShape = fmt.Errorf("%w: it is malformed, nests over %d deep, or has over %d keys and texts",
	ErrBadBatch, deepest, mostParts)

// NewerFormatError is a batch of a format that this code does not know.
type NewerFormatError int

func (e NewerFormatError) Error() string {
	return fmt.Sprintf("the file has format %d, and this jetlag reads up to %d: upgrade jetlag", int(e), Version)
}

// Unpacker checks and decodes single batches, in bounded memory. The zero value is ready.
type Unpacker struct {
	decoder *zstd.Decoder
	plain   []byte
	others  []byte // plain without its frames
	columns Columns
}

// Unpack takes exactly one batch, from any sender. Its frames are valid until the next call.
// The error is an [ErrBadBatch] or a [NewerFormatError].
func (u *Unpacker) Unpack(data []byte) (*Batch, error) {
	size, ok := frameSize(func(n int) []byte { return data[:min(n, len(data))] })
	if !ok || size != len(data) || !u.inflate(data) {
		return nil, ErrBadBatch
	}
	b, err := u.decode()
	if err == nil && !IsRunID(b.Run) {
		return nil, ErrBadBatch
	}
	return b, err
}

// inflate decompresses a zstd frame into u.plain, and reports whether it was whole.
func (u *Unpacker) inflate(data []byte) bool {
	if u.decoder == nil {
		// Only invalid options would make this fail.
		u.decoder, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(MaxBatchSize))
	}
	plain, err := u.decoder.DecodeAll(data, u.plain[:0])
	if err != nil {
		return false
	}
	u.plain = plain
	return true
}

// decode makes a batch of u.plain, and checks it.
func (u *Unpacker) decode() (*Batch, error) {
	// The version is read alone, because the rest of a later format may not decode.
	version, _, _ := msgp.ReadIntBytes(msgp.Locate("jetlag", u.plain))
	if version > Version {
		return nil, NewerFormatError(version)
	}
	others := u.takeFrames()
	if !decodesCheaply(others) {
		return nil, errShape
	}
	b := &Batch{Frames: &u.columns}
	if rest, err := b.UnmarshalMsg(others); err != nil || len(rest) > 0 || b.Version < 1 {
		return nil, ErrBadBatch
	}
	if b.Kind != KindFrames {
		b.Frames = nil
	} else if b.Frames == nil || b.Frames.check() != nil {
		return nil, ErrBadBatch
	}
	if b.Kind != KindMessages {
		b.Messages = nil
	} else if b.Messages == nil || b.Messages.check() != nil {
		return nil, ErrBadBatch
	}
	if err := b.checkLimits(); err != nil {
		return nil, err
	}
	return b, nil
}

// takeFrames decodes the frames of u.plain, and returns the batch with an empty map in their place. They are most
// of a run, and their decoder is safe by itself, so this spares them the check of their shape. If it finds no sound
// frames, it leaves all as it is.
func (u *Unpacker) takeFrames() []byte {
	u.columns.Reset()
	u.columns.UnitNS = 0
	keys, rest, err := msgp.ReadMapHeaderBytes(u.plain)
	for ; keys > 0 && err == nil; keys-- {
		var key []byte
		if key, rest, err = msgp.ReadMapKeyZC(rest); err != nil {
			break
		}
		if string(key) != "frames" {
			if kind := msgp.NextType(rest); kind == msgp.ArrayType || kind == msgp.MapType {
				break // jetlag writes only plain values before the frames, and any other would be passed over twice.
			}
			rest, err = msgp.Skip(rest)
			continue
		}
		before := u.plain[:len(u.plain)-len(rest)]
		if rest, err = u.columns.UnmarshalMsg(rest); err == nil {
			u.others = append(msgp.AppendMapHeader(append(u.others[:0], before...), 0), rest...)
			return u.others
		}
	}
	return u.plain
}

// frameSize returns the packed size of the zstd frame whose first n bytes peek gives.
func frameSize(peek func(n int) []byte) (size int, ok bool) {
	var header zstd.Header
	if header.Decode(peek(zstd.HeaderMaxSize)) != nil || !header.HasCheckSum {
		return 0, false
	}
	// A frame does not state its packed size, so walk its blocks (RFC 8878, 3.1.1.2).
	const (
		blockHeader    = 3 // bytes
		checksum       = 4 // bytes
		runLengthBlock = 1 // the type of block that holds one byte, whatever its size says
	)
	size = header.HeaderSize
	for last := false; !last; {
		data := peek(size + blockHeader)
		if len(data) < size+blockHeader {
			return 0, false
		}
		bits := int(data[size]) | int(data[size+1])<<8 | int(data[size+2])<<16
		last = bits&1 != 0
		size += blockHeader
		if bits>>1&3 == runLengthBlock {
			size++
		} else {
			size += bits >> 3
		}
	}
	return size + checksum, size+checksum <= MaxBatchSize
}
