package textfile

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestOnlyAMarkSelectsTheEncoding(t *testing.T) {
	padding := strings.Repeat("#", 10_000)
	for _, tc := range []struct{ name, content, want, wantValid string }{
		{"empty", "", "", ""},
		{"shorter than a mark", "1", "1", "1"},
		{"UTF-8", "5 \xc2\xb5s\r\n", "5 µs\r\n", "5 µs\r\n"},
		{"UTF-8 after much ASCII", padding + "\xc2\xb5s", padding + "µs", padding + "µs"},
		{"UTF-8 with a mark", "\xef\xbb\xbf\xc2\xb5s", "µs", "µs"},
		{"UTF-16, little-endian", "\xff\xfe\xb5\x00s\x00", "µs", "µs"},
		{"UTF-16, big-endian", "\xfe\xff\x00\xb5\x00s", "µs", "µs"},
		{"UTF-16 without a mark", "m\x00s\x00", "m\x00s\x00", "m\x00s\x00"},
		{"Windows-1252", "5 \xb5s", "5 \xb5s", "5 \ufffds"},
		{"a mark further on", "a\n\xef\xbb\xbfb", "a\n\ufeffb", "a\n\ufeffb"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := String(tc.content); got != tc.want {
				t.Errorf("String gave %q, want %q", got, tc.want)
			}
			if got := readBytewise(t, NewReader, tc.content); got != tc.want {
				t.Errorf("NewReader gave %q, want %q", got, tc.want)
			}
			if got := readBytewise(t, NewValidReader, tc.content); got != tc.wantValid {
				t.Errorf("NewValidReader gave %q, want %q", got, tc.wantValid)
			}
		})
	}
}

// readBytewise delivers content a byte at a time, which splits every mark and character.
func readBytewise(t *testing.T, decode func(io.Reader) io.Reader, content string) string {
	t.Helper()
	text, err := io.ReadAll(decode(iotest.OneByteReader(strings.NewReader(content))))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
