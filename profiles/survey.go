package profiles

import (
	"cmp"
	"fmt"
	"slices"

	"jetlag/tegra"
)

// A survey is the board's knobs at one moment.
type survey struct {
	board    *tegra.Board
	knobs    []*knob // in the order of applying
	problems []error
	mode     tegra.PowerMode // its ID is noMode on a board without nvpmodel

	wakeSwitches []*knob // also among the knobs
	wakeTried    bool
}

const noMode = -1

// A knob is a [tegra.Knob] with the setting that it was found in, and the limits that a profile must keep to.
type knob struct {
	*tegra.Knob
	found   tegra.Setting
	unknown error // why found is not to be trusted

	floor, modeCap tegra.Hertz // of the power mode; 0 is not known
	ceiling        tegra.Hertz // the highest that a profile may ask for; 0 is not known
}

// takeSurvey reads the knobs, and brings the journal into line with the power mode.
// For a knob that jetlag has already changed, the journal knows the ceiling.
func takeSurvey(board *tegra.Board, j *journal) (s *survey, notes []string) {
	s = &survey{board: board, mode: powerMode(board)}
	knobs, problems := board.Knobs()
	switches := board.WakeSwitches()
	for _, k := range switches {
		if k.Kind == tegra.GPUPower {
			knobs = append(knobs, k)
		}
	}
	s.problems = problems
	modeChanged := false
	for _, k := range knobs {
		found := s.examine(k)
		if e := j.Knobs[k.Name]; e != nil {
			if e.Mode != s.mode.ID {
				modeChanged = true
				e.moveToMode(s.mode.ID, found)
			}
			found.ceiling = e.Ceiling
			if found.hasLimits() {
				found.ceiling = max(e.Ceiling, found.found.Max) // The owner may have raised the limit since.
			}
		}
		s.knobs = append(s.knobs, found)
	}
	for _, k := range switches {
		if found := s.knob(k.Name); found != nil {
			s.wakeSwitches = append(s.wakeSwitches, found)
		}
	}
	if modeChanged {
		notes = append(notes, fmt.Sprintf(
			"the power mode has changed to %s, so the old settings are kept within its caps", s.mode.Label()))
	}
	return s, notes
}

func powerMode(board *tegra.Board) tegra.PowerMode {
	mode, ok := board.PowerMode()
	if !ok {
		mode.ID = noMode
	}
	return mode
}

func (s *survey) examine(t *tegra.Knob) *knob {
	k := &knob{Knob: t, floor: s.mode.Floors[t.Name], modeCap: s.mode.Caps[t.Name]}
	if k.modeCap == 0 {
		k.modeCap, _ = t.Cap()
	}
	// A throttled clock's limits read as the throttle has them, and saving those would make it permanent.
	throttled := func() bool { return k.hasLimits() && t.Throttled() }
	before := throttled()
	k.found, k.unknown = t.Read()
	if k.unknown == nil && (before || throttled()) {
		k.unknown = fmt.Errorf("%s is being throttled, which hides the limits that would have to be restored: "+
			"let the board cool first", t.Name)
	}
	kernelCap, _ := t.Cap() // The owner may have raised it above the mode's, and jetson_clocks follows it.
	switch {
	case k.hasLimits():
		// The limit may be all that is known of the power mode, or the owner's own, above or below the mode's.
		k.ceiling = k.found.Max
	case k.Lock && k.IgnoresHeat:
		k.ceiling = cmp.Or(max(k.modeCap, kernelCap), k.Highest)
	case k.Lock:
		k.ceiling = cmp.Or(max(k.modeCap, kernelCap), k.found.Max, k.Highest) // On JetPack 6, a lock hides the cap.
	}
	return k
}

func (k *knob) hasLimits() bool {
	clocks := []tegra.Kind{tegra.GPUClock, tegra.VideoClock, tegra.MemoryClock, tegra.CPUClock}
	return !k.Lock && slices.Contains(clocks, k.Kind)
}

// isRaised reports whether the clock may reach a step above the power mode's cap.
func (k *knob) isRaised() bool {
	next, _ := slices.BinarySearch(k.Steps, k.modeCap)
	if next < len(k.Steps) {
		return k.modeCap > 0 && k.top() > k.Steps[next]
	}
	return k.modeCap > 0 && k.ceiling > k.modeCap
}

// fastest returns what "max" asks for. Under a devfreq limit that lies between two steps, the clock reaches the higher
// one, so the step below would slow it down. The limit then stays as it is, as with jetson_clocks.
func (k *knob) fastest() tegra.Hertz {
	if k.hasLimits() && k.Kind != tegra.CPUClock {
		return min(k.ceiling, cmp.Or(k.Highest, k.ceiling))
	}
	return k.top()
}

// allowed returns the steps up to the ceiling.
func (k *knob) allowed() []tegra.Hertz {
	above, onTable := slices.BinarySearch(k.Steps, k.ceiling)
	if onTable {
		above++
	}
	return k.Steps[:above]
}

// top returns the highest rate that may be asked for. A rate between two steps would be rounded up, past the cap.
func (k *knob) top() tegra.Hertz {
	if steps := k.allowed(); len(steps) > 0 {
		return steps[len(steps)-1]
	}
	return k.ceiling
}

// bottom returns the lowest rate within the power mode.
func (k *knob) bottom() tegra.Hertz {
	rate := max(k.floor, k.Lowest)
	if i, _ := slices.BinarySearch(k.Steps, rate); i < len(k.Steps) {
		rate = k.Steps[i]
	}
	return min(rate, k.top())
}

// set is like Set, but keeps a lock with no table from being rounded up past the cap.
func (k *knob) set(to tegra.Setting) error {
	if !k.Lock || len(k.Steps) > 0 || to.Max == 0 || to.Max > k.ceiling || k.ceiling == k.Highest {
		return k.Set(to)
	}
	// A cap may be written as a round figure just above its step. Asking for a little less finds that step.
	asked := min(to.Max, k.ceiling-k.ceiling/100)
	got, err := k.pin(asked)
	if err != nil {
		return err
	}
	if got <= asked && asked != to.Max {
		if got, err = k.pin(to.Max); err != nil {
			return err
		}
	}
	if got > k.ceiling {
		return fmt.Errorf("the kernel rounds %s up from %s to %s, past the power mode's cap: give a lower frequency",
			k.Name, to.Max, got)
	}
	return nil
}

// pin returns the rate that the kernel made of the request.
func (k *knob) pin(rate tegra.Hertz) (tegra.Hertz, error) {
	if err := k.Set(tegra.Setting{Min: rate, Max: rate}); err != nil {
		return 0, err
	}
	got, err := k.Read()
	return got.Max, err
}

func (s *survey) knob(name string) *knob {
	if i := slices.IndexFunc(s.knobs, func(k *knob) bool { return k.Name == name }); i >= 0 {
		return s.knobs[i]
	}
	return nil
}
