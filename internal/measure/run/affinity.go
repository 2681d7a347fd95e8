package run

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// leaveCore moves this process's threads off the loop's core, if they have another.
// It is a courtesy, so failures are ignored. Later threads inherit the change.
func leaveCore(core int) {
	var cores unix.CPUSet
	if unix.SchedGetaffinity(0, &cores) != nil {
		return
	}
	cores.Clear(core)
	if cores.Count() == 0 {
		return
	}
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		if id, err := strconv.Atoi(thread.Name()); err == nil {
			_ = unix.SchedSetaffinity(id, &cores)
		}
	}
}
