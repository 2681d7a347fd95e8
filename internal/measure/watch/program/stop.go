package program

import (
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v3/process"
)

var stopSignals = []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL}

// stopTimeout is how long each signal has to take effect. It is what ros2 launch gives its own nodes.
const stopTimeout = 5 * time.Second

// Stop ends the program and its descendants as Ctrl-C would, and more firmly if that does not do it.
func (p *Process) Stop() {
	if p.Ended() {
		return
	}
	p.stopped.Store(true)
	family := []*os.Process{p.command.Process}
	for _, s := range stopSignals {
		if signal.Ignored(s) {
			continue // the program ignores it too, as in a shell's background job
		}
		family = withDescendants(family) // a launcher may have started more meanwhile
		family = signalAndWait(family, s)
		if len(family) == 0 {
			return
		}
	}
}

// signalAndWait sends a signal to each process, and returns those that still run after stopTimeout.
func signalAndWait(family []*os.Process, s syscall.Signal) []*os.Process {
	deadline := time.Now().Add(stopTimeout)
	family = signalLiving(family, s)
	for len(family) > 0 && time.Now().Before(deadline) {
		time.Sleep(20 * time.Millisecond)
		family = signalLiving(family, 0) // signal 0 only asks whether a process exists
	}
	return family
}

// signalLiving sends a signal to the processes that have not ended, and returns them.
func signalLiving(family []*os.Process, s syscall.Signal) []*os.Process {
	var living []*os.Process
	for _, member := range family {
		if isZombie(member) {
			continue
		}
		if err := member.Signal(s); err == nil {
			living = append(living, member)
		}
	}
	return living
}

func withDescendants(family []*os.Process) []*os.Process {
	all, _ := process.Processes()
	children := map[int][]int{}
	for _, p := range all {
		if parent, err := p.Ppid(); err == nil {
			children[int(parent)] = append(children[int(parent)], int(p.Pid))
		}
	}
	for i := 0; i < len(family); i++ {
		for _, pid := range children[family[i].Pid] {
			if slices.ContainsFunc(family, func(known *os.Process) bool { return known.Pid == pid }) {
				continue
			}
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
