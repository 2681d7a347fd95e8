package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"jetlag/internal/report/live"
	"jetlag/internal/sys/termtext"
)

// statusLine is a line on standard error that rewrites itself. It needs no escape codes, and is
// silent unless that is a terminal. A goroutine of its own writes it, so that a paused terminal
// or a stalled connection does not hold the recording up.
type statusLine struct {
	enabled bool
	writes  chan func()
	done    chan struct{}
	length  int // of what is on the screen

	// These are for a live view, in place of the line.
	dock    *live.Dock
	picture live.Picture
	resized chan os.Signal
}

func newStatusLine() *statusLine {
	s := &statusLine{
		enabled: term.IsTerminal(int(os.Stderr.Fd())),
		writes:  make(chan func(), 16), done: make(chan struct{}), resized: make(chan os.Signal, 1),
	}
	go func() {
		for {
			select {
			case write := <-s.writes:
				write()
			case <-s.resized:
				s.draw(s.picture)
			case <-s.done:
				return
			}
		}
	}()
	return s
}

// offer passes a write on, unless the terminal is behind.
func (s *statusLine) offer(write func()) {
	if len(s.writes) < cap(s.writes)/2 {
		s.writes <- write
	}
}

// show replaces the line, unless the terminal is behind.
func (s *statusLine) show(text string) {
	if s.enabled {
		s.offer(func() { s.write(strings.ReplaceAll(termtext.Printable(text), "\n", " ")) })
	}
}

func (s *statusLine) warn(messages ...string) {
	s.writes <- func() {
		s.clear()
		warn(messages...)
	}
}

// say leaves a line on standard error, also where that is no terminal.
func (s *statusLine) say(text string) {
	s.writes <- func() {
		s.clear()
		fmt.Fprintln(os.Stderr, text)
	}
}

// result leaves a line on standard output.
func (s *statusLine) result(text string) {
	s.writes <- func() {
		s.clear()
		s.draw(nil)
		fmt.Fprintln(os.Stdout, termtext.Printable(text))
	}
}

// mention is like say, for progress: it does not wait for a terminal that is behind.
func (s *statusLine) mention(text string) {
	if len(s.writes) < cap(s.writes)/2 {
		s.say("jetlag: " + termtext.Printable(text))
	}
}

func (s *statusLine) close() {
	s.writes <- func() {
		s.clear()
		s.draw(nil)
		close(s.done)
	}
	<-s.done
}

// draw replaces the live view, and with nil takes it away.
func (s *statusLine) draw(picture live.Picture) {
	if s.picture != nil || picture != nil {
		s.picture = picture
		s.dock.Show(picture)
	}
}

func (s *statusLine) write(text string) {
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
		s.write("")
		fmt.Fprint(os.Stderr, "\r")
	}
}
