package telemetry

import (
	"os"
	"time"

	"github.com/shirou/gopsutil/v3/process"

	"jetlag/internal/sys/mono"
	"jetlag/internal/sys/proctree"
)

// usage is what the measured program has used.
type usage struct {
	cpu      time.Duration // so far
	resident int64         // bytes; zero if nothing of the program is left
}

// usageReader covers a process with all its descendants, since a robot's program is often only a launcher.
// When jetlag measures itself, as the agent does, its children are other runs, and are left out.
func usageReader(pid int, members proctree.Members) func() usage {
	if pid == os.Getpid() {
		return ownUsage
	}
	tree := proctree.Follow(pid, members.Marker)
	return func() usage {
		if members.Others != nil {
			tree.Adopt(members.Others())
		}
		var resident int64
		for _, p := range tree.Scan() {
			resident += p.Resident
		}
		return usage{cpu: tree.CPU(), resident: resident}
	}
}

func ownUsage() usage {
	self := process.Process{Pid: int32(os.Getpid())}
	memory, err := self.MemoryInfo()
	if err != nil {
		return usage{}
	}
	return usage{cpu: mono.ProcessCPU(), resident: int64(memory.RSS)}
}
