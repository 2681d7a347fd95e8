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
	hasNext bool // the whole of the next line is here, so that scan will not wait
	afterCR bool // line ended in CR, whose LF may be yet to come
}

func newLineScanner(r io.Reader) *lineScanner {
	s := &lineScanner{scanner: bufio.NewScanner(textfile.NewReader(r))}
	s.scanner.Buffer(make([]byte, chunkBytes), maxLine+len("\r\n"))
	s.scanner.Split(s.split)
	return s
}

func (s *lineScanner) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	start := s.lineStart(data)
	for i := start; i < len(data); i++ {
		if !isLineEnd(data[i]) {
			continue
		}
		s.ended = true
		s.afterCR = data[i] == '\r'
		rest := data[i+1:]
		s.hasNext = hasLineEnd(rest[s.lineStart(rest):])
		return i + 1, data[start:i], nil
	}
	if atEOF && len(data) > start {
		s.ended = false
		return len(data), data[start:], nil
	}
	return 0, nil, nil
}

// lineStart skips the LF that completes the line before.
func (s *lineScanner) lineStart(data []byte) int {
	if s.afterCR && len(data) > 0 && data[0] == '\n' {
		return 1
	}
	return 0
}

func hasLineEnd(data []byte) bool {
	return bytes.IndexByte(data, '\n') >= 0 || bytes.IndexByte(data, '\r') >= 0
}

func isLineEnd(b byte) bool { return b == '\n' || b == '\r' }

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
