package record

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
)

// Reader reads the batches of one run, in order. What is damaged shows as a gap in the sequence numbers.
type Reader struct {
	*Scanner
	run     string
	nextSeq uint64

	file   io.ReaderAt // if it has one, it looks there for what a gap lacks
	sorted *Sorted     // gives all that follows the first gap
}

// NewReader returns a reader of in.
func NewReader(in io.Reader) *Reader { return &Reader{Scanner: NewScanner(in)} }

// NewFileReader is like [NewReader], but also finds the batches that lie out of order, as a receiver appends them.
// After a gap, it does not follow a file that grows.
func NewFileReader(file io.ReaderAt) *Reader {
	return &Reader{Scanner: NewScanner(io.NewSectionReader(file, 0, math.MaxInt64)), file: file}
}

// Last is like [Scanner.Last].
func (r *Reader) Last() (data []byte, offset int64) { return r.source().Last() }

func (r *Reader) source() Source {
	if r.sorted != nil {
		return r.sorted
	}
	return r.Scanner
}

// lastSize returns the unpacked size of the batch that Next gave.
func (r *Reader) lastSize() int {
	if r.sorted != nil {
		return len(r.sorted.unpacker.plain)
	}
	return len(r.unpacker.plain)
}

// Next returns the next whole batch, or io.EOF. Its frames are valid until the next call.
func (r *Reader) Next() (*Batch, error) {
	for {
		b, err := r.source().Next()
		switch {
		case err != nil:
			return nil, err
		case r.nextSeq > 0 && b.Run != r.run:
			return nil, errors.New("the file holds more than one run: give each run's own file")
		case b.Seq > r.nextSeq && r.file != nil && r.sorted == nil:
			r.sorted = NewSorted(r.file, func(b *Batch) (uint64, bool) { return b.Seq, true })
		case b.Seq >= r.nextSeq: // a repeated batch must not count twice
			r.run = b.Run
			r.nextSeq = b.Seq + 1
			return b, nil
		}
	}
}

// A Source is a [Reader], a [Scanner] or a [Sorted].
type Source interface {
	Next() (*Batch, error)
	Last() (data []byte, offset int64)
}

// Each passes every batch to visit with its bytes, until visit fails.
// visit must keep neither the bytes nor the frames.
func Each(source Source, visit func(b *Batch, data []byte) error) error {
	for {
		b, err := source.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		data, _ := source.Last()
		if err := visit(b, data); err != nil {
			return err
		}
	}
}

// Read passes each whole batch of a run to add, which must not keep its frames.
// Unless in is a stream, the batches may lie in any order.
func Read(in io.Reader, add func(*Batch)) error {
	reader := NewReader(in)
	file, isFile := in.(io.ReaderAt)
	if !isFile || !canReadAt(file) {
		return Each(reader, func(b *Batch, _ []byte) error {
			add(b)
			return nil
		})
	}
	reader.file = file
	if err := readAhead(reader, add); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// canReadAt tells a file from a pipe.
func canReadAt(file io.ReaderAt) bool {
	_, err := file.ReadAt(make([]byte, 1), 0)
	return err == nil
}

// ReadFile is like [Read], for a run file.
func ReadFile(path string, add func(*Batch)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := Read(file, add); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
