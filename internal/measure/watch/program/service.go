package program

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// As a service's ExecStart, jetlag gets what systemd has meant for the program. This file passes that on.

// namesJetlag reports whether an environment variable holds this process's id.
func namesJetlag(variable string) bool { return os.Getenv(variable) == strconv.Itoa(os.Getpid()) }

// activatedSockets are claimed before jetlag starts any process, since only the program may inherit them.
var activatedSockets = claimSockets()

func claimSockets() (sockets []*os.File) {
	const first = 3
	if !namesJetlag("LISTEN_PID") {
		return nil
	}
	count, _ := strconv.Atoi(os.Getenv("LISTEN_FDS")) // without a number there are none
	for fd := first; fd-first < count; fd++ {
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC != 0 {
			break // it was not inherited
		}
		syscall.CloseOnExec(fd)
		sockets = append(sockets, os.NewFile(uintptr(fd), "activated socket"))
	}
	return sockets
}

// releaseSockets leaves them to the program, so that a peer notices when that closes one.
func releaseSockets() {
	for _, socket := range activatedSockets {
		_ = socket.Close() // jetlag never used it
	}
	activatedSockets = nil
}

// withOwnPID returns a command line that puts the program's id into the variables that have jetlag's. libsystemd
// ignores the watchdog and the sockets otherwise. The id is not known before the fork, so a shell sets them, and then
// becomes the program.
func withOwnPID(args []string) []string {
	var script string
	for _, variable := range []string{"WATCHDOG_PID", "LISTEN_PID", "SYSTEMD_EXEC_PID"} {
		if namesJetlag(variable) {
			script += variable + "=$$; "
		}
	}
	if script == "" {
		return args
	}
	// LISTEN_PIDFDID names the same process in another way, and is optional.
	return slices.Concat([]string{"/bin/sh", "-c", script + `unset LISTEN_PIDFDID; exec "$@"`, "jetlag"}, args)
}

// isService reports whether systemd has started this process itself. It says so since version 248.
func isService() bool {
	parent, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", os.Getppid())) // an unknown parent is not systemd
	byParent := os.Getenv("INVOCATION_ID") != "" && strings.TrimSpace(string(parent)) == "systemd"
	return byParent || namesJetlag("SYSTEMD_EXEC_PID")
}

// RepeatDeath ends jetlag by the signal that has ended the program, if jetlag is a service. To systemd, SIGTERM is a
// clean end and SIGSEGV a crash, whereas their exit codes are both plain failures. Otherwise it returns.
func (p *Process) RepeatDeath() {
	status := p.Wait()
	if !isService() || !status.Signaled() || p.ExitCode() == 0 {
		return
	}
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // the core that matters is the program's
	// Go cannot give a signal its default action back. To the kernel, that is a struct sigaction of zeros.
	const sigsetSize = 8
	var byDefault [4]uint64
	signal := uintptr(status.Signal())
	runtime.LockOSThread()
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, signal, uintptr(unsafe.Pointer(&byDefault)), 0, sigsetSize, 0, 0)
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), status.Signal()) // if it is blocked, the exit code remains
}
