package record

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

//msgp:ignore Scanner Reader Source

// ErrNotRunFile means that no batch was found where the first ones should be.
var ErrNotRunFile = errors.New("not a jetlag run file, or one that is damaged from its start")

var zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}

// Scanner finds the whole batches in a file, of any run and in any order, and passes over what is damaged.
type Scanner struct {
	in       *bufio.Reader
	err      error // of reading, other than the end
	unpacker Unpacker
	data     []byte // of the last batch
	offset   int64
	started  bool // a batch has been found
}

// NewScanner returns a scanner of in. If that grows, it may be read on as far as its batches are whole.
func NewScanner(in io.Reader) *Scanner { return &Scanner{in: bufio.NewReaderSize(in, MaxBatchSize)} }

// Next returns the next whole batch, or io.EOF. Its frames are valid until the next call.
// A batch that is past a limit gives a [LimitError].
func (s *Scanner) Next() (*Batch, error) {
	for {
		if err := s.seekMagic(); err != nil {
			return nil, err
		}
		size, ok := frameSize(s.peek)
		s.data = s.peek(size)
		if !ok || !s.unpacker.inflate(s.data) {
			s.skip(1) // the sizes in a damaged frame cannot be trusted
			continue
		}
		s.skip(size)
		b, err := s.unpacker.decode()
		// A whole batch that is past a limit is no damage, and a file may have any number of them.
		if _, pastLimit := errors.AsType[*LimitError](err); pastLimit || !errors.Is(err, ErrBadBatch) {
			s.started = true
			return b, err
		}
	}
}

// Last returns the bytes of the batch that Next gave, which are valid until the next call, and where they begin.
func (s *Scanner) Last() (data []byte, offset int64) { return s.data, s.offset - int64(len(s.data)) }

// peek returns the next n bytes, or fewer at the end.
func (s *Scanner) peek(n int) []byte {
	data, err := s.in.Peek(min(n, MaxBatchSize))
	if errors.Is(err, io.EOF) { // the buffer may have kept that from before the file grew
		data, err = s.in.Peek(min(n, MaxBatchSize))
	}
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = err
	}
	return data
}

func (s *Scanner) skip(n int) {
	_, _ = s.in.Discard(n) // these bytes were peeked
	s.offset += int64(n)
}

// seekMagic skips to where a zstd frame may begin.
func (s *Scanner) seekMagic() error {
	for {
		data := s.peek(4096)
		at := bytes.Index(data, zstdMagic)
		switch {
		case s.err != nil:
			return s.err
		case !s.started && (len(data) < len(zstdMagic) || s.offset > 2*MaxBatchSize):
			return ErrNotRunFile
		case len(data) < len(zstdMagic):
			return io.EOF
		case at >= 0:
			s.skip(at)
			return nil
		}
		s.skip(len(data) - len(zstdMagic) + 1)
	}
}
