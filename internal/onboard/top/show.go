package top

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"jetlag/internal/report/live"
	"jetlag/internal/sys/mono"
	"jetlag/internal/sys/termtext"
)

const (
	askEvery = time.Second
	// printEvery is for a terminal that can only scroll.
	printEvery = 5 * time.Second
	// staleAfter is the age at which an answer is taken off the screen.
	staleAfter = 4 * time.Second
	// repaintEvery mends a console that the kernel has written on.
	repaintEvery = 30 * time.Second
	plainWidth   = 79
)

// Show goes on until the user quits or the context ends. If the output is no terminal, it prints one snapshot.
func Show(ctx context.Context, source Source, printer termtext.Printer) error {
	terminal, isFile := printer.Out.(*os.File)
	isLive := isFile && term.IsTerminal(int(terminal.Fd())) && !printer.JSON
	rows := 0
	if isLive {
		_, rows = live.Size(terminal)
	}
	// A link that never answers is an error, and leaves the terminal alone.
	first, err := source(ctx, 0, rows)
	if err != nil {
		return err
	}
	if !isLive {
		return printer.Result(first, first.Text)
	}
	v := &view{source: source, terminal: terminal, latest: first, askedAt: mono.Now()}
	v.screen = live.NewScreen(terminal, os.Stdin)
	return v.run(ctx)
}

// Text writes the whole snapshot in ASCII, with no escape codes.
func (s *Snapshot) Text(w io.Writer) error {
	c := canvas{width: plainWidth}
	_, err := fmt.Fprintln(w, strings.Join(c.drawAll(c.picture(s, endless)), "\n"))
	return err
}

// A view keeps a terminal up to date. It never waits for the source, so that old figures cannot stay on the screen.
type view struct {
	source   Source
	terminal *os.File
	screen   *live.Screen // nil if the terminal can only scroll

	latest  *Snapshot
	askedAt time.Duration // for the latest
	failure error         // since the latest
	skip    int
	drawnAt time.Duration // when the whole was last drawn
}

type answer struct {
	snapshot *Snapshot
	err      error
	askedAt  time.Duration
}

func (v *view) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	signals := make(chan os.Signal, 1)
	keys := make(chan string)
	if v.screen != nil {
		defer v.screen.Leave()
		live.BeforeSuspend(v.screen.Leave)
		signal.Notify(signals, syscall.SIGWINCH, syscall.SIGCONT)
		if term.IsTerminal(int(os.Stdin.Fd())) {
			go readKeys(os.Stdin, keys)
		}
	}
	ticker := time.NewTicker(askEvery)
	defer ticker.Stop()
	var pending <-chan answer // nil unless a question is under way
	for {
		if err := v.draw(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case a := <-pending:
			pending = nil
			v.take(a)
			continue
		case key := <-keys:
			if quit := v.press(key); quit {
				return nil
			}
		case <-signals:
			v.screen.Forget()
		case <-ticker.C:
		}
		if pending == nil {
			pending = v.ask(ctx)
		}
	}
}

func (v *view) ask(ctx context.Context) <-chan answer {
	answered := make(chan answer, 1)
	_, height := live.Size(v.terminal)
	skip := v.skip
	go func() {
		a := answer{askedAt: mono.Now()}
		a.snapshot, a.err = v.source(ctx, skip, height)
		answered <- a
	}()
	return answered
}

func (v *view) take(a answer) {
	v.failure = a.err
	if a.err == nil {
		v.latest = a.snapshot
		v.askedAt = a.askedAt
	}
}

func readKeys(keyboard io.Reader, keys chan<- string) {
	buffer := make([]byte, 16)
	for {
		n, err := keyboard.Read(buffer)
		if err != nil {
			return
		}
		keys <- string(buffer[:n])
	}
}

func (v *view) press(key string) (quit bool) {
	_, height := live.Size(v.terminal)
	page := max(height/2, 1)
	switch key {
	case "j", "\x1b[B", "\x1bOB":
		v.skip++
	case "k", "\x1b[A", "\x1bOA":
		v.skip--
	case " ", "\x1b[6~":
		v.skip += page
	case "b", "\x1b[5~":
		v.skip -= page
	case "g", "\x1b[H", "\x1bOH", "\x1b[1~":
		v.skip = 0
	case "\f":
		v.screen.Forget()
	}
	last := 0
	if f := v.latest.Frames; f != nil {
		last = max(f.count()-1, 0)
	}
	v.skip = min(max(v.skip, 0), last)
	return strings.ContainsAny(key, "qQ")
}

func (v *view) draw() error {
	width, height := live.Size(v.terminal)
	c := canvas{width: width - 1} // Some terminals scroll once their last cell is written.
	if v.screen != nil {
		c.Style = v.screen.Style
	}
	room := max(height-1, 1) // The last row is for the keys, or for the prompt.
	lines := c.picture(v.latest, room)
	if age := mono.Now() - v.askedAt; age > staleAfter {
		lines = c.unanswered(v.latest.Board, age.Seconds(), v.failure)
	}
	if v.screen == nil {
		if !v.isDue(printEvery) {
			return nil
		}
		_, err := fmt.Fprint(v.terminal, strings.Join(c.drawAll(lines), "\n"), "\n\n")
		return err
	}
	if v.isDue(repaintEvery) {
		v.screen.Forget()
	}
	whole := make([]line, height)
	whole[height-1] = c.rule(inked(faint, "q quit, arrows scroll"),
		inked(faint, c.sign("» chain, ▃", "> chain, =")+" slowest in 5 s, ! missed, ? missing"))
	copy(whole[:room], lines)
	return v.screen.Draw(c.drawAll(whole))
}

// isDue reports whether the whole is to be drawn now.
func (v *view) isDue(every time.Duration) bool {
	if v.drawnAt != 0 && mono.Now()-v.drawnAt < every {
		return false
	}
	v.drawnAt = mono.Now()
	return true
}
