package budgetfile

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/tomlfile"
)

// longestText, in bytes, is the most that a run file keeps of a name.
const longestText = 256

// A mistake's line is zero until there is one.
type mistake struct {
	line int
	text string
}

// A table is the top of a file, or one of its entries. Its methods return zero for a key that is absent or wrong.
type table struct {
	values map[string]any
	path   []any
	lines  tomlfile.Lines
	first  *mistake // of the whole file
}

func (t table) line() int { return t.lines.Of(t.path...) }

// refuse notes a mistake in a key.
func (t table) refuse(key, format string, args ...any) {
	line := t.lines.Of(slices.Concat(t.path, []any{key})...)
	if t.first.line == 0 || line < t.first.line {
		*t.first = mistake{line: line, text: fmt.Sprintf(format, args...)}
	}
}

// require notes that an entry lacks a key, unless there is a mistake already, which may be a misspelling of that key.
func (t table) require(isThere bool, text string) {
	if !isThere && t.first.line == 0 {
		*t.first = mistake{line: t.line(), text: text}
	}
}

func (t table) allow(what string, keys ...string) {
	for _, key := range slices.Sorted(maps.Keys(t.values)) {
		if !slices.Contains(keys, key) {
			t.refuse(key, "%s takes no %.40q: choose from %s", what, key, strings.Join(keys, ", "))
		}
	}
}

// entries returns the tables of an array.
func (t table) entries(key string, most int) (entries []table) {
	const notAnArray = "begin each %s with a line [[%[1]s]], with two brackets on each side"
	value, found := t.values[key]
	array, isArray := value.([]any)
	if found && !isArray {
		t.refuse(key, notAnArray, key)
	}
	for i, element := range array {
		values, isTable := element.(map[string]any)
		if !isTable {
			t.refuse(key, notAnArray, key)
			return nil
		}
		entry := table{values: values, path: []any{key, i}, lines: t.lines, first: t.first}
		if i == most {
			entry.refuse("name", "a file has at most %d of [[%s]]: leave some out", most, key)
			break
		}
		entries = append(entries, entry)
	}
	return entries
}

func (t table) text(key, example string) string {
	value, found := t.values[key]
	text, _ := value.(string)
	if found && text == "" {
		t.refuse(key, "%s needs a text in quotes, like %[1]s = %s", key, example)
	}
	if len(text) > longestText {
		t.refuse(key, "%s is over %d bytes long: shorten it", key, longestText)
		return ""
	}
	return text
}

func (t table) flag(key string) bool {
	value, found := t.values[key]
	flag, isFlag := value.(bool)
	if found && !isFlag {
		t.refuse(key, "write %s = true or %[1]s = false, without quotes", key)
	}
	return flag
}

// microseconds reads a time, which may have a space before its unit, as reports print it.
func (t table) microseconds(key string) float64 {
	value, found := t.values[key]
	if !found {
		return 0
	}
	written := fmt.Sprint(value)
	words := strings.Fields(written)
	duration, err := time.ParseDuration(strings.Join(words, ""))
	hasSplitNumber := len(words) > 1 && strings.ContainsAny(strings.Join(words[1:], ""), "0123456789")
	if err != nil || duration <= 0 || hasSplitNumber {
		t.refuse(key, `%s %.40q is no time above zero: give one with its unit, like "33.3ms", "500us" or "1s"`,
			key, written)
		return 0
	}
	return record.Microseconds(duration)
}

// percent reads a number, or a text as --max-miss does.
func (t table) percent(key string) *float64 {
	value, found := t.values[key]
	if !found {
		return nil
	}
	written := fmt.Sprint(value)
	percent, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(written, "%")), 64)
	inRange := percent >= 0 && percent <= 100 // false for NaN
	if err != nil || !inRange {
		t.refuse(key, "%s %.40q is no percentage from 0 to 100: give one like %[1]s = 0.1", key, written)
		return nil
	}
	return &percent
}
