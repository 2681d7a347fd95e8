package console

import (
	"regexp"
	"strings"

	"jetlag/internal/sys/termtext"
)

// Command is the arguments with which jetlag dump prints the same lines again. It is the dump's title, and is
// printed with checksums at both ends, so that a log which lacks much else can still name it.
type Command []string

// mostTitles is what a title line's count has room for.
const mostTitles = 255

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_./:,=+@-]+$`)

// String returns the command as it is typed into a shell.
func (c Command) String() string {
	text := "jetlag dump"
	for _, word := range c {
		text += " " + ShellWord(word)
	}
	return text
}

// ShellWord quotes a word where a shell needs that.
func ShellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return termtext.SingleQuoted(word)
}

// note returns the command as comments. No quoting is safe in a line that may be cut, so it leaves an odd path out.
func (c Command) note() []string {
	const indent = "#  "
	lines := []string{indent + " jetlag dump"}
	flag := "" // It waits for its value, so that no row ends between the two.
	for _, word := range c {
		if flag == "" && strings.HasPrefix(word, "--") {
			flag = word + " "
			continue
		}
		if !plainWord.MatchString(word) || len(indent)+1+len(flag)+len(word) > lineWidth {
			word = "AS-BEFORE"
		}
		word = flag + word
		flag = ""
		if len(lines[len(lines)-1])+1+len(word) > lineWidth {
			lines = append(lines, indent)
		}
		lines[len(lines)-1] += " " + word
	}
	return lines
}

func (c Command) titles(id string) (lines []string) {
	text := strings.Join(c, "\x00")
	parts := min(max(divideUp(len(text), lineData), 1), mostTitles)
	for part := range parts {
		l := line{id: id, count: parts<<8 | part}
		copy(l.data[:], text[part*lineData:])
		lines = append(lines, l.String())
	}
	return lines
}

// A title gathers a command's parts.
type title struct {
	parts int
	found map[int][lineData]byte // by part
}

// add lets the latest command win, since two may print the same dump.
func (t *title) add(l line) {
	parts := l.count >> 8
	part := l.count & 0xff
	old, seen := t.found[part]
	if t.found == nil || parts != t.parts || seen && old != l.data {
		t.parts = parts
		t.found = map[int][lineData]byte{}
	}
	t.found[part] = l.data
}

// command returns nil unless every part was found.
func (t *title) command() Command {
	var text []byte
	for part := range t.parts {
		data, ok := t.found[part]
		if !ok {
			return nil
		}
		text = append(text, data[:]...)
	}
	if words := strings.FieldsFunc(string(text), func(r rune) bool { return r == 0 }); len(words) > 0 {
		return words
	}
	return nil
}
