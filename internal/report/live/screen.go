package live

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// Screen has the whole of a terminal, and gives it back as it was. Any goroutine may call [Screen.Leave].
type Screen struct {
	Style
	terminal, keyboard *os.File
	enter, leave       string

	mu            sync.Mutex
	shown         []string // nil while it does not have the terminal
	width         int
	modes         *unix.Termios // to restore, or nil
	cancelCleanUp func()
}

// NewScreen returns nil for a terminal that cannot move its cursor.
func NewScreen(terminal, keyboard *os.File) *Screen {
	kind := os.Getenv("TERM")
	s := &Screen{Style: styleOf(kind), terminal: terminal, keyboard: keyboard}
	switch {
	case strings.HasPrefix(kind, "vt") && kind != "vt52":
		s.leave = "\x1b[m\x1b[999H\r\n" // It has no second screen, so the last picture stays.
	case plainTerminals.MatchString(kind):
		return nil
	default:
		s.enter = "\x1b[?1049h\x1b[?25l"
		s.leave = "\x1b[m\x1b[?25h\x1b[?1049l"
	}
	return s
}

// Size returns a terminal's columns and rows. A serial console does not tell them, and is taken to have 80 and 24.
func Size(terminal *os.File) (width, height int) {
	width, height, err := term.GetSize(int(terminal.Fd()))
	if err != nil || width == 0 || height == 0 {
		return 80, 24
	}
	return width, height
}

// Draw writes the lines that have changed, since the terminal may be at the end of a slow line.
func (s *Screen) Draw(lines []string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if inBackground(s.terminal) {
		return nil
	}
	var out strings.Builder
	if s.shown == nil {
		s.readSingleKeys()
		s.cancelCleanUp = cleanUpAtDeath(s.terminal, s.leave)
		out.WriteString(s.enter)
	}
	if width, _ := Size(s.terminal); len(lines) != len(s.shown) || width != s.width {
		s.width = width
		s.shown = make([]string, len(lines))
		out.WriteString("\x1b[H" + eraseBelow)
	}
	for i, line := range lines {
		if line != s.shown[i] {
			fmt.Fprintf(&out, "\x1b[%dH%s\x1b[K", i+1, line)
		}
	}
	s.shown = append([]string{}, lines...)
	_, err := s.terminal.WriteString(out.String())
	return err
}

// Forget makes the next picture a whole one, as after a kernel message has been written across the last.
func (s *Screen) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.width = 0
}

// readSingleKeys turns off the echo and the editing of lines. Ctrl-C and Ctrl-Z keep their meaning.
func (s *Screen) readSingleKeys() {
	modes, err := unix.IoctlGetTermios(int(s.keyboard.Fd()), unix.TCGETS)
	if err != nil {
		return
	}
	single := *modes
	single.Lflag &^= unix.ECHO | unix.ICANON
	single.Cc[unix.VMIN] = 1
	single.Cc[unix.VTIME] = 0
	if unix.IoctlSetTermios(int(s.keyboard.Fd()), unix.TCSETS, &single) == nil {
		s.modes = modes
	}
}

// Leave gives the terminal back, until the next picture is drawn.
func (s *Screen) Leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shown == nil {
		return
	}
	s.shown = nil
	if s.modes != nil {
		_ = unix.IoctlSetTermios(int(s.keyboard.Fd()), unix.TCSETS, s.modes) // It fails if the terminal is gone.
		s.modes = nil
	}
	_, _ = s.terminal.WriteString(s.leave)
	s.cancelCleanUp()
}
