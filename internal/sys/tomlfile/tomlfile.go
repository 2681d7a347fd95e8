// Package tomlfile reads a small file of settings, however an editor saved it.
package tomlfile

import (
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/pelletier/go-toml/v2"

	"jetlag/internal/sys/textfile"
)

const maxSize = 64 << 10

// Format describes a kind of file, for the messages.
type Format struct {
	Noun    string
	Example string // of a line
	Version int    // a file may leave it out
}

// Read parses at most 64 KiB, in UTF-8 or in UTF-16 with a byte order mark.
func (f Format) Read(r io.Reader) (values map[string]any, err error) {
	text, err := io.ReadAll(io.LimitReader(textfile.NewValidReader(r), maxSize+1))
	if err != nil {
		return nil, err
	} else if len(text) > maxSize {
		return nil, fmt.Errorf("a %s is a few lines of TOML, and this is over 64 KiB", f.Noun)
	}
	if err := toml.Unmarshal(text, &values); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			err = fmt.Errorf("line %d: %w", line, err)
		}
		return nil, fmt.Errorf("%w; write each setting once, on a line of its own and with plain quotes, like %s", err, f.Example)
	}
	// A later version may have other keys, so it is judged first.
	if version, ok := values["version"]; ok && fmt.Sprint(version) != strconv.Itoa(f.Version) {
		return nil, fmt.Errorf("the %s has version %v, and this jetlag reads version %d: upgrade jetlag", f.Noun, version, f.Version)
	}
	return values, nil
}
