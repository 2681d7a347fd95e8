package record

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// Reader reads the batches of one run, in order. What is damaged shows as a gap in the sequence numbers.
type Reader struct {
	*Scanner
	run     string
	nextSeq uint64
}

// NewReader returns a reader of in.
func NewReader(in io.Reader) *Reader { return &Reader{Scanner: NewScanner(in)} }

// Next returns the next whole batch, or io.EOF. Its frames are valid until the next call.
func (r *Reader) Next() (*Batch, error) {
	for {
		b, err := r.Scanner.Next()
		switch {
		case err != nil:
			return nil, err
		case r.nextSeq > 0 && b.Run != r.run:
			return nil, errors.New("the file holds more than one run: give each run's own file")
		case b.Seq >= r.nextSeq: // a repeated batch must not count twice
			r.run = b.Run
			r.nextSeq = b.Seq + 1
			return b, nil
		}
	}
}

// A Source is a [Reader] or a [Scanner].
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
func Read(in io.Reader, add func(*Batch)) error {
	return Each(NewReader(in), func(b *Batch, _ []byte) error {
		add(b)
		return nil
	})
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
