package profiles

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"jetlag/internal/sys/selfexec"
)

// A companion is the same program, started again in a session of its own, to act if its parent dies. It reads a pipe
// from the parent: its orders, and then lineDone. If the pipe ends without that line, the parent has died.
//
// A session's companion is the guard, and the guard's is the standby. Each parent replaces a companion that dies.
type companion struct {
	pipe io.WriteCloser
	gone chan struct{}
}

// These are the companions' names in ps. They differ, so that no one killall takes a process with its companion.
const (
	guardName   = "clock-guard"
	standbyName = "clock-standby"
)

const (
	lineReady   = "ready\n"
	lineDone    = "farewell\n"
	firstLockFD = 3 // the first of a command's ExtraFiles

	// readyTimeout ends a companion that is stuck before it is ready.
	readyTimeout = 20 * time.Second
)

// orders are what a companion is told at its start.
type orders struct {
	store
	Locks int // how many of the session's locks it has inherited
}

func argumentOf(name string) string { return "__" + name }

// guardAvailable keeps a program that has not called GuardMain from starting itself without end.
var guardAvailable bool

// GuardMain guards a board's clocks and exits, if this process was started for that. Otherwise it returns.
func GuardMain() {
	guardAvailable = true
	if len(os.Args) != 2 {
		return
	}
	switch os.Args[1] {
	case argumentOf(guardName):
		companionMain(runGuard)
	case argumentOf(standbyName):
		companionMain(runStandby)
	case argumentOf(trialName):
		companionMain(runTrial)
	}
}

// A parentLink is a companion's end of the pipes.
type parentLink struct {
	requests   *bufio.Reader
	terminated chan os.Signal
}

// sayReady lets the parent go on. If that has died, awaitEnd tells.
func (parentLink) sayReady() { _, _ = os.Stdout.WriteString(lineReady) }

// awaitEnd waits until the parent dismisses this process, or dies.
func (p parentLink) awaitEnd() (died bool) {
	line, _ := p.requests.ReadString('\n')
	return line != lineDone
}

// companionMain does not return.
func companionMain(run func(orders, parentLink) error) {
	// A watchdog of systemd sends SIGABRT to every process of its service.
	signal.Ignore(syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGPIPE, syscall.SIGABRT)
	parent := parentLink{requests: bufio.NewReader(os.Stdin), terminated: make(chan os.Signal, 1)}
	signal.Notify(parent.terminated, syscall.SIGTERM)
	// Neither "killall -9 jetlag" nor the out-of-memory killer should take a companion along with its parent.
	selfexec.TakeName()
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("-1000"), 0)

	line, err := parent.requests.ReadBytes('\n')
	if err != nil {
		os.Exit(2)
	}
	var o orders
	if err := json.Unmarshal(line, &o); err != nil {
		os.Exit(2)
	}
	closeInherited(o.Locks)
	if err := run(o, parent); err != nil {
		os.Exit(2)
	}
	os.Exit(0)
}

// closeInherited lets go of the pipes and locks that a shell left open in the program. Go's own files differ from
// those in that they close on exec. The session's locks stay open, but pass to no further process.
func closeInherited(locks int) {
	for i := range locks {
		syscall.CloseOnExec(firstLockFD + i)
	}
	open, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		fd, _ := strconv.Atoi(entry.Name())
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		if fd > syscall.Stderr && err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = syscall.Close(fd)
		}
	}
}

// startCompanion returns once the companion is ready to act.
func startCompanion(name string, s store, locks []*os.File) (*companion, error) {
	if !guardAvailable {
		return nil, errors.New("call profiles.GuardMain at the start of main")
	}
	command := selfexec.Command(context.Background(), name, argumentOf(name))
	command.Dir = "/"
	command.ExtraFiles = locks
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	requests, requestsErr := command.StdinPipe()
	replies, repliesErr := command.StdoutPipe()
	if err := errors.Join(requestsErr, repliesErr); err != nil {
		return nil, err
	}
	// The orders wait in the pipe, so that the companion can act however soon its parent dies.
	if err := json.NewEncoder(requests).Encode(orders{store: s, Locks: len(locks)}); err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	stuck := time.AfterFunc(readyTimeout, func() { _ = command.Process.Kill() })
	defer stuck.Stop()
	_, err := io.ReadFull(replies, make([]byte, len(lineReady)))
	// Wait closes the pipes, so it must not start before the reply has been read.
	c := &companion{pipe: requests, gone: make(chan struct{})}
	go func() {
		defer close(c.gone)
		_ = command.Wait() // How it ended makes no difference.
	}()
	if err != nil {
		return nil, err
	}
	return c, nil
}

// dismiss tells the companion that its parent has ended in good order, and reports whether it was there to be told.
func (c *companion) dismiss() bool {
	defer c.pipe.Close()
	_, err := io.WriteString(c.pipe, lineDone)
	return err == nil
}
