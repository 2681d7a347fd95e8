package evidence

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"jetlag/internal/record"
	"jetlag/internal/sys/procstat"
)

// The counters that are read at each poll.
const (
	cpu = iota
	runQueue
	sleeps
	preemptions
	minorFaults
	majorFaults
	diskBytes
	seenStopped
	seenBlocked
	throttled
	cpuPressure
	memoryPressure
	ioPressure
	counterCount
)

// counterKeys gives each counter's key in [record.Evidence.Counts].
var counterKeys = [counterCount]string{
	cpu:            record.CountCPU,
	runQueue:       record.CountRunQueue,
	sleeps:         record.CountSleeps,
	preemptions:    record.CountPreemptions,
	minorFaults:    record.CountMinorFaults,
	majorFaults:    record.CountMajorFaults,
	diskBytes:      record.CountDiskBytes,
	seenStopped:    record.CountStopped,
	seenBlocked:    record.CountBlocked,
	throttled:      record.CountThrottled,
	cpuPressure:    record.CountCPUPressure,
	memoryPressure: record.CountMemoryPressure,
	ioPressure:     record.CountIOPressure,
}

// counters only rise. One that cannot be read is negative.
type counters [counterCount]int64

// threadFiles are the files that hold one thread's counters.
type threadFiles struct {
	dir                         string
	stat, schedstat, status, io procFile
	quotas                      map[string]procFile // cpu.stat, by cgroup
	throttledBy                 map[string]int64    // each one's last count
	wasStopped                  bool
}

func openThread(pid, tid int) *threadFiles {
	dir := fmt.Sprintf("/proc/%d/task/%d/", pid, tid)
	f := &threadFiles{
		dir:         dir,
		stat:        openProc(dir + "stat"),
		schedstat:   openProc(dir + "schedstat"),
		status:      openProc(dir + "status"),
		io:          openProc(dir + "io"),
		quotas:      map[string]procFile{},
		throttledBy: map[string]int64{},
	}
	f.findQuotas()
	return f
}

// read brings the counters up to date, and reports whether the thread is still there.
func (f *threadFiles) read(c *counters, buffer []byte) bool {
	stat := procstat.Parse(f.stat.read(buffer))
	if stat.State == 0 || stat.State == 'Z' || stat.State == 'X' {
		return false
	}
	// A stop began before the reading that finds it, and ends after it, so it counts at the next reading too.
	if stat.Stopped() || f.wasStopped {
		c[seenStopped]++
	}
	f.wasStopped = stat.Stopped()
	if stat.State == 'D' {
		c[seenBlocked]++
	}
	c[minorFaults] = stat.Number(procstat.MinorFaults)
	c[majorFaults] = stat.Number(procstat.MajorFaults)

	// A kernel that does not keep these shows "0 0 0".
	c[cpu] = -1
	c[runQueue] = -1
	text := f.schedstat.read(buffer)
	if procstat.Word(text, 2) > 0 {
		c[cpu] = microseconds(procstat.Word(text, 0))
		c[runQueue] = microseconds(procstat.Word(text, 1))
	}
	text = f.status.read(buffer)
	c[sleeps] = numberAfter(text, "\nvoluntary_ctxt_switches:")
	c[preemptions] = numberAfter(text, "nonvoluntary_ctxt_switches:")
	text = f.io.read(buffer)
	c[diskBytes] = max(numberAfter(text, "\nread_bytes:")+numberAfter(text, "\nwrite_bytes:"), -1)

	for group, file := range f.quotas {
		text := file.read(buffer)
		now := max(numberAfter(text, "throttled_usec "), microseconds(numberAfter(text, "throttled_time ")))
		if last, ok := f.throttledBy[group]; ok && now > last {
			c[throttled] += now - last
		}
		f.throttledBy[group] = now
	}
	return true
}

// findQuotas looks for CPU quotas on the thread's cgroup and those above it, in either version of cgroups.
func (f *threadFiles) findQuotas() {
	groups, _ := os.ReadFile(f.dir + "cgroup")
	for line := range strings.Lines(string(groups)) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(parts) < 3 {
			continue
		}
		controllers := parts[1]
		group := parts[2]
		switch {
		case controllers == "": // version 2
			f.openQuotas("/sys/fs/cgroup", group, "cpu.max")
		case slices.Contains(strings.Split(controllers, ","), "cpu"):
			f.openQuotas("/sys/fs/cgroup/cpu", group, "cpu.cfs_quota_us")
		}
	}
}

// openQuotas opens cpu.stat in each cgroup, from group up to root, that has a quota in its limitFile.
func (f *threadFiles) openQuotas(root, group, limitFile string) {
	const mostQuotas = 8
	for dir := filepath.Join(root, group); strings.HasPrefix(dir, root); dir = filepath.Dir(dir) {
		if len(f.quotas) >= mostQuotas {
			return
		}
		if _, known := f.quotas[dir]; known {
			continue
		}
		quota, _ := os.ReadFile(filepath.Join(dir, limitFile))
		if procstat.Word(quota, 0) > 0 {
			f.quotas[dir] = openProc(filepath.Join(dir, "cpu.stat"))
		}
	}
}

func (f *threadFiles) close() {
	closeProc(f.stat, f.schedstat, f.status, f.io)
	for _, file := range f.quotas {
		closeProc(file)
	}
}
