package live

import (
	"os"
	"os/signal"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// BeforeSuspend calls tidy at each Ctrl-Z from now on, and then lets that take its course.
func BeforeSuspend(tidy func()) {
	const ignore = 1 // SIG_IGN
	if swapSuspendAction(nil).handler == ignore {
		return // Ctrl-Z is ignored, and a watched program must inherit that.
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGTSTP)
	go func() {
		runtime.LockOSThread()
		for range signals {
			tidy()
			suspend()
		}
	}()
}

// suspend returns once the process is continued. Go cannot give SIGTSTP its default action back,
// and SIGSTOP would also stop a job that no shell is there to continue, as under ssh -t.
func suspend() {
	caught := swapSuspendAction(&action{})
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), unix.SIGTSTP)
	swapSuspendAction(&caught)
}

// action is the kernel's struct sigaction. Zero is the default.
type action struct {
	handler uintptr
	rest    [4]uintptr
}

// swapSuspendAction only reads, if next is nil.
func swapSuspendAction(next *action) (previous action) {
	const maskSize = 8
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGTSTP),
		uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(&previous)), maskSize, 0, 0)
	return previous
}
