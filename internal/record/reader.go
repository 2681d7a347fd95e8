package record

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/tinylib/msgp/msgp"
)

// ErrNotRunFile means that no batch was found where the first ones should be.
var ErrNotRunFile = errors.New("not a jetlag run file, or one that is damaged from its start")

var zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}

// Reader reads the batches of one run. It passes over what is damaged, which then shows as
// a gap in the sequence numbers.
type Reader struct {
	in      *bufio.Reader
	err     error // of reading, other than the end
	decoder *zstd.Decoder
	plain   []byte
	columns Columns
	run     string
	started bool
	skipped int // bytes before the first batch
	nextSeq uint64
}

// NewReader returns a reader of in.
func NewReader(in io.Reader) (*Reader, error) {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxBatchSize))
	return &Reader{in: bufio.NewReaderSize(in, maxBatchSize), decoder: decoder}, err
}

// Next returns the next whole batch, or io.EOF. Its frames are valid until the next call.
func (r *Reader) Next() (*Batch, error) {
	for {
		if err := r.seekMagic(); err != nil {
			return nil, err
		}
		size, ok := r.unpack()
		if !ok {
			r.skip(1) // the sizes in a damaged frame cannot be trusted
			continue
		}
		r.skip(size)
		if version := versionOf(r.plain); version > Version {
			return nil, fmt.Errorf("the file has format %d, and this jetlag reads up to %d: upgrade jetlag", version, Version)
		}
		b, ok := r.decode()
		if !ok {
			continue
		}
		if r.started && b.Run != r.run {
			return nil, errors.New("the file holds more than one run: give each run's own file")
		}
		if b.Seq >= r.nextSeq { // a repeated batch must not count twice
			r.started, r.run, r.nextSeq = true, b.Run, b.Seq+1
			return b, nil
		}
	}
}

func (r *Reader) decode() (*Batch, bool) {
	r.columns.Reset()
	r.columns.UnitNS = 0
	b := &Batch{Frames: &r.columns}
	if _, err := b.UnmarshalMsg(r.plain); err != nil || b.Version < 1 {
		return nil, false
	}
	if b.Kind != KindFrames {
		b.Frames = nil
		return b, true
	}
	return b, b.Frames != nil && b.Frames.check() == nil
}

// versionOf reads the version alone, because the rest of a later format may not decode.
func versionOf(plain []byte) int {
	version, _, _ := msgp.ReadIntBytes(msgp.Locate("jetlag", plain))
	return version
}

// peek returns the next n bytes, or fewer at the end.
func (r *Reader) peek(n int) []byte {
	data, err := r.in.Peek(min(n, maxBatchSize))
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	return data
}

func (r *Reader) skip(n int) {
	_, _ = r.in.Discard(n) // these bytes were peeked
	if !r.started {
		r.skipped += n
	}
}

func (r *Reader) seekMagic() error {
	for {
		data := r.peek(4096)
		at := bytes.Index(data, zstdMagic)
		switch {
		case r.err != nil:
			return r.err
		case !r.started && (len(data) < len(zstdMagic) || r.skipped > 2*maxBatchSize):
			return ErrNotRunFile
		case len(data) < len(zstdMagic):
			return io.EOF
		case at >= 0:
			r.skip(at)
			return nil
		}
		r.skip(len(data) - len(zstdMagic) + 1)
	}
}

// unpack decodes the zstd frame that comes next into r.plain, and returns its packed size.
func (r *Reader) unpack() (size int, ok bool) {
	var header zstd.Header
	if header.Decode(r.peek(zstd.HeaderMaxSize)) != nil || !header.HasCheckSum {
		return 0, false
	}
	// A frame does not state its packed size, so walk its blocks (RFC 8878, 3.1.1.2).
	const blockHeader, runLengthBlock, checksum = 3, 1, 4
	size = header.HeaderSize
	for last := false; !last; {
		data := r.peek(size + blockHeader)
		if len(data) < size+blockHeader {
			return 0, false
		}
		bits := int(data[size]) | int(data[size+1])<<8 | int(data[size+2])<<16
		last = bits&1 != 0
		if size += blockHeader; bits>>1&3 == runLengthBlock {
			size++
		} else {
			size += bits >> 3
		}
	}
	size += checksum
	plain, err := r.decoder.DecodeAll(r.peek(size), r.plain[:0])
	if err != nil {
		return 0, false
	}
	r.plain = plain
	return size, true
}
