package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"
)

// statusLine is a line on standard error that rewrites itself. It needs no escape codes,
// and is silent unless that is a terminal.
type statusLine struct {
	enabled bool
	length  int
}

func newStatusLine() *statusLine { return &statusLine{enabled: term.IsTerminal(int(os.Stderr.Fd()))} }

func (s *statusLine) show(text string) {
	if !s.enabled {
		return
	}
	// A line that wraps cannot be rewritten.
	if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 1 {
		text = text[:min(len(text), width-1)]
	}
	fmt.Fprint(os.Stderr, "\r"+text+strings.Repeat(" ", max(s.length-len(text), 0)))
	s.length = len(text)
}

func (s *statusLine) clear() {
	if s.length > 0 {
		s.length += len("^C") // the terminal's echo
		s.show("")
		fmt.Fprint(os.Stderr, "\r")
	}
}
