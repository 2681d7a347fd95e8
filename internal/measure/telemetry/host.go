package telemetry

import (
	"os"
	"regexp"
	"time"

	"github.com/shirou/gopsutil/v3/cpu"
	"github.com/shirou/gopsutil/v3/disk"
	"github.com/shirou/gopsutil/v3/mem"

	"jetlag/internal/sys/mono"
	"jetlag/internal/sys/proctree"
	"jetlag/internal/sys/sensorname"
)

const megabyte = 1e6

// machine reads the figures that every Linux machine has. One that cannot be read is left out.
type machine struct {
	usage  func() usage
	disks  []string
	totals map[string]total
}

// A total is the last reading of a counter.
type total struct {
	at    time.Duration
	value float64
}

// wholeDisk leaves out partitions and stacked devices, whose traffic would count twice.
var wholeDisk = regexp.MustCompile(`^(mmcblk\d+|nvme\d+n\d+|(s|v|xv)d[a-z]+)$`)

func newMachine(pid int, members proctree.Members) *machine {
	h := &machine{usage: usageReader(pid, members), totals: map[string]total{}}
	entries, _ := os.ReadDir("/sys/block")
	for _, entry := range entries {
		if wholeDisk.MatchString(entry.Name()) {
			h.disks = append(h.disks, entry.Name())
		}
	}
	return h
}

func (h *machine) sample(add func(name, unit string, value float64)) {
	rate := func(name, unit string, value float64) {
		now := total{mono.Now(), value}
		last, known := h.totals[name]
		h.totals[name] = now
		if known && now.at-last.at >= hostInterval/4 && now.value >= last.value {
			add(name, unit, (now.value-last.value)/(now.at-last.at).Seconds())
		}
	}
	if all, err := cpu.Times(false); err == nil && len(all) == 1 {
		t := all[0]
		rate(sensorname.HostCPU, "cores", t.User+t.Nice+t.System+t.Irq+t.Softirq)
		rate(sensorname.HostIOWait, "cores", t.Iowait)
	}
	if m, err := mem.VirtualMemory(); err == nil {
		add(sensorname.MemoryAvailable, "MB", float64(m.Available/megabyte))
		add(sensorname.SwapUsed, "MB", float64((m.SwapTotal-m.SwapFree)/megabyte))
	}
	if len(h.disks) > 0 { // no names would mean all devices
		if counters, err := disk.IOCounters(h.disks...); err == nil {
			var read, written uint64
			for _, c := range counters {
				read += c.ReadBytes
				written += c.WriteBytes
			}
			rate(sensorname.DiskRead, "MB/s", float64(read)/megabyte)
			rate(sensorname.DiskWrite, "MB/s", float64(written)/megabyte)
		}
	}
	if used := h.usage(); used.resident > 0 {
		rate(sensorname.ProcessCPU, "cores", used.cpu.Seconds())
		add(sensorname.ProcessMemory, "MB", float64(used.resident/megabyte))
	}
}
