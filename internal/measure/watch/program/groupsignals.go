package program

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// A groupDetector tells a signal to the whole process group from one to jetlag alone, which Go cannot. It is an
// idle process in jetlag's group that blocks the relayed signals, so that one to the group stays pending there.
// It ends when its pipe is closed, and so at the latest with jetlag.
type groupDetector struct {
	cat  *exec.Cmd
	pipe io.Closer
}

// startGroupDetector returns nil where there is no cat. Every signal is then passed on.
func startGroupDetector() *groupDetector {
	var blocked, before unix.Sigset_t
	for _, s := range relayed {
		blocked.Val[0] |= 1 << (s - 1)
	}
	// A child has the mask of the thread that starts it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, &before) // only bad arguments fail
	defer func() { _ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) }()
	cat := exec.Command("cat")
	pipe, err := cat.StdinPipe()
	if err != nil {
		return nil
	}
	if err := cat.Start(); err != nil {
		return nil
	}
	return &groupDetector{cat: cat, pipe: pipe}
}

// signalSet has one bit for each signal, as the kernel's masks do.
type signalSet uint64

func (set signalSet) has(s syscall.Signal) bool { return set&(1<<(s-1)) != 0 }

// stop ends the detector, and returns the signals that it was sent.
func (d *groupDetector) stop() signalSet {
	if d == nil {
		return 0
	}
	pending := signalsOf(d.cat.Process.Pid, "ShdPnd")
	_ = d.pipe.Close()
	go func() { _ = d.cat.Wait() }()
	return pending
}

// signalsOf returns a field of a process's status, which is empty if that cannot be read.
func signalsOf(pid int, field string) (set signalSet) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, value, _ := strings.Cut(string(status), "\n"+field+":")
	_, _ = fmt.Sscanf(value, "%x", &set)
	return set
}
