package fakeboard

import (
	"path"
	"slices"
	"strings"
	"syscall"
)

// scaler is a devfreq device, in Hz, or a cpufreq policy, in kHz: a governor between two limits.
type scaler struct {
	dir   string
	steps steps
	cores []int64 // none for devfreq
}

func (s *scaler) isCPU() bool { return s.cores != nil }

func (s *scaler) file(name string) string {
	if s.isCPU() {
		return s.dir + "/scaling_" + name
	}
	return s.dir + "/" + name
}

func (m *model) findScalers() {
	for _, table := range m.named["available_frequencies"] {
		m.scalers[path.Dir(table)] = &scaler{dir: path.Dir(table), steps: parseSteps(m.nodes[table].text)}
	}
	for _, related := range m.named["related_cpus"] {
		s := &scaler{dir: path.Dir(related), cores: parseSteps(m.nodes[related].text)}
		s.steps = parseSteps(m.nodes[s.file("available_frequencies")].text)
		if s.steps == nil { // intel_pstate lists none, and moves by 100 MHz
			lowest := m.nodes[s.dir+"/cpuinfo_min_freq"].text
			highest := m.nodes[s.dir+"/cpuinfo_max_freq"].text
			for f := number(lowest); f <= number(highest); f += 100_000 {
				s.steps = append(s.steps, f)
			}
		}
		m.scalers[s.dir] = s
		m.policies = append(m.policies, s)
	}
}

func (k *kernel) governor(s *scaler) string { return k.word(s.file("governor")) }

// thermalCap returns the highest step that throttling leaves.
func (k *kernel) thermalCap(s *scaler) int64 {
	switch {
	case s.isCPU():
		return s.steps.ceiling(k.cpuThrottle / 1000)
	case s.dir == k.gpu.dir:
		return s.steps.ceiling(k.gpuThrottle)
	}
	return s.steps.top()
}

// shownLimit returns what min_freq or max_freq reads. Only the old devfreq shows the request itself.
func (k *kernel) shownLimit(s *scaler, file string) int64 {
	if !s.isCPU() && k.version < linux510 {
		return k.number(file)
	}
	return min(k.number(file), k.number(s.file("max_freq")), k.thermalCap(s))
}

// requestedClock returns the step that the governor asks for, before throttling.
func (k *kernel) requestedClock(s *scaler) int64 {
	wanted := k.number(s.file("min_freq"))
	highest := k.number(s.file("max_freq"))
	switch governor := k.governor(s); {
	case governor == "performance", s.dir == k.gpu.dir && k.scalingOff():
		wanted = highest
	case governor == "userspace":
		wanted = max(wanted, k.number(s.file("setspeed")))
	}
	if s.isCPU() {
		highest = s.steps.roundDown(highest) // only devfreq drivers round up past max
	}
	return s.steps.roundUp(min(wanted, highest))
}

func (k *kernel) scalerClock(s *scaler) int64 { return min(k.requestedClock(s), k.thermalCap(s)) }

// showScaler returns nil for a file that shows what it holds.
func (k *kernel) showScaler(s *scaler, file string) any {
	switch path.Base(file) {
	case "min_freq", "max_freq":
		return k.shownLimit(s, file)
	case "cur_freq":
		if s.dir == k.gpu.dir {
			return k.gpuClock()
		}
		return k.scalerClock(s)
	case "target_freq":
		return k.scalerClock(s)
	}
	return k.showPolicy(s, file)
}

func (k *kernel) storeGovernor(s *scaler, name string) error {
	if s.isCPU() && k.governor(s) != "userspace" {
		k.put(s.file("setspeed"), k.scalerClock(s)) // userspace starts from the running clock
	}
	return k.storeChoice(s.file("governor"), name, k.content(s.file("available_governors")))
}

func (k *kernel) storeFrequency(s *scaler, file string, f int64) error {
	if strings.HasSuffix(file, "setspeed") {
		if k.governor(s) != "userspace" {
			return syscall.EINVAL
		}
		k.put(file, f)
		return nil
	}
	isMax := file == s.file("max_freq")
	switch {
	case s.isCPU(): // cpufreq clamps before it compares, and its 0 is just a low number
		f = s.steps.clamp(f)
	case isMax && f == 0:
		f = s.steps.top()
	}
	crosses := isMax && f < k.number(s.file("min_freq")) || !isMax && f > k.number(s.file("max_freq"))
	if crosses && k.version < linux510 {
		return syscall.EINVAL
	}
	f = s.steps.clamp(f)
	if !slices.Contains(s.steps, f) {
		k.fault(file, "%d is not a step of the table", f)
	}
	if limit := k.modeCaps[file]; isMax && limit > 0 && f > limit {
		k.fault(file, "%d is above the power mode's %d", f, limit)
	}
	if s.isCPU() && k.version >= linux510 {
		k.putLate(s, file, f)
	} else {
		k.put(file, f)
	}
	return nil
}
