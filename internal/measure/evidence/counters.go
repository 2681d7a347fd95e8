package evidence

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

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

var counterKeys = [counterCount]string{
	record.CountCPU, record.CountRunQueue, record.CountSleeps, record.CountPreemptions, record.CountMinorFaults, record.CountMajorFaults,
	record.CountDiskBytes, record.CountStopped, record.CountBlocked, record.CountThrottled,
	record.CountCPUPressure, record.CountMemoryPressure, record.CountIOPressure,
}

// counters only rise. One that cannot be read is negative.
type counters [counterCount]int64

// A procFile stays open, which makes each reading one system call. gopsutil would open and parse much more, fifty times a second.
type procFile int

const absent procFile = -1

func openProc(path string) procFile {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return absent
	}
	return procFile(fd)
}

// read returns nothing if the file is absent, or its thread has gone.
func (f procFile) read(buffer []byte) []byte {
	n, _ := unix.Pread(int(f), buffer, 0)
	return buffer[:max(n, 0)]
}

func closeProc(files ...procFile) {
	for _, f := range files {
		if f != absent {
			_ = unix.Close(int(f))
		}
	}
}

// after returns the number that follows a label, or -1.
func after(text []byte, label string) int64 {
	_, rest, found := bytes.Cut(text, []byte(label))
	if !found {
		return -1
	}
	return procstat.Word(rest, 0)
}

func microseconds(nanoseconds int64) int64 {
	if nanoseconds < 0 {
		return -1
	}
	return nanoseconds / 1000
}

// threadFiles are one thread's counters.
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
		dir, openProc(dir + "stat"), openProc(dir + "schedstat"), openProc(dir + "status"), openProc(dir + "io"),
		map[string]procFile{}, map[string]int64{}, false,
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
	// A stop reaches into the spans on both sides of the reading that finds it.
	if stat.Stopped() || f.wasStopped {
		c[seenStopped]++
	}
	f.wasStopped = stat.Stopped()
	if stat.State == 'D' {
		c[seenBlocked]++
	}
	c[minorFaults], c[majorFaults] = stat.Number(procstat.MinorFaults), stat.Number(procstat.MajorFaults)

	// A kernel that does not keep these shows "0 0 0".
	c[cpu] = -1
	c[runQueue] = -1
	if text := f.schedstat.read(buffer); procstat.Word(text, 2) > 0 {
		c[cpu], c[runQueue] = microseconds(procstat.Word(text, 0)), microseconds(procstat.Word(text, 1))
	}
	text := f.status.read(buffer)
	c[sleeps], c[preemptions] = after(text, "\nvoluntary_ctxt_switches:"), after(text, "nonvoluntary_ctxt_switches:")
	text = f.io.read(buffer)
	c[diskBytes] = max(after(text, "\nread_bytes:")+after(text, "\nwrite_bytes:"), -1)

	for group, file := range f.quotas {
		text := file.read(buffer)
		now := max(after(text, "throttled_usec "), microseconds(after(text, "throttled_time ")))
		if last, ok := f.throttledBy[group]; ok && now > last {
			c[throttled] += now - last
		}
		f.throttledBy[group] = now
	}
	return true
}

// findQuotas looks for CPU quotas on the thread's cgroup and those above it, in either version of cgroups.
func (f *threadFiles) findQuotas() {
	const mostQuotas = 8
	groups, _ := os.ReadFile(f.dir + "cgroup")
	for line := range strings.Lines(string(groups)) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(parts) < 3 || parts[1] != "" && !strings.Contains(","+parts[1]+",", ",cpu,") {
			continue
		}
		root := "/sys/fs/cgroup"
		limit := "cpu.max"
		if parts[1] != "" {
			root = "/sys/fs/cgroup/cpu"
			limit = "cpu.cfs_quota_us"
		}
		for dir := filepath.Join(root, parts[2]); strings.HasPrefix(dir, root) && len(f.quotas) < mostQuotas; dir = filepath.Dir(dir) {
			if _, known := f.quotas[dir]; !known {
				if quota, _ := os.ReadFile(filepath.Join(dir, limit)); procstat.Word(quota, 0) > 0 {
					f.quotas[dir] = openProc(filepath.Join(dir, "cpu.stat"))
				}
			}
		}
	}
}

func (f *threadFiles) close() {
	closeProc(f.stat, f.schedstat, f.status, f.io)
	for _, file := range f.quotas {
		closeProc(file)
	}
}
