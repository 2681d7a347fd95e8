package events

import (
	"bufio"
	"errors"
	"fmt"
	"io"
)

// chunkBytes keeps a batch within the processor's cache.
const chunkBytes = 4096

// wordStream feeds whole words to the decoder of a format whose words have one size.
type wordStream struct {
	in       *bufio.Reader
	wordSize int
	decode   func(words []byte, out []Event) ([]Event, error)
}

func (s *wordStream) next(out []Event) ([]Event, error) {
	word, err := s.in.Peek(s.wordSize)
	switch {
	case errors.Is(err, io.EOF) && len(word) > 0:
		return out, cutError(fmt.Sprintf(
			"the file is cut short: its last record has %d of %d bytes", len(word), s.wordSize))
	case err != nil:
		return out, err
	}
	// Taking only what is in the buffer neither waits nor fails.
	arrived := s.in.Buffered() - s.in.Buffered()%s.wordSize
	chunk, _ := s.in.Peek(min(arrived, max(chunkBytes/s.wordSize, 1)*s.wordSize))
	out, err = s.decode(chunk, out)
	_, _ = s.in.Discard(len(chunk))
	return out, err
}
