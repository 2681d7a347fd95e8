package fakeboard

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// staleReads is how often a cpufreq limit still reads its old value after a write, from kernel 5.10.
// The real delay is a worker's; counting reads keeps tests deterministic.
const staleReads = 2

type staleLimit struct {
	value int64
	reads int
}

func coreDir(core int64) string { return "/sys/devices/system/cpu/cpu" + decimal(core) }

// onlineCores includes any core without an online file, since such a core cannot be unplugged.
func (k *kernel) onlineCores(s *scaler) []int64 {
	return slices.DeleteFunc(slices.Clone(s.cores), func(core int64) bool {
		return k.word(coreDir(core)+"/online") == "0"
	})
}

func (k *kernel) offline(s *scaler) bool { return s.isCPU() && len(k.onlineCores(s)) == 0 }

// onlineRanges returns a list such as "0,3-5".
func (k *kernel) onlineRanges() string {
	var cores []int64
	for _, s := range k.policies {
		cores = append(cores, k.onlineCores(s)...)
	}
	slices.Sort(cores)
	var ranges []string
	for i, core := range cores {
		if i > 0 && cores[i-1] == core-1 {
			first, _, _ := strings.Cut(ranges[len(ranges)-1], "-")
			ranges[len(ranges)-1] = first + "-" + decimal(core)
		} else {
			ranges = append(ranges, decimal(core))
		}
	}
	return strings.Join(ranges, ",")
}

// putLate changes a limit, and lets the files that this changes lag behind.
func (k *kernel) putLate(s *scaler, file string, f int64) {
	before := map[string]int64{}
	for _, limit := range []string{s.file("min_freq"), s.file("max_freq")} {
		before[limit] = k.shownLimit(s, limit)
	}
	k.put(file, f)
	for limit, old := range before {
		if k.shownLimit(s, limit) != old {
			k.stale[limit] = staleLimit{old, staleReads}
		}
	}
}

// showPolicy returns nil for a file that shows what it holds.
func (k *kernel) showPolicy(s *scaler, file string) any {
	switch path.Base(file) {
	case "scaling_min_freq", "scaling_max_freq":
		if old := k.stale[file]; old.reads > 0 {
			k.stale[file] = staleLimit{old.value, old.reads - 1}
			return old.value
		}
		return k.shownLimit(s, file)
	case "scaling_cur_freq":
		return k.requestedClock(s)
	case "cpuinfo_cur_freq":
		if k.offline(s) {
			return "<unknown>"
		}
		return k.scalerClock(s)
	case "scaling_setspeed":
		if k.governor(s) != "userspace" {
			return "<unsupported>"
		}
		return k.requestedClock(s)
	case "affected_cpus":
		return strings.Trim(fmt.Sprint(k.onlineCores(s)), "[]")
	case "scaling_available_frequencies", "scaling_available_governors":
		return k.word(file) + " "
	}
	return nil
}
