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
