package tegra

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"jetlag/internal/sys/textfile"
)

// Board is a Jetson, or any other Linux machine. It caches nothing, and is safe for concurrent use.
type Board struct {
	files Files
	read  reader
}

// Open returns the board that has these files. It reads none of them yet.
func Open(files Files) *Board { return &Board{files: files, read: files.Read} }

// list returns nothing for a folder that is absent or hidden.
func (b *Board) list(dir string) []string {
	names, _ := b.files.List(dir)
	return names
}

// has looks in the folder, since reading a file may disturb the board or hang.
func (b *Board) has(file string) bool {
	return slices.Contains(b.list(path.Dir(file)), path.Base(file))
}

// first returns the first of the files that exists, or "".
func (b *Board) first(files ...string) string {
	if i := slices.IndexFunc(files, b.has); i >= 0 {
		return files[i]
	}
	return ""
}

// entry is a file or folder with a number in its name, such as cpu3.
type entry struct {
	number int
	path   string
}

// numbered returns what in dir is named prefix, number, suffix, in the order of the numbers.
func (b *Board) numbered(dir, prefix, suffix string) []entry {
	var entries []entry
	for _, name := range b.list(dir) {
		digits := strings.TrimSuffix(strings.TrimPrefix(name, prefix), suffix)
		if number, err := strconv.Atoi(digits); err == nil && name == prefix+digits+suffix {
			entries = append(entries, entry{number, dir + "/" + name})
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return a.number - b.number })
	return entries
}

// reader gets a file's raw content, from the board or from what a [Sampler] has collected.
type reader func(path string) (string, error)

func (read reader) text(path string) (string, error) {
	raw, err := read(path)
	return trim(raw), err
}

// optional returns "" for a file that cannot be read.
func (read reader) optional(path string) string {
	text, err := read.text(path)
	if err != nil {
		return ""
	}
	return text
}

func (read reader) number(path string) (int64, error) {
	text, err := read.text(path)
	if err != nil {
		return 0, err
	}
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s holds %.40q, which is not a whole number", path, text)
	}
	return number, nil
}

func (read reader) hertz(path string, unit Hertz) (Hertz, error) {
	count, err := read.number(path)
	if err != nil {
		return 0, err
	}
	rate, ok := unit.times(count)
	if !ok {
		return 0, fmt.Errorf("%s holds %d, which is not a frequency", path, count)
	}
	return rate, nil
}

// trim returns the text of a file without the white space around it, or the NUL that ends a device tree's string.
func trim(raw string) string { return strings.Trim(textfile.String(raw), " \t\r\n\x00") }
