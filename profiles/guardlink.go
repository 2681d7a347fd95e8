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

// startGuard returns once the guard is on duty.
func startGuard(s store, lock *os.File) (*guardLink, error) {
	if !guardAvailable {
		return nil, errors.New("no clock is changed without a guard: call profiles.GuardMain at the start of main")
	}
	command := selfexec.Command(context.Background(), "clock-guard", guardArgument)
	command.Dir = "/"
	command.ExtraFiles = []*os.File{lock}
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	orders, ordersErr := command.StdinPipe()
	replies, repliesErr := command.StdoutPipe()
	err := errors.Join(ordersErr, repliesErr)
	if err == nil {
		err = command.Start()
	}
	if err == nil {
		defer func() { go command.Wait() }() //nolint:errcheck // it only has to be reaped
		if err = json.NewEncoder(orders).Encode(s); err == nil {
			_, err = io.ReadFull(replies, make([]byte, len(guardReady)))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the process that would restore the clocks after a crash did not start: %w", err)
	}
	return &guardLink{orders}, nil
}

// tell reports whether a guard is there to take the line.
func (l *guardLink) tell(line string) bool {
	if l == nil {
		return false
	}
	_, err := io.WriteString(l.pipe, line)
	return err == nil
}

func (l *guardLink) dismiss() {
	if l.tell(guardFarewell) {
		_ = l.pipe.Close()
	}
}
