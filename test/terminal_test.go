package test

import (
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"jetlag/internal/measure/watch/preload/preloadtest"
)

func TestProgressShowsOnATerminal(t *testing.T) {
	t.Parallel()
	p := newUser(t).command(binary, strings.Fields("run --backend cpu --rate 10 --frames 1200")...)
	terminal, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	p.Stderr = tty
	p.start()
	tty.Close()
	screen, _ := io.ReadAll(terminal) // a pty ends with an error
	p.exits(0)
	lines := strings.Split(string(screen), "\r")
	if !strings.Contains(string(screen), "\r1,200 frames (100%)") || strings.Count(string(screen), "\n") != 1 ||
		!strings.HasPrefix(lines[len(lines)-2], "run file:") {
		t.Errorf("got %q", screen)
	}
}

func TestAPausedTerminalHoldsNothingUp(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.env = append(u.env, "TERM=xterm")
	p := u.command(binary, strings.Fields("run --backend cpu --rate 10 --frames 1200 --out r")...)
	terminal, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	defer tty.Close()
	p.Stderr = tty
	_ = pty.Setsize(tty, &pty.Winsize{Rows: 24, Cols: 80})
	_ = unix.IoctlSetInt(int(tty.Fd()), unix.TCXONC, unix.TCOOFF) // as Ctrl-S does
	p.start()
	u.awaitFrames()
	eventually(t, "the run to end", func() bool { return u.report("r").Complete })
	_ = unix.IoctlSetInt(int(tty.Fd()), unix.TCXONC, unix.TCOON)
	p.exits(0, "1,200 frames")
}

func TestTheLiveViewFollowsTheTerminalAndLeavesItClean(t *testing.T) {
	t.Parallel()
	s := newScreen(newUser(t))
	s.keys("seq 101 130; $J "+endlessRun, "Enter")
	s.await(`130\n+\d+ frames.*, \d+ missed the 1 us budget\nend_to_end +p50 +p99 +max +missed\n` +
		`last \d+( +[\d.]+ [um]s){3} +\d+\nmax a second [▁-█]+ .*\nmissed +!`)
	s.tmux("resize-window", "-x", "36", "-y", "8")
	s.await(`130\n+\d+ frames.*\.\.\.\nend_to_end +p50 +p99\nlast .*\nmax a second [▁-█]+\n$`)
	s.tmux("resize-window", "-x", "100", "-y", "30")
	s.await(`max +missed\n`)
	s.keys("C-z")
	s.await(`Stopped`)
	s.awaitClean()
	s.keys("fg", "Enter")
	s.await(`max a second`)
	s.keys("C-c")
	s.await(`run file: `)
	s.awaitClean()

	s.keys("LC_ALL=C NO_COLOR=1 $J "+endlessRun+" --out r", "Enter")
	s.await(`max a second [_.=+*#@-]`)
	if _, view, _ := strings.Cut(s.tmux("capture-pane", "-p", "-e"), "--out r"); strings.Contains(view, "\x1b") {
		t.Errorf("got %q", view)
	}
	s.killJob(-1)
	s.awaitClean()
}

func TestAWatchedProgramLosesNoOutputToTheView(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	// Each line is unfinished for a while, so that the view is drawn in the middle of some.
	d.write("robot", `i=0; while [ ! -e stop ]; do `+
		`i=$((i+1)); printf "line $i" >&2; sleep 0.02; echo " ends" >&2; done; echo "wrote $i" >&2`)
	s := newScreen(d.user)
	defer d.write("stop", "")
	s.keys("$J watch -- sh robot >log", "Enter")
	s.await(`line 120 ends\n(.*\n)*waiting for the program's first frames\n$`)
	s.killJob(1)
	s.await("Killed")
	s.awaitClean()
	d.write("stop", "")
	s.await(`wrote \d+\n`)
	// The shell's own words come in the middle of one.
	text := regexp.MustCompile(`Killed.*\n|\$ `).ReplaceAllString(s.text(), "")
	var want strings.Builder
	for i := range must(strconv.Atoi(regexp.MustCompile(`wrote (\d+)`).FindStringSubmatch(text)[1])) {
		fmt.Fprintf(&want, "line %d ends\n", i+1)
	}
	if !strings.Contains(text, want.String()) || strings.Contains(text, "waiting") {
		t.Errorf("got %s", text)
	}
}

func TestTheLiveViewOfAWatchedProgram(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	script := "thread { name lidar;" + repeat(30, frame) + "}; join;" + repeat(50, frame) + "pause"
	s := newScreen(d.user)
	program := strings.Join(d.kit.Args(preloadtest.ProcAddress2, script), "' '")
	s.keys("$J watch --live --frame sync --budget 10s -- '"+program+"'", "Enter")
	s.await(`paused\n+2 pipelines, no miss\n +rate .*budget +missed +missing\n(.*\n)*.*lidar .* 10 s +0 +\d+\n`)
	s.keys("C-z")
	s.await(`Stopped`)
	s.awaitClean()
	s.keys("fg", "Enter")
	s.await(`max a second`)
	s.keys("Enter")
	s.await(`run file: `)
	s.awaitClean()
}

func TestWhereTheLiveViewShows(t *testing.T) {
	t.Parallel()
	const (
		nothing = "nothing"
		line    = "a line"
		view    = "the view"

		run   = "$J run --backend cpu --rate 10 --frames 5"
		watch = "$J watch"
	)
	for command, want := range map[string]string{
		run:                               view,
		run + " --live=false":             nothing,
		run + " --live 2>&1 | cat":        nothing,
		"TERM=dumb " + run:                line,
		"TERM=vt220 " + run:               line,
		watch + " true":                   nothing,
		watch + " true | cat":             nothing,
		watch + " true >log":              view,
		watch + " true >/dev/null":        view,
		watch + " --live true":            view,
		watch + " --live=false true >log": nothing,
		"trap '' TSTP; " + watch + ` grep 'SigIgn.*[89a-f]....$' /proc/self/status >log`: view,
		"TERM=vt220 " + watch + " true >log":                                             nothing,
		"TERM=vt220 " + watch + " --live true":                                           line,
		"set -m; " + run + " & wait; echo ended":                                         nothing,
	} {
		d := newDeveloper(t)
		d.env = append(d.env, "TERM=xterm", "J="+binary)
		p := d.command("bash", "-c", command)
		p.Stdout = nil
		p.Stderr = nil
		p.SysProcAttr = nil
		terminal := must(pty.StartWithSize(p.Cmd, &pty.Winsize{Rows: 24, Cols: 80}))
		written, _ := io.ReadAll(terminal) // a pty ends with an error
		terminal.Close()
		p.exits(0)
		got := nothing
		if strings.Contains(string(written), "\x1b") {
			got = view
		} else if regexp.MustCompile(`\rwarming up|jetlag: waiting for`).Match(written) {
			got = line
		}
		if got != want {
			t.Errorf("%s shows %s, want %s: %q", command, got, want, written)
		}
	}
}

func TestReceiveShowsTheRunAsItComes(t *testing.T) {
	t.Parallel()
	s := newScreen(newUser(t))
	s.keys("$J receive agent --out in", "Enter")
	run := s.start(endlessRun + " --to agent")
	s.await(`\.jetlag\n[\d,]+ frames \(\d+%\), [\d,]+ missed the 1 us budget\n.*p99.*\nwhole run`)
	run.signalGroup(syscall.SIGINT)
	run.exits(0)
	s.await(`received in/`)
	s.keys("C-c")
	s.awaitClean()
}
