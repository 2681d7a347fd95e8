package child

import (
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v3/process"
	"golang.org/x/sys/unix"
)

var relayed = []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2}

// relay passes on the signals that were sent to jetlag alone. One from the terminal, or to the whole group,
// has reached the program already, and a second Ctrl-C would cut its clean-up short.
func (p *Process) relay(signals <-chan os.Signal, l *lookout) {
	defer func() { l.dismiss() }()
	for {
		select {
		case <-p.done:
			return
		case s := <-signals:
			if s != syscall.SIGUSR1 && s != syscall.SIGUSR2 {
				p.interrupted.Store(true)
			}
			toGroup := l.fell()
			if toGroup {
				l = postLookout()
			}
			if group, err := syscall.Getpgid(p.PID()); !toGroup || err == nil && group != syscall.Getpgrp() {
				_ = p.command.Process.Signal(s) // it fails only if the program has ended
			}
		}
	}
}

// A lookout is an idle process in jetlag's group. Go does not say where a signal came from, but
// one to the group kills the lookout. It ends with its pipe, and so with jetlag.
type lookout struct {
	pipe io.Closer
	dead chan struct{}
}

// postLookout returns nil where there is no cat. Every signal is then passed on.
func postLookout() *lookout {
	cat := exec.Command("cat")
	pipe, err := cat.StdinPipe()
	if err != nil || cat.Start() != nil {
		return nil
	}
	_ = unix.Prlimit(cat.Process.Pid, unix.RLIMIT_CORE, new(unix.Rlimit), nil) // SIGQUIT would leave a core file
	l := &lookout{pipe, make(chan struct{})}
	go func() {
		_ = cat.Wait()
		close(l.dead)
	}()
	return l
}

func (l *lookout) fell() bool {
	if l == nil {
		return false
	}
	select {
	case <-l.dead:
		return true
	case <-time.After(200 * time.Millisecond):
		return false
	}
}

func (l *lookout) dismiss() {
	if l != nil {
		_ = l.pipe.Close()
	}
}

var stopSignals = []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL}

// stopPatience is what ros2 launch gives its own nodes.
const stopPatience = 5 * time.Second

// Stop ends the program and its descendants as Ctrl-C would, and more firmly if that does not do it.
func (p *Process) Stop() {
	if p.Ended() {
		return
	}
	p.stopped.Store(true)
	family := familyOf(p.command.Process)
	for _, s := range stopSignals {
		if signal.Ignored(s) {
			continue // so does the program, as in a shell's background job
		}
		for deadline, send := time.Now().Add(stopPatience), s; time.Now().Before(deadline); send = 0 {
			family = slices.DeleteFunc(family, func(member *os.Process) bool { return isZombie(member) || member.Signal(send) != nil })
			if len(family) == 0 {
				return
			}
			time.Sleep(20 * time.Millisecond)
		}
	}
}

// familyOf returns a process and its descendants.
func familyOf(root *os.Process) []*os.Process {
	all, _ := process.Processes()
	children := map[int][]int{}
	for _, p := range all {
		if parent, err := p.Ppid(); err == nil {
			children[int(parent)] = append(children[int(parent)], int(p.Pid))
		}
	}
	family := []*os.Process{root}
	for i := 0; i < len(family); i++ {
		for _, pid := range children[family[i].Pid] {
			if member, err := os.FindProcess(pid); err == nil {
				family = append(family, member)
			}
		}
	}
	return family
}

func isZombie(p *os.Process) bool {
	status, _ := (&process.Process{Pid: int32(p.Pid)}).Status()
	return slices.Contains(status, process.Zombie)
}
