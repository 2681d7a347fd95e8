package termtext

import (
	"fmt"
	"strings"
)

// Notation is a way to write the signs that ASCII lacks. Whoever shows a sentence chooses one before it is worded.
type Notation int

// The notations.
const (
	ASCIISigns   Notation = iota // for a terminal, which may be a serial console, and for JSON
	UnicodeSigns                 // for a web page
)

var signs = [...]*strings.Replacer{
	ASCIISigns:   strings.NewReplacer("{us}", "us", "{->}", "->", "{+-}", "+-"),
	UnicodeSigns: strings.NewReplacer("{us}", "µs", "{->}", "→", "{+-}", "±"),
}

// Sprintf is like [fmt.Sprintf], and also fills in the signs {us}, {->} and {+-} of the format.
// The arguments may be other people's text, and stay as they are.
func (n Notation) Sprintf(format string, args ...any) string {
	if false {
		_ = fmt.Sprintf(format, args...) // This makes go vet check the callers' formats.
	}
	return fmt.Sprintf(signs[n].Replace(format), args...)
}

// Span gives microseconds in the unit that suits them.
func (n Notation) Span(us float64) string {
	switch {
	case us >= 1e6:
		return n.Sprintf("%.6g s", us/1e6)
	case us >= 1e3:
		return n.Sprintf("%.6g ms", us/1e3)
	}
	return n.Sprintf("%.6g {us}", us)
}

// Span is [Notation.Span] for a terminal.
func Span(us float64) string { return ASCIISigns.Span(us) }
