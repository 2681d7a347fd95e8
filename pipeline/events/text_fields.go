package events

import (
	"bytes"
	"slices"
)

// blanks is the separator that stands for any run of spaces and tabs.
const blanks = ' '

// separators has the comma late, as it may be a decimal mark beside any of those before it.
var separators = []byte{'\t', ';', '|', ',', blanks}

// splitFields appends the fields of line to fields, without their quotes and padding. It stands in
// for encoding/csv, which allocates for each row and cannot split on runs of blanks.
func splitFields(fields [][]byte, line []byte, separator byte) [][]byte {
	if separator == blanks {
		line = bytes.TrimSpace(line)
	}
	start := 0
	quoted := false
	for i, b := range line {
		switch {
		case isDigit(b):
		case b == '"':
			quoted = !quoted
		case quoted:
		case b == separator && separator != blanks:
			fields = append(fields, unquote(line[start:i]))
			start = i + 1
		case separator == blanks && isBlank(b):
			if i > start {
				fields = append(fields, unquote(line[start:i]))
			}
			start = i + 1
		case b == '#' && len(fields) >= roles-1 && line[i-1] == ' ': // a comment after the row
			return appendLast(fields, line[start:i], separator)
		}
	}
	return appendLast(fields, line[start:], separator)
}

func appendLast(fields [][]byte, field []byte, separator byte) [][]byte {
	if separator == blanks && len(field) == 0 {
		return fields
	}
	return append(fields, unquote(field))
}

func isBlank(b byte) bool { return b == ' ' || b == '\t' }

func isDigit(b byte) bool { return b >= '0' && b <= '9' }

func unquote(field []byte) []byte {
	if len(field) > 0 && isDigit(field[0]) && isDigit(field[len(field)-1]) {
		return field
	}
	field = bytes.TrimSpace(field)
	last := len(field) - 1
	if last > 0 && field[0] == field[last] && (field[0] == '"' || field[0] == '\'') {
		return bytes.TrimSpace(field[1:last])
	}
	return field
}

// withoutPadding drops the empty fields that spreadsheets add to fill a row.
func withoutPadding(fields [][]byte) [][]byte {
	for len(fields) > 0 && len(fields[len(fields)-1]) == 0 {
		fields = fields[:len(fields)-1]
	}
	return fields
}

// isFiller reports whether line is blank, an empty row, a ruling or a comment.
func isFiller(line []byte) bool {
	if len(line) > 0 && isDigit(line[0]) {
		return false
	}
	return isComment(line) || len(bytes.Trim(line, " \t\u00a0,;|\"-=_*`\x1a")) == 0
}

// errorCells start like comments, but are rows that a spreadsheet has spoiled.
var errorCells = []string{"#N/A", "#VALUE!", "#REF!", "#DIV/0!", "#NUM!", "#NAME?", "#NULL!"}

func isComment(line []byte) bool {
	line = bytes.TrimLeft(line, " \t\"")
	startsWith := func(prefix string) bool { return len(line) >= len(prefix) && string(line[:len(prefix)]) == prefix }
	return (startsWith("#") || startsWith("%") || startsWith("//")) && !slices.ContainsFunc(errorCells, startsWith)
}

// countValues counts the fields that could be part of an event.
func countValues(fields [][]byte) int {
	n := 0
	for _, field := range fields {
		_, isNumber := parseNumber(field)
		_, isPolarity := parsePolarity(field)
		if isNumber || isPolarity {
			n++
		}
	}
	return n
}

// rowSeparator finds a separator that splits line into enough values for an event.
func rowSeparator(line []byte) (byte, bool) {
	for _, separator := range separators {
		if countValues(splitFields(nil, line, separator)) >= roles {
			return separator, true
		}
	}
	return 0, false
}
