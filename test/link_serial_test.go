package test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"jetlag/internal/testkit/fakeline"
)

// awaitShare waits until the folder in has that share of the bytes of r.
func (u *user) awaitShare(share float64) {
	u.t.Helper()
	eventually(u.t, "more of the run", func() bool {
		for _, path := range must(filepath.Glob(u.path("in/*.jetlag"))) {
			if info, err := os.Stat(path); err == nil {
				return float64(info.Size()) >= share*float64(must(os.Stat(u.path("r"))).Size())
			}
		}
		return false
	})
}

func TestARunSurvivesNoiseAnUnplugAndTheDeathOfEachEnd(t *testing.T) {
	t.Parallel()
	const baud = 460800
	u := withH100(t)
	line := fakeline.New(t, noisy(baud))
	u.sendThroughEveryFault(line, baud, 300*time.Millisecond)
}

func (u *user) sendThroughEveryFault(line *fakeline.Line, baud int, unplugged time.Duration) {
	send := "send r --to " + serialURL(line.A, baud)
	receive := "receive --out in " + serialURL(line.B, baud)
	sender := u.start(send)
	receiver := u.start(receive)
	u.awaitShare(0.15)
	line.Unplug()
	time.Sleep(unplugged)
	line.Plug()
	u.awaitShare(0.35)
	receiver.kill()
	receiver = u.start(receive)
	u.awaitShare(0.55)
	sender.kill()
	u.start(send).exits(0, "sent r")
	receiver.stop()
	u.receivedOnly("r")
}

func TestRunAndWatchSendOverASerialLine(t *testing.T) {
	t.Parallel()
	for name, command := range map[string][]string{"run": {shortRun}, "watch": {"watch ", "--", "true"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newDeveloper(t).user
			line := fakeline.New(t, noisy(115200))
			receiver := u.start("receive --runs 1 --out in serial:" + line.B)
			eventually(t, "the receiver to greet", func() bool {
				_, sent := line.Carried()
				return sent > 0
			})
			u.start(command[0]+"--out r --board rover/7 --to serial:"+line.A, command[1:]...).
				exits(0, "a receiver answers")
			receiver.exits(0, "a board answers", "received in/rover-7-")
			u.receivedOnly("r")
		})
	}
}

// stopOutput makes every write to a port block, as flow control or a hung adapter does.
func stopOutput(t *testing.T, port string) {
	file := must(os.OpenFile(port, os.O_RDWR|syscall.O_NOCTTY, 0))
	defer file.Close()
	if err := unix.IoctlSetInt(int(file.Fd()), unix.TCXONC, unix.TCOOFF); err != nil {
		t.Fatal(err)
	}
}

func TestABlockedOrAbsentLineHoldsUpNeitherTheRunNorItsEnd(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*user) (port, says string, meanwhile func()){
		"absent": func(u *user) (string, string, func()) { return u.path("ttyUSB9"), "there is no port", func() {} },
		"blocked from the start": func(u *user) (string, string, func()) {
			_, port := fakeline.Port(u.t)
			stopOutput(u.t, port)
			return port, "nothing answers", func() {}
		},
		"blocked in the middle": func(u *user) (string, string, func()) {
			line := fakeline.New(u.t, fakeline.Faults{})
			receiver := u.start("receive --out in serial:" + line.B)
			u.t.Cleanup(receiver.kill)
			return line.A, "a receiver answers", func() {
				u.awaitShare(1e-9)
				stopOutput(u.t, line.A)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			port, says, meanwhile := prepare(u)
			run := u.start(endlessRun + " --out r --json --to serial:" + port)
			before := u.awaitFrames()
			meanwhile()
			eventually(t, "the run to go on", func() bool { return u.awaitFrames() > before })
			run.signalGroup(syscall.SIGINT)
			if s := run.exits(0, says, "are not delivered", "jetlag send r --to").summary(); !s.Complete || s.Lost > 0 {
				t.Errorf("%+v", s)
			}
		})
	}
}

// The serial library opens its port without close-on-exec, so jetlag must see to that itself.
func TestAWatchedProgramDoesNotInheritThePort(t *testing.T) {
	t.Parallel()
	u := newDeveloper(t).user
	line := fakeline.New(t, fakeline.Faults{})
	defer u.start("receive --out in serial:" + line.B).kill()
	p := u.start("watch --out r --to serial:"+line.A+" -- ls -l /proc/self/fd").exits(0, "/proc/")
	if strings.Contains(p.stdout.String(), line.A) {
		t.Error(&p.stdout)
	}
}

func TestAPortThatMustNotBeUsedEndsTheCommand(t *testing.T) {
	t.Parallel()
	u := withH100(t)
	_, port := fakeline.Port(t)
	shell := u.command("sh")
	terminal := must(os.OpenFile(port, os.O_RDWR|syscall.O_NOCTTY, 0))
	defer terminal.Close()
	shell.Stdin = terminal
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	defer shell.start().kill()
	u.start("send r --to serial:"+port).exits(2, "has a login on it", `"sh"`, "jetlag dump")
	u.start("receive --out in serial:"+port).exits(2, "has a login on it")
	u.start("send r --to serial:"+u.path("r")).exits(2, "is not a serial port")
	u.start("send r --to /dev/ttyTHS1").exits(2, "give serial:/dev/ttyTHS1")
	u.start("send r --to serial:/dev/ttyTHS1?baud=fast").exits(2, "in plain digits")
}
