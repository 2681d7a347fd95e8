package proctree

import (
	"os"
	"syscall"
	"time"

	"jetlag/internal/sys/procstat"
)

// ID tells a process from every other since the machine booted, which a pid does not.
type ID struct {
	PID   int
	Start int64 // in ticks since boot
}

// Process is what a scan saw of a process.
type Process struct {
	ID
	Name     string // the kernel's, of at most 15 bytes
	Resident int64  // bytes of memory
	// Layout changes with an exec. It is the same for all processes whose memory the caller may not inspect.
	Layout Layout

	parent              int
	ended               bool // only its exit status is left
	ownCPU, childrenCPU time.Duration
}

// Layout is where the kernel put a program in memory.
type Layout struct{ code, stack, environment int64 }

// tick is the unit of times in /proc, on every architecture that Go supports.
const tick = 10 * time.Millisecond

func newProcess(pid int, stat procstat.Stat) Process {
	ticks := func(user, system procstat.Field) time.Duration {
		return time.Duration(stat.Number(user)+stat.Number(system)) * tick
	}
	return Process{
		ID:       ID{PID: pid, Start: stat.Number(procstat.StartTicks)},
		Name:     string(stat.Name),
		Resident: stat.Number(procstat.ResidentPages) * int64(os.Getpagesize()),
		Layout: Layout{
			code:        stat.Number(procstat.CodeStart),
			stack:       stat.Number(procstat.StackStart),
			environment: stat.Number(procstat.EnvironmentStart),
		},
		parent: int(stat.Number(procstat.Parent)),
		// A process also shows as a zombie when only its first thread has ended.
		ended:       stat.State == 'Z' && stat.Number(procstat.Threads) <= 1,
		ownCPU:      ticks(procstat.UserTicks, procstat.SystemTicks),
		childrenCPU: ticks(procstat.ChildUserTicks, procstat.ChildSystemTicks),
	}
}

// Signal sends a signal. It returns [os.ErrProcessDone] if the process has ended, whoever has its pid now.
func (id ID) Signal(s syscall.Signal) error {
	now, ok := procDir("/proc").read(id.PID)
	if !ok || now.ID != id || now.ended {
		return os.ErrProcessDone
	}
	return syscall.Kill(id.PID, s)
}
