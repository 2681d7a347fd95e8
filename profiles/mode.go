package profiles

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"jetlag/tegra"
)

// ModePrefix begins the name of the profile that has a power mode's caps.
const ModePrefix = "mode:"

func powerModes(root string) []tegra.PowerMode { return tegra.Open(tegra.Dir(root)).PowerModes() }

// shortLabel leaves out what some configurations put before each name, so that "MODE_15W" is "15W".
func shortLabel(mode tegra.PowerMode) string { return strings.TrimPrefix(mode.Label(), "MODE_") }

func modeNames(modes []tegra.PowerMode) (names []string) {
	for _, mode := range modes {
		names = append(names, ModePrefix+shortLabel(mode))
	}
	return names
}

// findMode takes a mode's name, in any case, or its number.
func findMode(modes []tegra.PowerMode, name string) (tegra.PowerMode, error) {
	if len(modes) == 0 {
		return tegra.PowerMode{}, errors.New("this machine has no power modes, since nvpmodel's configuration " +
			"cannot be read; in a container, mount the board's /etc and /var/lib/nvpmodel")
	}
	for _, mode := range modes {
		if strings.EqualFold(name, mode.Name) || strings.EqualFold(name, shortLabel(mode)) ||
			name == strconv.Itoa(mode.ID) {
			return mode, nil
		}
	}
	return tegra.PowerMode{}, fmt.Errorf("unknown power mode %.40q: choose from %s",
		name, strings.Join(modeNames(modes), ", "))
}

func modeProfile(root, name string) (Profile, error) {
	mode, err := findMode(powerModes(root), name)
	if err != nil {
		return Profile{}, err
	}
	label := shortLabel(mode)
	return Profile{
		Name:        ModePrefix + label,
		Description: "the clock caps of that power mode, if they lie within the present one",
		Mode:        label,
	}, nil
}

// wantedMode returns the power mode that a profile names, with a cap for every cluster that is online now.
// It has no caps if the profile names none.
func (s *survey) wantedMode(plan *Plan, name string) (tegra.PowerMode, error) {
	if name == "" {
		return tegra.PowerMode{}, nil
	}
	mode, err := findMode(s.board.PowerModes(), name)
	if err != nil {
		return mode, err
	}
	if len(mode.Caps) == 0 && !s.gpuIsCold() {
		return mode, fmt.Errorf("power mode %s caps no clock that jetlag can set", mode.Label())
	}
	// Without one of its caps, the profile would not be what its name says.
	if s.knob("emc") == nil && s.needsRoot() {
		return mode, s.lacks("memory clock")
	}
	if s.knob("gpu") == nil && !s.gpuIsCold() {
		return mode, s.lacks("GPU clock")
	}
	// A mode has no cap for a cluster that it turns off. That one stays on here, and must not outrun the first.
	for _, k := range s.knobs {
		if k.Kind == tegra.CPUClock && mode.Caps[k.Name] == 0 && mode.Caps["cpu0"] != 0 {
			mode.Caps[k.Name] = min(mode.Caps["cpu0"], k.ceiling)
			mode.Floors[k.Name] = mode.Floors["cpu0"]
		}
	}
	var differences []string
	for _, name := range slices.Sorted(maps.Keys(mode.Others)) {
		if s.mode.ID != noMode && mode.Others[name] != s.mode.Others[name] {
			differences = append(differences, name)
		}
	}
	if len(differences) > 0 {
		plan.Notes = append(plan.Notes, fmt.Sprintf("only the clocks are as in power mode %s: it also differs in %s, "+
			"which only nvpmodel -m %d sets", mode.Label(), strings.Join(differences, " and "), mode.ID))
	}
	return mode, nil
}

// addModeChange gives a clock the limits that it has in a power mode.
func (s *survey) addModeChange(plan *Plan, k *knob, mode tegra.PowerMode) error {
	if k.unknown != nil {
		return k.unknown
	}
	within := *k
	within.ceiling = mode.Caps[k.Name]
	within.floor = mode.Floors[k.Name]
	to := tegra.Setting{Min: within.bottom(), Max: within.top()}
	if k.ceiling > 0 && to.Max > k.ceiling {
		return fmt.Errorf("power mode %s lets %s run at %s, and it may now run at up to %s: %s",
			mode.Label(), k.Name, to.Max, k.top(), s.whyCapped(k))
	}
	if k.Lock {
		// The present mode's is pinned too, so that modes compare fairly, and no earlier lock stays.
		to.Min = to.Max
		plan.Notes = append(plan.Notes,
			fmt.Sprintf("%s has no upper limit to set, so it is pinned at the mode's cap of %s", k.Name, to.Max))
		if manager := s.knob("emc.manager"); manager != nil {
			if err := s.addChange(plan, manager, request{choice: tegra.Off}); err != nil {
				return err
			}
		}
	}
	if _, err := k.Writes(to); err != nil {
		return err
	}
	plan.Changes = append(plan.Changes, Change{Knob: k.Knob, From: k.found, To: to})
	return nil
}
