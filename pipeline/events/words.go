package events

import (
	"bufio"
	"errors"
	"fmt"
	"io"
)

// chunkBytes is a multiple of every word size, and keeps a batch within the processor's cache.
const chunkBytes = 4096

// wordStream feeds whole words to the decoder of a format whose words have one size.
type wordStream struct {
	in       *bufio.Reader
	wordSize int
	decode   func(words []byte, out []Event) ([]Event, error)
}

func (s *wordStream) next(out []Event) ([]Event, error) {
	chunk, readErr := s.in.Peek(chunkBytes)
	spare := len(chunk) % s.wordSize
	out, err := s.decode(chunk[:len(chunk)-spare], out)
	switch {
	case err != nil:
		return out, err
	case errors.Is(readErr, io.EOF) && spare > 0:
		return out, cutError(fmt.Sprintf(
			"the file is cut short: its last record has %d of %d bytes", spare, s.wordSize))
	case readErr != nil:
		return out, readErr
	}
	_, err = s.in.Discard(len(chunk))
	return out, err
}
