// Package textfile is the one place where a file's bytes become text.
//
// A byte order mark at the start selects UTF-8 or UTF-16, and is dropped. Any other file is taken to be UTF-8.
// Nothing is guessed from the content. Windows-1252 agrees with UTF-8 on ASCII, so such a file loads as well.
package textfile

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader returns the text of r. Bytes that are not UTF-8 stay as they are, so that a message can show them.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// NewValidReader is [NewReader] for a parser that refuses what is not UTF-8, even in a comment. In a file without a
// byte order mark, such bytes become U+FFFD.
func NewValidReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

// String is [NewReader] for content that has already been read.
func String(content string) string {
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), content) // These decoders accept any bytes.
	return text
}
