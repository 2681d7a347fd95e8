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

// stopPatience is what ros2 launch gives its own nodes.
const stopPatience = 5 * time.Second

// Stop ends the program and its descendants as Ctrl-C would, and more firmly if that does not do it.
func (p *Process) Stop() {
	if p.Ended() {
		return
	}
	p.stopped.Store(true)
	family := []*os.Process{p.command.Process}
	for _, s := range stopSignals {
		if signal.Ignored(s) {
			continue // so does the program, as in a shell's background job
		}
		family = withDescendants(family) // a launcher may have started more meanwhile
		for deadline, send := time.Now().Add(stopPatience), s; time.Now().Before(deadline); send = 0 {
			family = slices.DeleteFunc(family, func(member *os.Process) bool { return isZombie(member) || member.Signal(send) != nil })
			if len(family) == 0 {
				return
			}
			time.Sleep(20 * time.Millisecond)
		}
	}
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
