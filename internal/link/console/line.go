// Package console carries bytes across a login console as printable lines, and finds them again in a
// terminal's log. docs/reference/console.md defines the lines.
package console

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"regexp"
	"strconv"
)

// A line is "#J", the dump's id, its number between dots, and base64: a count, the data and a checksum.
// It is one word with nothing that a shell acts on, even where the # is lost or begins no comment.
const (
	mark      = "#J" // a later format takes a later letter
	idWidth   = 6
	headWidth = len(mark) + idWidth + len(".00000.")
	lineWidth = headWidth + 64
	lineData  = 42 // bytes
)

var (
	alphabet = base64.RawURLEncoding
	anyHead  = regexp.MustCompile(`^#[J-Z][0-9a-f]{6}\.[0-9]{5}\.`)
)

type line struct {
	id string
	// Number 0 is a part of the dump's title, and its count then says which. Other lines count the dump's data lines.
	number, count int
	data          [lineData]byte
}

func checksum(head string, body []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(head)), crc32.IEEETable, body)
}

func (l line) String() string {
	head := fmt.Sprintf("%s%s.%05d.", mark, l.id, l.number)
	body := append(binary.BigEndian.AppendUint16(nil, uint16(l.count)), l.data[:]...)
	return head + alphabet.EncodeToString(binary.BigEndian.AppendUint32(body, checksum(head, body)))
}

// parseLine takes exactly one unspoiled line.
func parseLine(text string) (l line, ok bool) {
	if len(text) != lineWidth || text[:len(mark)] != mark || !anyHead.MatchString(text) {
		return l, false
	}
	const summed = 2 + lineData
	head := text[:headWidth]
	body, err := alphabet.DecodeString(text[headWidth:])
	if err != nil || len(body) != summed+4 || binary.BigEndian.Uint32(body[summed:]) != checksum(head, body[:summed]) {
		return l, false
	}
	l.id = head[len(mark):][:idWidth]
	l.number, _ = strconv.Atoi(head[len(mark)+idWidth+1 : headWidth-1]) // it is digits
	l.count = int(binary.BigEndian.Uint16(body))
	l.data = [lineData]byte(body[2:summed])
	return l, true
}
