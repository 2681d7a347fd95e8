package tegra

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const thermalDir = "/sys/class/thermal"

// cutsClocks matches the types of cooling device that slow a clock. It leaves out fans, Orin's
// alerts, and the devices for voltage and current limits, whose state is rarely 0 even when cold.
var cutsClocks = regexp.MustCompile(`cpufreq|devfreq|-balanced$|[-_](heavy|light)$|^Processor$`)

// throttle is a cooling device that cuts clocks.
type throttle struct{ name, stateFile string }

func (b *Board) throttles() []throttle {
	var throttles []throttle
	for _, device := range b.numbered(thermalDir, "cooling_device", "") {
		if name := b.read.optional(device.path + "/type"); cutsClocks.MatchString(name) {
			throttles = append(throttles, throttle{name, device.path + "/cur_state"})
		}
	}
	return throttles
}

// Throttled reports whether a cooling device is holding this clock's limits down now.
func (k *Knob) Throttled() bool {
	if k.IgnoresHeat {
		if now, err := k.Read(); err == nil && now != (Setting{}) {
			return false
		}
	}
	return slices.ContainsFunc(k.board.throttles(), func(t throttle) bool {
		if !t.caps(k) {
			return false
		}
		state, err := k.board.read.number(t.stateFile)
		return err == nil && state > 0
	})
}

// caps reports whether the device lowers the knob's limits.
// It is false for the heavy and light throttles, which skip pulses and leave the limits alone.
func (t throttle) caps(k *Knob) bool {
	if number, ok := strings.CutPrefix(t.name, "cpufreq-cpu"); ok {
		core, err := strconv.Atoi(number)
		return err == nil && slices.Contains(k.cores, core)
	}
	if device, ok := strings.CutPrefix(t.name, "devfreq-"); ok {
		return k.Kind == GPUClock && gpuDevice.MatchString(device) || k.Kind == MemoryClock && device == "bwmgr"
	}
	switch {
	case strings.HasPrefix(t.name, "thermal-cpufreq"), t.name == "Processor": // neither names its cluster
		return k.Kind == CPUClock
	case strings.HasPrefix(t.name, "thermal-devfreq"):
		return k.Kind == GPUClock
	case strings.HasSuffix(t.name, "-balanced"): // each has a table of caps for all the clocks
		return k.Kind == CPUClock || k.Kind == GPUClock || k.Kind == MemoryClock
	}
	return false
}
