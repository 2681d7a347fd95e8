package events

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxLine = 64 << 10

// asUTF8 converts r from UTF-16 if head, the start of the file, looks like that.
func asUTF8(r io.Reader, head []byte) io.Reader {
	if len(head) < 4 {
		return r
	}
	startsUTF16 := func(order binary.ByteOrder) bool {
		first := order.Uint16(head)
		second := order.Uint16(head[2:])
		return first == 0xfeff || first > 0 && first < 0x80 && second > 0 && second < 0x80
	}
	switch {
	case startsUTF16(binary.LittleEndian):
		return transform.NewReader(r, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder())
	case startsUTF16(binary.BigEndian):
		return transform.NewReader(r, unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder())
	}
	return r
}

// lineScanner reads lines that end in LF, CRLF or CR.
type lineScanner struct {
	scanner *bufio.Scanner
	line    []byte // valid until the next scan
	number  int64
	ended   bool // line had a line end, which the last may lack
}

func newLineScanner(r io.Reader) *lineScanner {
	s := &lineScanner{scanner: bufio.NewScanner(r)}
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
	// Any line can start with a byte-order mark if files were joined.
	s.line = bytes.TrimPrefix(s.scanner.Bytes(), []byte("\ufeff"))
	return true
}

// stopped says why scan returned false.
func (s *lineScanner) stopped() error {
	switch err := s.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d is longer than the limit of %d KiB; text needs one event a line", s.number, maxLine>>10)
	case err != nil:
		return err
	}
	return io.EOF
}
