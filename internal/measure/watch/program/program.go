// Package program runs the user's program as if jetlag were not there: with jetlag's own streams,
// terminal and process group, and with every signal reaching it once.
package program

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"jetlag/internal/measure/watch/notify"
)

// Process is the running program. It runs on if jetlag ends first, unless [Process.Guard] was called.
type Process struct {
	command     *exec.Cmd
	startedAt   time.Time
	done        chan struct{}
	interrupted atomic.Bool
	stopped     atomic.Bool
	guardsInput io.Closer // It must stay open for as long as jetlag lives.
}

// Find returns an error if the program cannot be started.
func Find(name string) error {
	if _, err := exec.LookPath(name); err != nil {
		return fmt.Errorf("%w: give the program's path; sudo has a PATH of its own", err)
	}
	return nil
}

// Start starts the program, as the user if that is not nil. From then on, this process no longer ends by
// the signals that it passes on.
func Start(args, env []string, as *User) (*Process, error) {
	notifications, _ := notify.Open() // without a relay, the program talks to systemd itself
	env = slices.Concat(env, notifications.Env())
	args = withOwnPID(args)
	p := &Process{command: exec.Command(args[0], args[1:]...), done: make(chan struct{})}
	p.command.Stdin = os.Stdin
	p.command.Stdout = os.Stdout
	p.command.Stderr = os.Stderr
	p.command.ExtraFiles = activatedSockets
	p.command.Env = env
	if as != nil {
		p.command.Env = slices.Concat(env, as.env)
		p.command.SysProcAttr = &syscall.SysProcAttr{Credential: &as.Credential}
	}
	signals := catchSignals()
	detector := startGroupDetector()
	if err := p.command.Start(); err != nil {
		signal.Stop(signals)
		detector.stop()
		notifications.Close()
		return nil, fmt.Errorf("starting the program: %w", err)
	}
	p.startedAt = time.Now()
	releaseSockets()
	notifications.Serve(p.PID())
	go func() {
		_ = p.command.Wait() // ProcessState says how it ended
		notifications.Close()
		close(p.done)
	}()
	go p.relay(signals, detector)
	return p, nil
}

// PID returns the program's process id.
func (p *Process) PID() int { return p.command.Process.Pid }

// Age returns how long ago the program was started.
func (p *Process) Age() time.Duration { return time.Since(p.startedAt) }

// Ended reports whether the program has ended.
func (p *Process) Ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Interrupted reports whether someone other than jetlag has asked the program to end.
func (p *Process) Interrupted() bool { return p.interrupted.Load() }

// Wait returns how the program ended.
func (p *Process) Wait() syscall.WaitStatus {
	<-p.done
	status, _ := p.command.ProcessState.Sys().(syscall.WaitStatus)
	return status
}

// ExitCode waits, and returns what a shell would show. A program that [Process.Stop] ended has not failed.
func (p *Process) ExitCode() int {
	const bySignal = 128
	status := p.Wait()
	code := status.ExitStatus()
	if status.Signaled() {
		code = bySignal + int(status.Signal())
	}
	for _, s := range stopSignals {
		if p.stopped.Load() && code == bySignal+int(s) {
			return 0
		}
	}
	return code
}
