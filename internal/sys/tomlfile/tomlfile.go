// Package tomlfile reads a small file of settings, however an editor saved it.
package tomlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"jetlag/internal/sys/textfile"
)

const (
	maxSize    = 64 << 10
	versionKey = "version"
)

// Format describes a kind of file, for the messages.
type Format struct {
	Noun    string
	Example string // of a line
	Version int    // a file may leave it out
}

// Read parses at most 64 KiB, in UTF-8 or in UTF-16 with a byte order mark.
func (f Format) Read(r io.Reader) (map[string]any, error) {
	text, err := f.text(r)
	if err != nil {
		return nil, err
	}
	return f.parse(text)
}

func (f Format) text(r io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(textfile.NewValidReader(r), maxSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxSize {
		return nil, fmt.Errorf("a %s is a few lines of TOML, and this is over 64 KiB", f.Noun)
	}
	return text, nil
}

// Decode is like [Format.Read], but fills a struct by its fields' tags. It needs no field for the version.
// A key that has no field, or whose value does not fit its field, gives a [*KeyError].
func (f Format) Decode(r io.Reader, into any) error {
	values, err := f.Read(r)
	if err != nil {
		return err
	}
	delete(values, versionKey)
	if key := keyInWrongCase(values, reflect.TypeOf(into).Elem()); key != nil {
		return &KeyError{Key: key, Unknown: true}
	}
	// Writing the values out again gives each table a heading. Of a key in an inline table, go-toml's errors would not
	// name the table.
	text, err := toml.Marshal(values)
	if err != nil {
		return err
	}
	err = toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(into)
	if strict, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		return &KeyError{Key: strict.Errors[0].Key(), Unknown: true}
	}
	if mismatch, ok := errors.AsType[*toml.DecodeError](err); ok && len(mismatch.Key()) > 0 {
		return &KeyError{Key: mismatch.Key()}
	}
	return err
}

// keyInWrongCase finds a key that matches a field only if case is ignored. go-toml would take it, and of two such keys
// drop one silently.
func keyInWrongCase(table map[string]any, layout reflect.Type) []string {
	for _, field := range reflect.VisibleFields(layout) {
		name := field.Tag.Get("toml")
		for key := range table {
			if key != name && strings.EqualFold(key, name) {
				return []string{key}
			}
		}
		if inner, ok := table[name].(map[string]any); ok && field.Type.Kind() == reflect.Struct {
			if key := keyInWrongCase(inner, field.Type); key != nil {
				return append([]string{name}, key...)
			}
		}
	}
	return nil
}

// KeyError names a key that does not fit a struct. It leaves out the value, which may be a secret.
type KeyError struct {
	Key     []string // the names of its tables, and then its own
	Unknown bool     // if false, it has a field, of another type than its value
}

func (e *KeyError) Error() string {
	if e.Unknown {
		return fmt.Sprintf("unknown setting %.40q", strings.Join(e.Key, "."))
	}
	return fmt.Sprintf("the setting %.40q has the wrong type", strings.Join(e.Key, "."))
}

// parse checks the syntax and the version. A later version may have other keys, so this comes before any check of them.
func (f Format) parse(text []byte) (values map[string]any, _ error) {
	if err := toml.Unmarshal(text, &values); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			err = fmt.Errorf("line %d: %w", line, err)
		}
		return nil, fmt.Errorf("%w; write each setting once, on a line of its own and with plain quotes, like %s",
			err, f.Example)
	}
	if version, ok := values[versionKey]; ok {
		if err := f.checkVersion(fmt.Sprint(version)); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// checkVersion advises an upgrade only where one could help.
func (f Format) checkVersion(written string) error {
	version, err := strconv.Atoi(written)
	if err != nil || version < f.Version {
		return fmt.Errorf("the %s cannot have the version %.40q: write version = %d", f.Noun, written, f.Version)
	}
	if version > f.Version {
		return fmt.Errorf("the %s has version %d, and this jetlag reads version %d: upgrade jetlag",
			f.Noun, version, f.Version)
	}
	return nil
}
