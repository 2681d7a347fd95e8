package events

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

// maxWindow is the most history that zstd data may ask for. It is what `zstd --long` uses.
const maxWindow = 128 << 20

// A compression is one way to pack a whole recording.
type compression struct {
	name, magic string
	open        func(packed io.Reader) (io.Reader, error)
}

var compressions = []compression{
	{"gzip", "\x1f\x8b\x08", func(packed io.Reader) (io.Reader, error) { return gzip.NewReader(packed) }},
	{"zstd", "\x28\xb5\x2f\xfd", openZstd},
	{"zstd", "\x50\x2a\x4d\x18", openZstd}, // pzstd starts with a frame that is to be skipped.
}

// openZstd returns a decoder that starts no goroutines, and so needs no closing.
func openZstd(packed io.Reader) (io.Reader, error) {
	return zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
}

func findCompression(head []byte) (compression, bool) {
	for _, c := range compressions {
		if bytes.HasPrefix(head, []byte(c.magic)) {
			return c, true
		}
	}
	return compression{}, false
}

// unpackedStream ends where its packed bytes do, so that a cut recording plays up to the cut.
type unpackedStream struct {
	compression
	packed, unpacked io.Reader
	cut              bool
	err              error
}

func (s *unpackedStream) Read(p []byte) (n int, err error) {
	if s.err != nil {
		return 0, s.err
	}
	if s.unpacked == nil {
		s.unpacked, err = s.open(s.packed)
	}
	if err == nil {
		n, err = s.unpacked.Read(p)
	}
	switch {
	case isEOF(err):
		s.cut = errors.Is(err, io.ErrUnexpectedEOF)
		s.err = io.EOF
	case errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded):
		s.err = fmt.Errorf("its zstd window is over the limit of %d MiB; unpack it first", maxWindow>>20)
	case err != nil:
		s.err = fmt.Errorf("the %s data cannot be read, and may be damaged: %w", s.name, err)
	}
	return n, s.err
}

func openCompressed(c compression, src source, opts Options) (*recording, error) {
	if src.unpacked {
		return nil, errors.New("it is compressed twice; unpack it once first")
	}
	stream := &unpackedStream{compression: c, packed: src.from(src.head)}
	inner := source{rest: stream, live: src.live, unpacked: true}
	if src.again != nil {
		inner.again = func() (io.Reader, error) {
			packed, err := src.again()
			return &unpackedStream{compression: c, packed: packed}, err
		}
	}
	rec, err := openRecording(inner, opts)
	switch {
	case err != nil && stream.cut:
		return nil, fmt.Errorf("%w; its %s data is cut short", err, c.name)
	case err != nil:
		return nil, err
	}
	rec.compression = c.name
	rec.decoder = &checkedDecoder{decoder: rec.decoder, stream: stream}
	return rec, nil
}

// checkedDecoder reads compressed data on to its checksum, which can lie beyond the last event.
type checkedDecoder struct {
	decoder
	stream *unpackedStream
	end    error // why the inner decoder stopped
}

func (d *checkedDecoder) next(out []Event) ([]Event, error) {
	if d.end == nil {
		out, d.end = d.decoder.next(out)
		return out, nil
	}
	if !isEnd(d.end) {
		return out, d.end
	}
	if _, err := io.Copy(io.Discard, d.stream); err != nil {
		return out, err
	}
	if d.stream.cut {
		return out, cutError(fmt.Sprintf("the file is cut short: its %s data does not end", d.stream.name))
	}
	return out, d.end
}
