package evidence

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
	"jetlag/internal/sys/procstat"
)

// A survey is the rest of the machine over about a second. A count that is not known is negative.
type survey struct {
	from, to              time.Duration
	interrupts, kernelLog int64
	active                []activity // busiest first
}

// An activity is what one process did during a survey.
type activity struct {
	pid    int
	name   string
	ticks  int64
	hasGPU bool
}

// A surveyor keeps the totals from which the next survey is taken.
type surveyor struct {
	stat, kernelLog procFile
	at              time.Duration
	interrupts      int64
	ticks           map[int]int64
	onGPU           []activity        // in the last survey
	files           map[int]openFiles // of the processes in the last survey
	buffer          []byte
}

func newSurveyor() *surveyor {
	s := &surveyor{stat: openProc("/proc/stat"), kernelLog: openProc("/dev/kmsg"), buffer: make([]byte, 64<<10)}
	_, _ = unix.Seek(int(s.kernelLog), 0, io.SeekEnd)
	s.take()
	return s
}

func (s *surveyor) close() { closeProc(s.stat, s.kernelLog) }

func (s *surveyor) take() survey {
	found := survey{from: s.at, to: mono.Now(), interrupts: -1, kernelLog: s.newLogLines(), active: s.activity()}
	total := numberAfter(s.stat.read(s.buffer), "\nintr ")
	if total >= 0 {
		found.interrupts = int64(float64(total-s.interrupts) / max(found.to-found.from, 1).Seconds())
	}
	s.at = found.to
	s.interrupts = total
	found.active = s.withFormerGPUClients(found.active)
	return found
}

// withFormerGPUClients adds the processes that had the GPU at the last survey and have since closed it or ended,
// as they had it for part of this one.
func (s *surveyor) withFormerGPUClients(active []activity) []activity {
	before := s.onGPU
	s.onGPU = slices.DeleteFunc(slices.Clone(active), func(a activity) bool { return !a.hasGPU })
	for _, a := range before {
		if !s.files[a.pid].update(a.pid).hasGPU {
			active = append(active, activity{pid: a.pid, name: a.name, hasGPU: true})
		}
	}
	return active
}

// newLogLines counts the kernel's messages, and keeps none of them.
func (s *surveyor) newLogLines() (lines int64) {
	const mostLines = 10_000
	if s.kernelLog == absent {
		return -1
	}
	for ; lines < mostLines; lines++ {
		// EPIPE says that messages were overwritten before they were read, and that more follow.
		n, err := unix.Read(int(s.kernelLog), s.buffer)
		if n <= 0 && !errors.Is(err, unix.EPIPE) {
			break
		}
	}
	return lines
}

// activity returns the processes that have used the most CPU since its last call.
func (s *surveyor) activity() (active []activity) {
	const mostActive = 12
	entries, _ := os.ReadDir("/proc")
	ticks := make(map[int]int64, len(entries))
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		file := openProc("/proc/" + entry.Name() + "/stat")
		a := activityOf(pid, file.read(s.buffer))
		closeProc(file)
		ticks[pid] = a.ticks
		a.ticks -= s.ticks[pid]
		if a.ticks > 0 && s.ticks != nil {
			active = append(active, a)
		}
	}
	s.ticks = ticks
	slices.SortStableFunc(active, func(a, b activity) int { return cmp.Compare(b.ticks, a.ticks) })
	active = active[:min(len(active), mostActive)]
	files := map[int]openFiles{}
	for i, a := range active {
		files[a.pid] = s.files[a.pid].update(a.pid)
		active[i].hasGPU = files[a.pid].hasGPU
	}
	s.files = files
	return active
}

// activityOf reads a process's stat file. Its ticks are all since the process began.
func activityOf(pid int, text []byte) activity {
	stat := procstat.Parse(text)
	ticks := stat.Number(procstat.UserTicks) + stat.Number(procstat.SystemTicks)
	return activity{pid: pid, name: string(stat.Name), ticks: ticks}
}

// addTo adds what the machine did to the evidence on a frame of the process pid.
func (s *survey) addTo(e *record.Evidence, pid int) {
	if s.interrupts >= 0 {
		e.Counts[record.CountInterrupts] = s.interrupts
	}
	if s.kernelLog >= 0 {
		e.Counts[record.CountKernelLog] = s.kernelLog
	}
	e.Busiest, e.GPUClients = s.others(pid)
}

// others names the busiest processes but pid, and those that have the GPU open.
func (s *survey) others(pid int) (busiest, gpuClients []string) {
	const (
		most          = 3
		ticksASecond  = 100 // USER_HZ, on every architecture
		leastToBeBusy = 2   // ticks
	)
	for _, a := range s.active {
		if a.pid == pid {
			continue
		}
		percent := 100 * float64(a.ticks) / ticksASecond / max(s.to-s.from, time.Second/ticksASecond).Seconds()
		if a.ticks >= leastToBeBusy && len(busiest) < most {
			busiest = append(busiest, fmt.Sprintf("%s (%.0f%%)", a.name, percent))
		}
		if a.hasGPU && len(gpuClients) < most {
			gpuClients = append(gpuClients, fmt.Sprintf("%s (process %d)", a.name, a.pid))
		}
	}
	return busiest, gpuClients
}
