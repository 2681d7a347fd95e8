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
	type action [8]uint64 // holds any architecture's; zero is the default
	swap := func(next *action) (previous action) {
		const maskSize = 8
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGTSTP), uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(&previous)), maskSize, 0, 0)
		return previous
	}
	handler := swap(&action{})
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), unix.SIGTSTP)
	swap(&handler)
}
