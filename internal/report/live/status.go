package live

import (
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"jetlag/internal/sys/termtext"
)

// Status is what a command shows while it works: a line on standard error that rewrites itself, or a live view in its
// place. The line needs no escape codes, and is silent unless standard error is a terminal.
//
// A goroutine of its own does all the writing, so that a paused terminal or a stalled connection does not hold the
// recording up. Until it is closed, messages must go through it too.
type Status struct {
	printer  termtext.Printer
	terminal *os.File // nil unless the printer's messages go to one
	writes   chan func()
	done     chan struct{}
	length   int // of the line on the screen

	dock    *Dock // nil unless a live view is wanted, and the terminal can show one
	picture Picture
	resized chan os.Signal
}

// NewStatus starts the goroutine, which [Status.Close] ends.
func NewStatus(printer termtext.Printer) *Status {
	s := &Status{
		printer: printer,
		writes:  make(chan func(), 16),
		done:    make(chan struct{}),
		resized: make(chan os.Signal, 1),
	}
	if file, ok := printer.Err.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		s.terminal = file
	}
	go s.serve()
	return s
}

// Show replaces the line, unless the terminal is behind.
func (s *Status) Show(text string) {
	if s.terminal != nil {
		s.offer(func() { s.rewrite(termtext.Line(text)) })
	}
}

// Warn leaves a warning on standard error for each message.
func (s *Status) Warn(messages ...string) {
	s.writes <- func() {
		s.clear()
		s.printer.Warn(messages...)
	}
}

// Say leaves a line on standard error, also where that is no terminal.
func (s *Status) Say(text string) {
	s.writes <- func() {
		s.clear()
		s.printer.Say(text)
	}
}

// Mention is like [Status.Say], for news that may be lost: it does not wait for a terminal that is behind.
func (s *Status) Mention(text string) {
	if !s.isBehind() {
		s.Say("jetlag: " + text)
	}
}

// Result leaves a line on standard output.
func (s *Status) Result(text string) {
	s.writes <- func() {
		s.clear()
		s.draw(nil)
		fmt.Fprintln(s.printer.Out, termtext.Line(text))
	}
}

// Close waits until all is written, and takes the line or the live view away.
func (s *Status) Close() {
	s.writes <- func() {
		s.clear()
		s.draw(nil)
		close(s.done)
	}
	<-s.done
}

func (s *Status) serve() {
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
}

// isBehind keeps half of the queue free for the writes that must not be lost.
func (s *Status) isBehind() bool { return len(s.writes) >= cap(s.writes)/2 }

// offer passes a write on, unless the terminal is behind.
func (s *Status) offer(write func()) {
	if !s.isBehind() {
		s.writes <- write
	}
}

func (s *Status) offerPicture(picture Picture) {
	s.offer(func() {
		s.clear()
		s.draw(picture)
	})
}

// openDock makes room for a live view, if the terminal can show one. The view is redrawn for a new size, and taken
// away before a shell gets the terminal back.
func (s *Status) openDock() {
	if s.terminal == nil {
		return
	}
	s.dock = NewDock(s.terminal)
	if s.dock == nil {
		return
	}
	signal.Notify(s.resized, syscall.SIGWINCH)
	BeforeSuspend(s.hidePicture)
}

func (s *Status) hidePicture() {
	hidden := make(chan struct{})
	s.offer(func() {
		s.draw(nil)
		close(hidden)
	})
	select {
	case <-hidden:
	case <-s.done:
	case <-time.After(time.Second): // the terminal is paused
	}
}

// draw replaces the live view, and with nil takes it away.
func (s *Status) draw(picture Picture) {
	if s.picture != nil || picture != nil {
		s.picture = picture
		s.dock.Show(picture)
	}
}

func (s *Status) rewrite(text string) {
	// A line that wraps cannot be rewritten.
	if width, _, err := term.GetSize(int(s.terminal.Fd())); err == nil && width > 1 {
		text = text[:min(len(text), width-1)]
	}
	fmt.Fprint(s.terminal, "\r"+text+strings.Repeat(" ", max(s.length-len(text), 0)))
	s.length = len(text)
}

func (s *Status) clear() {
	if s.length > 0 {
		s.length += len("^C") // the terminal may have echoed that
		s.rewrite("")
		fmt.Fprint(s.terminal, "\r")
	}
}
