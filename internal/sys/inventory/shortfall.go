package inventory

import (
	"fmt"
	"slices"

	"jetlag/internal/sys/sensorname"
	"jetlag/tegra"
)

// A Shortfall is a clock that does not do what the board's own settings say, with heat not to blame.
type Shortfall struct {
	Clock string     `json:"clock"`
	Kind  tegra.Kind `json:"kind"`
	Text  string     `json:"text"`
	Fix   string     `json:"fix"`
}

// addShortfalls takes the GPU's highest rate as the power mode names it, or zero.
func (inv *Inventory) addShortfalls(named tegra.Hertz) {
	// A gated GPU keeps its old rate until it wakes.
	mayBeGated := slices.ContainsFunc(inv.Knobs, func(k Knob) bool {
		return k.Kind == tegra.RailGating && (k.Setting == nil || k.Setting.Choice != tegra.Off)
	})
	for _, k := range inv.Knobs {
		s := Shortfall{Clock: k.Name, Kind: k.Kind}
		floor := float64(inv.floorOf(k)) / 1e6
		mhz, measured := inv.Value(k.Name + sensorname.ClockSuffix)
		// A core's clock is measured by counting cycles, which is not exact.
		slow := measured && mhz < 0.8*floor
		switch {
		case k.Kind == tegra.CPUClock && slow:
			s.Text = fmt.Sprintf("The cores of %s run at %.0f MHz, and are set to at least %.0f.", k.Name, mhz, floor)
			s.Fix = "The firmware holds them down, as after an over-current: check the supply, and reboot."
		case k.Kind != tegra.GPUClock:
			continue
		case slow && !mayBeGated:
			s.Text = fmt.Sprintf("The GPU runs at %.0f MHz, and is set to at least %.0f.", mhz, floor)
			s.Fix = "The firmware holds it down: check the supply, and that it was flashed for this power mode."
		// A mode's figure may lie a little beside the last step.
		case k.Highest > 0 && k.Highest < named/20*19:
			s.Text = fmt.Sprintf("The GPU's steps end at %s, and its power modes go to %s.", k.Highest, named)
			s.Fix = "Flash the device tree that goes with these modes; for the Super modes, the -super one."
		default:
			continue
		}
		inv.Shortfalls = append(inv.Shortfalls, s)
	}
}

// floorOf returns the least that a clock's settings allow, or zero. The request will not do, since a governor may
// move between two readings. The performance governor always asks for the upper limit.
func (inv *Inventory) floorOf(clock Knob) tegra.Hertz {
	if clock.Setting == nil || clock.Lock || clock.Throttled {
		return 0
	}
	atLimit := slices.ContainsFunc(inv.Knobs, func(k Knob) bool {
		return k.Name == clock.Name+".governor" && k.Setting != nil && k.Setting.Choice == "performance"
	})
	if atLimit {
		return clock.Setting.Max
	}
	return clock.Setting.Min
}
