package events

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"jetlag/internal/sys/textfile"
)

const maxLine = 64 << 10

// lineScanner reads lines that end in LF, CRLF or CR.
type lineScanner struct {
	scanner *bufio.Scanner
	line    []byte // valid until the next scan
	number  int64
	ended   bool // whether line had a line end, which the last may lack
}

func newLineScanner(r io.Reader) *lineScanner {
	s := &lineScanner{scanner: bufio.NewScanner(textfile.NewReader(r))}
	s.scanner.Buffer(make([]byte, 4096), maxLine+len("\r\n"))
	s.scanner.Split(s.split)
	return s
}

func (s *lineScanner) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	for i, b := range data {
		if b != '\n' && b != '\r' {
			continue
		}
		if b == '\r' && i+1 == len(data) && !atEOF {
			return 0, nil, nil // an LF may follow
		}
		s.ended = true
		if bytes.HasPrefix(data[i:], []byte("\r\n")) {
			return i + 2, data[:i], nil
		}
		return i + 1, data[:i], nil
	}
	if atEOF && len(data) > 0 {
		s.ended = false
		return len(data), data, nil
	}
	return 0, nil, nil
}

func (s *lineScanner) scan() bool {
	s.number++
	if !s.scanner.Scan() {
		return false
	}
	// Where files were joined, the byte order marks of the later ones are in the middle of the text.
	s.line = bytes.TrimPrefix(s.scanner.Bytes(), []byte("\ufeff"))
	return true
}

// stopped says why scan returned false.
func (s *lineScanner) stopped() error {
	switch err := s.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d is longer than the limit of %d KiB; text needs one event a line",
			s.number, maxLine>>10)
	case err != nil:
		return err
	}
	return io.EOF
}
