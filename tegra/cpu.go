package tegra

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"jetlag/internal/sys/sensorname"
)

const cpuDir = "/sys/devices/system/cpu"

// cluster is the cores that share a clock.
type cluster struct {
	name  string // after its first core, even while that one is offline
	dir   string
	cores []int
}

func (b *Board) cores() []entry { return b.numbered(cpuDir, "cpu", "") }

// clusters leaves out those with no core online, whose files refuse writes.
func (b *Board) clusters() []cluster {
	var clusters []cluster
	var seen []int
	for _, core := range b.cores() {
		dir := core.path + "/cpufreq"
		if slices.Contains(seen, core.number) || b.read.optional(core.path+"/online") == "0" || len(b.list(dir)) == 0 {
			continue
		}
		cores := []int{core.number}
		for field := range strings.FieldsSeq(b.read.optional(dir + "/related_cpus")) {
			if related, err := strconv.Atoi(field); err == nil {
				cores = append(cores, related)
			}
		}
		seen = append(seen, cores...)
		clusters = append(clusters, cluster{name: fmt.Sprint("cpu", slices.Min(cores)), dir: dir, cores: cores})
	}
	return clusters
}

func (b *Board) cpuClock(c cluster) *Knob {
	files := limits{minFile: c.dir + "/scaling_min_freq", maxFile: c.dir + "/scaling_max_freq", unit: kilohertz}
	if !b.has(files.minFile) {
		return nil
	}
	k := &Knob{Name: c.name, Kind: CPUClock, board: b, control: files, cores: c.cores}
	k.readRange(kilohertz, c.dir+"/scaling_available_frequencies",
		c.dir+"/cpuinfo_min_freq", c.dir+"/cpuinfo_max_freq")
	measured := b.clockSensor(c.name+sensorname.ClockSuffix, c.dir+"/cpuinfo_cur_freq", kilohertz)
	measured.Disturbs = true // A read spins on the core for 500 µs.
	k.sensors = []Sensor{
		b.clockSensor(c.name+sensorname.RequestedSuffix, c.dir+"/scaling_cur_freq", kilohertz),
		b.clockSensor(c.name+sensorname.LimitSuffix, files.maxFile, kilohertz),
		measured,
	}
	return k
}

// idleStates includes those of offline cores, which may wake at any time.
func (b *Board) idleStates() []*Knob {
	var knobs []*Knob
	for _, core := range b.cores() {
		for _, state := range b.numbered(core.path+"/cpuidle", "state", "") {
			if file := state.path + "/disable"; b.has(file) {
				name := fmt.Sprintf("cpu%d.idle%d", core.number, state.number)
				knobs = append(knobs, b.newSwitch(name, CPUIdle, file, "0", "1"))
			}
		}
	}
	return knobs
}

// hotplug returns the switch for automatic hotplug, and one for each core that it may leave parked.
func (b *Board) hotplug() []*Knob {
	const automatic = cpuDir + "/cpuquiet/tegra_cpuquiet/enable"
	if !b.has(automatic) {
		return nil
	}
	knobs := []*Knob{b.newSwitch("cpu.hotplug", Hotplug, automatic, "1", "0")}
	for _, core := range b.cores() {
		if file := core.path + "/online"; core.number > 0 && b.has(file) {
			knobs = append(knobs, b.newSwitch(fmt.Sprintf("cpu%d.parked", core.number), CoreParking, file, "0", "1"))
		}
	}
	return knobs
}
