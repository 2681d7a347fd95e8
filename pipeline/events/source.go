package events

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

// maxHeader bounds both a header and what is read to tell a recording's format.
const maxHeader = 4 << 20

const bufferSize = 64 << 10

var errLongHeader = fmt.Errorf("the header is longer than the limit of %d MiB", maxHeader>>20)

var errCutHeader = fmt.Errorf("%w: the file is cut short in its header", errNoEvents)

// errNeedMore asks for another try once more of a live source has arrived. It never reaches a user.
var errNeedMore = errors.New("too few bytes have arrived")

// source is a recording whose format is not yet known.
type source struct {
	head  []byte    // its first bytes, at most maxHeader
	rest  io.Reader // what follows head
	whole bool      // head is all of it
	// live is set if bytes must not be waited for unless they are needed. Otherwise head is as long as it can be.
	live bool

	unpacked bool              // it comes out of compressed data
	file     *io.SectionReader // nil unless it is a regular file as it is stored
	again    reopener          // nil for a pipe
}

// A reopener gives the same bytes once more, from the first on.
type reopener func() (io.Reader, error)

func newSource(in input) source {
	src := source{rest: in.Reader, live: in.live, file: in.content}
	if in.content != nil {
		src.again = func() (io.Reader, error) { return io.NewSectionReader(in.content, 0, in.content.Size()), nil }
	}
	return src
}

// readMore makes head longer, or sets whole.
func (s *source) readMore() error {
	room := maxHeader - len(s.head)
	if !s.live {
		more, err := io.ReadAll(io.LimitReader(s.rest, int64(room)))
		s.head = more
		s.whole = len(more) < room
		return err
	}
	room = min(room, bufferSize)
	s.head = slices.Grow(s.head, room)
	n, err := io.ReadAtLeast(s.rest, s.head[len(s.head):][:room], 1)
	s.head = s.head[:len(s.head)+n]
	if errors.Is(err, io.EOF) {
		s.whole = true
		return nil
	}
	return err
}

// canGrow reports whether waiting can make head longer.
func (s source) canGrow() bool { return !s.whole && !s.isFull() }

func (s source) isFull() bool { return len(s.head) >= maxHeader }

// unfinishedHeader is the error for a header that runs to the end of head.
func (s source) unfinishedHeader() error {
	switch {
	case s.whole:
		return errCutHeader
	case s.isFull():
		return errLongHeader
	}
	return errNeedMore
}

// from returns the recording from body on, which is the end of head.
func (s source) from(body []byte) *bufio.Reader {
	var r io.Reader = bytes.NewReader(body)
	if !s.whole {
		r = io.MultiReader(r, s.rest)
	}
	return bufio.NewReaderSize(r, bufferSize)
}
