// Package termtext writes values for a terminal. It is the one place that makes other people's text safe to print.
package termtext

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Line makes any text safe to print within a line: it spells out whatever a terminal would act on, line feeds too.
func Line(text string) string { return strings.ReplaceAll(Printable(text), "\n", `\n`) }

// Printable is like [Line], but keeps line feeds. It is for a whole output, whose lines no stranger's text has made.
func Printable(text string) string { return escape(text, goEscape) }

// Message is like [Line], for a message that may have several. Only the first starts at the margin, so that no other
// can pose as a line of a report.
func Message(text string) string { return strings.ReplaceAll(Printable(text), "\n", "\n  ") }

// JSON writes a value, indented. It is safe to print, and decodes to the same value.
func JSON(w io.Writer, value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	// JSON leaves most of Unicode's control characters as they are.
	out := bufio.NewWriter(w)
	for line := range bytes.Lines(text) {
		_, _ = out.WriteString(escape(string(line), jsonEscape)) // Flush returns the error.
	}
	_ = out.WriteByte('\n')
	return out.Flush()
}

// SingleQuoted returns text in quotes, so that a shell takes it as one word and expands nothing in it.
func SingleQuoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func goEscape(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") }

func jsonEscape(r rune) string {
	var out strings.Builder
	for _, unit := range utf16.AppendRune(nil, r) {
		fmt.Fprintf(&out, `\u%04x`, unit)
	}
	return out.String()
}

func escape(text string, spell func(rune) string) string {
	var out strings.Builder
	for _, r := range text {
		if r == '\n' || unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(spell(r))
		}
	}
	return out.String()
}

// Count groups digits in threes.
func Count(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}
