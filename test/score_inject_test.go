package test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"jetlag/internal/measure/watch/preload/preloadtest"
	"jetlag/internal/sys/mono"
)

// The faults that come from outside the loop.

var loopCore = strconv.Itoa(runtime.NumCPU() - 1)

// An injector does one thing wrong for about so long, and undoes it.
type injector struct {
	cause string
	do    func(time.Duration)
}

func (i injector) inject(size time.Duration) fault {
	from := mono.Now()
	i.do(size)
	return fault{i.cause, from, mono.Now()}
}

func hold(d time.Duration) { mono.SleepUntil(mono.Now() + d) }

// inRealTime keeps faults to their times on a busy machine. What inject starts inherits a priority above the loop's.
func inRealTime(t *testing.T, inject func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: 30}, 0); err != nil {
		t.Skip("needs real-time priority: ", err)
	}
	inject()
	if err := unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_NORMAL}, 0); err != nil {
		t.Fatal(err)
	}
}

// A faultPlan is so many faults from each injector in a random order, with times drawn from these ranges.
type faultPlan struct {
	each        int
	size, pause [2]time.Duration
}

// injectInto injects the faults into a run, ends it, and returns what it did.
func (s faultPlan) injectInto(run *process, random *rand.Rand, injectors ...injector) (faults []fault) {
	inRealTime(run.t, func() {
		for _, n := range random.Perm(s.each * len(injectors)) {
			size := between(random, s.size[0], s.size[1])
			faults = append(faults, injectors[n%len(injectors)].inject(size))
			hold(size/4 + between(random, s.pause[0], s.pause[1]))
		}
	})
	run.signalGroup(syscall.SIGINT)
	run.exits(0)
	return faults
}

// stopping stops a process for a while, or a process group if pid is negative.
func stopping(pid int) injector {
	return injector{"stopped", func(size time.Duration) {
		_ = syscall.Kill(pid, syscall.SIGSTOP)
		hold(size)
		_ = syscall.Kill(pid, syscall.SIGCONT)
	}}
}

// spinning runs another process through a command line that places it.
func (d *developer) spinning(cause string, through ...string) injector {
	return injector{cause, func(size time.Duration) {
		d.through(through, d.kit.Args(preloadtest.Linked, fmt.Sprint("spin ", size.Microseconds()))...).start().exits(0)
	}}
}

func (d *developer) hog() injector { return d.spinning("cpu-contention", "taskset", "-c", loopCore) }

const quotaPeriod = 100 * time.Millisecond

// withQuota makes a cgroup with a third of a core, and returns a command line that runs a command in it.
func withQuota(t *testing.T) []string {
	dir := "/sys/fs/cgroup/cpu"
	file := "/cpu.cfs_quota_us"
	quota := fmt.Sprint(quotaPeriod.Microseconds() / 3)
	// Niceness counts only within a group. Without the most weight, other work may keep it from spending its quota.
	weightFile, mostWeight := "/cpu.shares", "262144"
	if _, err := os.Stat(dir + file); err != nil {
		dir = "/sys/fs/cgroup"
		file = "/cpu.max"
		weightFile, mostWeight = "/cpu.weight", "10000"
	}
	dir += fmt.Sprint("/jetlag-score-", os.Getpid())
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Skip("needs a cgroup of its own: ", err)
	}
	t.Cleanup(func() { eventually(t, "the cgroup to empty", func() bool { return os.Remove(dir) == nil }) })
	if err := os.WriteFile(dir+file, []byte(quota), 0); err != nil {
		t.Skip("needs the CPU controller: ", err)
	}
	if err := os.WriteFile(dir+weightFile, []byte(mostWeight), 0); err != nil {
		t.Fatal(err)
	}
	return append(strings.Fields("chrt -o 0 nice -n -20 sh -c"), `echo $$ > "$0/cgroup.procs" && exec "$@"`, dir)
}
