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

// A lookout is an idle process in jetlag's group, which blocks the relayed signals. Go does not say
// where a signal was sent, but one to the group stays pending here. It ends with its pipe, and so with jetlag.
type lookout struct {
	cat  *exec.Cmd
	pipe io.Closer
}

// postLookout returns nil where there is no cat. Every signal is then passed on.
func postLookout() *lookout {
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
	if err != nil || cat.Start() != nil {
		return nil
	}
	return &lookout{cat, pipe}
}

type signalSet uint64

func (set signalSet) has(s syscall.Signal) bool { return set&(1<<(s-1)) != 0 }

// dismiss ends the lookout, and returns the signals that it was sent.
func (l *lookout) dismiss() signalSet {
	if l == nil {
		return 0
	}
	pending := signalsOf(l.cat.Process.Pid, "ShdPnd")
	_ = l.pipe.Close()
	go func() { _ = l.cat.Wait() }()
	return pending
}

// signalsOf returns a field of a process's status, which is empty if that cannot be read.
func signalsOf(pid int, field string) (set signalSet) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, value, _ := strings.Cut(string(status), "\n"+field+":")
	_, _ = fmt.Sscanf(value, "%x", &set)
	return set
}
