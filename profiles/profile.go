package profiles

import (
	"fmt"
	"strings"

	"jetlag/tegra"
)

// Profile names settings, and never paths. What it leaves empty is not touched.
type Profile struct {
	Name, Description string

	// Mode is the name or number of a power mode, whose caps go to the clocks that the profile does not set itself.
	Mode string

	GPU, EMC, CPU Clock
	Video         Clock  // of Thor's video engines
	Governor      string // of every CPU cluster
	RailGating    *bool  // whether an idle GPU is powered off
	CPUIdle       *bool  // whether idle cores may sleep, and on a TK1 be parked
}

// Builtin returns the profiles that every board has. None of them lowers the memory clock.
func Builtin() []Profile {
	top := Pin(Highest)
	bottom := Pin(Lowest)
	return []Profile{
		{Name: "current", Description: "touch nothing"},
		maxProfile(),
		{Name: "min", Description: "the GPU and the CPU at their lowest clocks", GPU: bottom, CPU: bottom},
		{Name: "gpu-max", Description: "the GPU at its cap", GPU: top},
		{
			Name: "no-idle", Description: "no rail gating, and no CPU idle states",
			RailGating: new(false), CPUIdle: new(false),
		},
	}
}

func maxProfile() Profile {
	top := Pin(Highest)
	return Profile{
		Name: "max", Description: "all clocks at their caps, and no idling, like jetson_clocks",
		GPU: top, EMC: top, CPU: top, Video: top, RailGating: new(false), CPUIdle: new(false),
	}
}

// IsEmpty reports whether the profile touches nothing.
func (p Profile) IsEmpty() bool { return p == Profile{Name: p.Name, Description: p.Description} }

// Clock is a pair of limits, each a frequency, [Lowest] or [Highest]. The zero Clock leaves a clock alone.
type Clock struct{ Min, Max tegra.Hertz }

// These stand for frequencies that depend on the board and its power mode.
const (
	Lowest  tegra.Hertz = -1
	Highest tegra.Hertz = -2
)

// Pin returns the limits that hold a clock at one frequency.
func Pin(rate tegra.Hertz) Clock { return Clock{rate, rate} }

// ParseClock reads "852MHz", "min", "max", or a range such as "612MHz..max".
func ParseClock(text string) (Clock, error) {
	low, high, isRange := strings.Cut(text, "..")
	bottom, err := parseLimit(low)
	if err != nil || !isRange {
		return Pin(bottom), err
	}
	top, err := parseLimit(high)
	return Clock{bottom, top}, err
}

func parseLimit(text string) (tegra.Hertz, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "min":
		return Lowest, nil
	case "max":
		return Highest, nil
	}
	rate, err := tegra.ParseHertz(text)
	if err != nil {
		return 0, fmt.Errorf("%w, or give min or max", err)
	}
	return rate, nil
}

// String gives the clock as [ParseClock] reads it, or nothing for the zero Clock.
func (c Clock) String() string {
	limit := func(rate tegra.Hertz) string {
		switch rate {
		case 0:
			return ""
		case Lowest:
			return "min"
		case Highest:
			return "max"
		}
		return rate.String()
	}
	if c.Min == c.Max {
		return limit(c.Max)
	}
	return limit(c.Min) + ".." + limit(c.Max)
}

// isExact reports whether the clock names a frequency, which no other may stand in for.
func (c Clock) isExact() bool { return c.Min > 0 || c.Max > 0 }
