package profiles

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"jetlag/internal/sys/selfexec"
)

// guardLink is a session's end of the pipe to its guard.
type guardLink struct{ pipe io.WriteCloser }

// startGuard returns once the guard is ready to restore the clocks.
func startGuard(s store, lock *os.File) (*guardLink, error) {
	if !guardAvailable {
		return nil, errors.New("no clock is changed without a guard: call profiles.GuardMain at the start of main")
	}
	pipe, err := startGuardProcess(s, lock)
	if err != nil {
		return nil, fmt.Errorf("the process that would restore the clocks after a crash did not start: %w", err)
	}
	return &guardLink{pipe}, nil
}

// startGuardProcess hands the guard the store and the board's lock, and returns the pipe to its standard input.
func startGuardProcess(s store, lock *os.File) (io.WriteCloser, error) {
	command := selfexec.Command(context.Background(), "clock-guard", guardArgument)
	command.Dir = "/"
	command.ExtraFiles = []*os.File{lock}
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	requests, requestsErr := command.StdinPipe()
	replies, repliesErr := command.StdoutPipe()
	if err := errors.Join(requestsErr, repliesErr); err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	// Wait closes the pipes, so it must not start before the reply has been read.
	defer func() { go command.Wait() }() //nolint:errcheck // it only has to be reaped
	if err := json.NewEncoder(requests).Encode(s); err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(replies, make([]byte, len(guardReady))); err != nil {
		return nil, err
	}
	return requests, nil
}

// send writes a line to the guard, and reports whether one is there to take it.
func (l *guardLink) send(line string) bool {
	if l == nil {
		return false
	}
	_, err := io.WriteString(l.pipe, line)
	return err == nil
}

// dismiss tells the guard that the session has ended in good order, so that it undoes nothing.
func (l *guardLink) dismiss() {
	if l.send(guardDone) {
		_ = l.pipe.Close()
	}
}
