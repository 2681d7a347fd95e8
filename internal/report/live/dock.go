package live

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

const (
	saveCursor    = "\x1b7"
	restoreCursor = "\x1b8"
	scrollAll     = "\x1b[r"
	lineDown      = "\x1bD" // it scrolls at the bottom, and keeps the column
	eraseLine     = "\x1b[2K"
	eraseBelow    = "\x1b[J"
)

// makeRoom lets the whole screen scroll again, and leaves at least so many empty rows beneath the cursor's.
func makeRoom(rows int) string {
	return saveCursor + scrollAll + restoreCursor + strings.Repeat(lineDown, rows) + fmt.Sprintf("\x1b[%dA", rows) +
		saveCursor + lineDown + "\r" + eraseBelow + restoreCursor
}

// Dock holds a picture in a terminal's last rows, which it takes out of the scrolling region. The cursor stays above,
// so whatever others write there is neither erased nor overwritten. It belongs to one goroutine.
type Dock struct {
	terminal      *os.File
	style         Style
	shape         shape // zero while nothing is shown
	cancelCleanUp func()
}

type shape struct{ width, height, rows int }

var (
	// A serial console's size is a guess, and its line is slow.
	plainTerminals = regexp.MustCompile(`^(|dumb|unknown|vt\d+.*)$`)
	utf8Locales    = regexp.MustCompile(`(?i)utf-?8`)
)

// NewDock returns nil unless the terminal takes escape codes and tells its size.
func NewDock(terminal *os.File) *Dock {
	kind := os.Getenv("TERM")
	width, height, err := term.GetSize(int(terminal.Fd()))
	if err != nil || width == 0 || height == 0 || plainTerminals.MatchString(kind) {
		return nil
	}
	return &Dock{terminal: terminal, style: styleOf(kind)}
}

// styleOf returns what a kind of terminal can show, and the user wants.
func styleOf(kind string) Style {
	if plainTerminals.MatchString(kind) {
		return Style{}
	}
	locale := cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG"))
	return Style{
		Colour: os.Getenv("NO_COLOR") == "",
		// The fonts of Linux's own console lack most of the bars.
		Unicode: utf8Locales.MatchString(locale) && kind != "linux",
	}
}

// Show draws a picture in at most half of the terminal. It is one write, so that nobody else's comes in between.
// An empty picture gives the rows back.
func (d *Dock) Show(p Picture) {
	const leastHeight = 4 // a scrolling region has two rows
	width, height, err := term.GetSize(int(d.terminal.Fd()))
	if err != nil || width < 2 || height < leastHeight || len(p) == 0 || inBackground(d.terminal) {
		d.hide()
		return
	}
	lines := p.Lines(width-1, height/2, d.style) // some terminals scroll once their last cell is written
	if d.shape.rows == 0 {
		d.cancelCleanUp = cleanUpAtDeath(d.terminal, makeRoom(1))
	}
	var out strings.Builder
	if now := (shape{width, height, len(lines)}); now != d.shape {
		d.shape = now
		out.WriteString(makeRoom(now.rows))
	}
	above := height - len(lines)
	fmt.Fprintf(&out, "%s\x1b[m\x1b[1;%dr", saveCursor, above)
	for i, line := range lines {
		fmt.Fprintf(&out, "\x1b[%dH%s%s", above+1+i, eraseLine, line)
	}
	_, _ = d.terminal.WriteString(out.String() + restoreCursor)
}

func (d *Dock) hide() {
	if d.shape.rows > 0 {
		_, _ = d.terminal.WriteString(makeRoom(1))
		d.cancelCleanUp()
		d.shape = shape{}
	}
}

// inBackground reports whether a shell has given the terminal to another job.
func inBackground(terminal *os.File) bool {
	group, err := unix.IoctlGetUint32(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && int(group) != unix.Getpgrp()
}
