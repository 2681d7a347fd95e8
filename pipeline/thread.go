package pipeline

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Thread is how the kernel treats the loop. The zero value asks for nothing.
type Thread struct {
	CPU        *int // the core to pin the loop to
	Priority   int  // 1 to 99 is SCHED_FIFO; 0 is normal scheduling
	LockMemory bool // keep the process's pages out of swap, until the pipeline is closed
}

// Granted is what the kernel made of a [Thread], as read back from it.
type Granted struct {
	Thread
	// Why a request was denied, and the fix.
	PriorityDenied, LockMemoryDenied string
}

func (t Thread) check() error {
	if t.Priority < 0 || t.Priority > 99 {
		return fmt.Errorf("priority %d: give 1 to 99 for real time, or 0 for normal scheduling", t.Priority)
	}
	if t.CPU != nil && *t.CPU < 0 {
		return fmt.Errorf("cpu %d: cores are counted from 0", *t.CPU)
	}
	return nil
}

// threadState is the part of the calling thread's state that the loop changes.
type threadState struct {
	cores      unix.CPUSet
	policy     uintptr
	priority   int32
	timerSlack int
}

func readThreadState() (threadState, error) {
	var s threadState
	s.policy, _, _ = unix.RawSyscall(unix.SYS_SCHED_GETSCHEDULER, 0, 0, 0)
	_, _, _ = unix.RawSyscall(unix.SYS_SCHED_GETPARAM, 0, uintptr(unsafe.Pointer(&s.priority)), 0)
	s.timerSlack, _ = unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
	if err := unix.SchedGetaffinity(0, &s.cores); err != nil {
		return s, fmt.Errorf("reading the cores that this thread may use: %w", err)
	}
	return s, nil
}

// restore is a best effort: it only gives up what the thread was granted.
func (s *threadState) restore() {
	_ = setScheduler(s.policy, s.priority)
	_ = unix.SchedSetaffinity(0, &s.cores)
	setTimerSlack(s.timerSlack)
}

// setScheduler does without sched_setattr, which a TK1's kernel lacks.
func setScheduler(policy uintptr, priority int32) error {
	_, _, errno := unix.RawSyscall(unix.SYS_SCHED_SETSCHEDULER, 0, policy, uintptr(unsafe.Pointer(&priority)))
	if errno != 0 {
		return errno
	}
	return nil
}

// setTimerSlack says how many nanoseconds late the kernel may end the thread's sleeps.
func setTimerSlack(nanoseconds int) {
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(nanoseconds), 0, 0, 0)
}

// apply changes the calling thread. A privilege that is denied is no error, but a missing core is.
func (t Thread) apply() (Granted, error) {
	var granted Granted
	if t.CPU != nil {
		var core unix.CPUSet
		core.Set(*t.CPU)
		if err := unix.SchedSetaffinity(0, &core); err != nil {
			return granted, fmt.Errorf("cannot run on cpu %d: it is absent, offline or outside this cpuset; "+
				"lscpu lists the cores", *t.CPU)
		}
		granted.CPU = t.CPU
	}
	if t.Priority > 0 {
		if err := setScheduler(unix.SCHED_FIFO, int32(t.Priority)); err != nil {
			granted.PriorityDenied = fmt.Sprintf(
				"%v; it needs root, CAP_SYS_NICE or ulimit -r %d, and a cgroup with real-time runtime", err, t.Priority)
		}
	}
	if t.LockMemory {
		if err := lockMemory(); err != nil {
			granted.LockMemoryDenied = fmt.Sprintf("%v; it needs root, CAP_IPC_LOCK or ulimit -l unlimited", err)
		} else {
			granted.LockMemory = true
		}
	}
	state, err := readThreadState()
	granted.Priority = int(state.priority)
	return granted, err
}

func lockMemory() error {
	// Locking pages only as they are touched spares the board the unused bulk of the driver.
	err := unix.Mlockall(unix.MCL_CURRENT | unix.MCL_ONFAULT)
	if errors.Is(err, unix.EINVAL) { // before Linux 4.4
		err = unix.Mlockall(unix.MCL_CURRENT)
	}
	return err
}

// refuseRealTimeSpin rejects a real-time loop that never sleeps, where it would do harm.
func refuseRealTimeSpin(c Config, state threadState, sysctl fs.FS) error {
	realTime := c.Thread.Priority > 0 || state.priority > 0
	if !realTime || (c.Pace != Busy && c.Period != 0) {
		return nil
	}
	const fix = "use the hybrid pace with a period, or normal priority"
	if state.cores.Count() < 2 {
		return errors.New("a real-time loop that never sleeps would starve the only core: " + fix)
	}
	runtime, runtimeErr := readNumber(sysctl, "sched_rt_runtime_us")
	period, periodErr := readNumber(sysctl, "sched_rt_period_us")
	if err := errors.Join(runtimeErr, periodErr); err != nil {
		return fmt.Errorf("cannot tell whether the kernel throttles a real-time loop that never sleeps (%w): %s",
			err, fix)
	}
	if runtime >= 0 && runtime < period {
		return fmt.Errorf("the kernel would halt a real-time loop that never sleeps for %d ms in every %d "+
			"(kernel.sched_rt_runtime_us): %s", (period-runtime)/1000, period/1000, fix)
	}
	return nil
}

var kernelSysctl = os.DirFS("/proc/sys/kernel")

func readNumber(dir fs.FS, name string) (int, error) {
	text, err := fs.ReadFile(dir, name)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}
