package test

import (
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"jetlag/internal/testkit/fakeline"
)

func TestTopShowsTheSensorsWithoutAnAgent(t *testing.T) {
	t.Parallel()
	o := withPlainBoard(newUser(t), "orin-nano-jp6")
	o.do("top").exits(0, "306/612 MHz", "54.0 C", "frames unknown", "start jetlag agent")
	type snapshot struct {
		Readings map[string]float64
		Frames   *struct{}
		NoFrames string `json:"no_frames"`
	}
	if s := decode[snapshot](o.do("top --json").exits(0)); s.Readings["gpu.clock"] != 306 || s.Frames != nil ||
		s.NoFrames == "" {
		t.Errorf("%+v", s)
	}
}

func TestTopWritesOnlyASCIIToADumbTerminal(t *testing.T) {
	t.Parallel()
	o := withPlainBoard(newUser(t), "tk1")
	o.env = append(o.env, "TERM=dumb", "LC_ALL=C.UTF-8")
	p := o.command(binary, o.args("top")...)
	terminal, tty, err := pty.Open() // Like a serial console, it has no size.
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	p.Stdout = tty
	p.start()
	tty.Close()
	first := make([]byte, 1)
	_, _ = terminal.Read(first)
	_ = p.Process.Signal(syscall.SIGINT)
	rest, _ := io.ReadAll(terminal) // a pty ends with an error
	p.exits(0)
	isOdd := func(r rune) bool { return r > '~' || r < ' ' && r != '\r' && r != '\n' }
	if !strings.Contains(string(rest), "frames unknown") || strings.ContainsFunc(string(rest), isOdd) {
		t.Errorf("got %q", rest)
	}
}

func TestTopAndDoctorFindTheServiceThatMissesAndThenFallsSilent(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	o := withPlainBoard(d.user, "orin-nano-jp6")
	line := fakeline.New(t, fakeline.Faults{Baud: 115200})
	agent := o.agent(fmt.Sprintf("board = 'bot'\nto = '%s'\n", serialURL(line.A, 115200)))
	serve := func(flags, script string) *process {
		p := d.watch("--frame sync "+flags, script)
		t.Cleanup(p.kill)
		return p
	}
	slow := "tick 50000; cuLaunchKernel kernel:blur sleep=3000;" + wait
	bad := serve("--period 50ms --budget 1ms", repeat(100_000, slow))
	s := newScreen(d.user)
	s.keys("echo before; $J "+strings.Join(o.args("top"), " "), "Enter")
	s.await(`(?s)jetlag top  bot .*1 WITH MISSES.*\nMISS +program +[\d.]+ +[\d.]+ ms +1 ms +\d`)

	serve("--out clean --budget 1h", repeat(100_000, "sleep 20000;"+launch+wait))
	s.await(`\nMISS +program[^$]*\n\w+ +program .* 3600 s`)
	o.do("doctor").exits(0, "program missed")
	o.start("remote", serialURL(line.B, 115200), "top").exits(0, "jetlag top bot", "MISS program", "306/612 MHz")

	s.tmux("resize-window", "-x", "140", "-y", "30")
	s.await(`p99 of budget +last \d`)
	_ = bad.Process.Signal(syscall.SIGSTOP)
	s.await(`\nSTALE +program +- +- +1 ms`)
	o.do("doctor").exits(0, "FAIL 72")
	agent.kill()
	s.await(`(?s)306/612 MHz.*frames unknown`)

	s.keys("C-z")
	s.await(`(?s)before\n.*Stopped`)
	s.keys("fg", "Enter")
	s.await(`frames unknown`)
	s.keys("q")
	eventually(t, "the screen to be given back", func() bool { return !strings.Contains(s.text(), "frames unknown") })
	s.keys("stty -a | grep -c -- ' -echo \\|-icanon'", "Enter")
	s.await(`\n0\n`)
}
