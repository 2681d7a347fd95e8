package profiles

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"jetlag/tegra"
)

// Plan is what a profile comes to on a board.
type Plan struct {
	Changes []Change // in the order of applying
	Notes   []string // what the board lacks, and what held a clock down
}

func (p Plan) overrides() bool {
	return slices.ContainsFunc(p.Changes, func(c Change) bool { return c.Knob.IgnoresHeat })
}

// Change moves one knob.
type Change struct {
	Knob     *tegra.Knob
	From, To tegra.Setting
}

// A wish is a profile's setting for all knobs of one kind.
type wish struct {
	kind   tegra.Kind
	clock  Clock
	choice string
	what   string // in words; empty for one that only helps another along
}

func (p Profile) wishes() []wish {
	choice := func(on *bool) string {
		switch {
		case on == nil:
			return ""
		case *on:
			return tegra.On
		}
		return tegra.Off
	}
	wishes := []wish{
		{kind: tegra.GPUClock, clock: p.GPU, what: "GPU clock"},
		{kind: tegra.MemoryClock, clock: p.EMC, what: "memory clock"},
		{kind: tegra.CPUClock, clock: p.CPU, what: "CPU clock"},
		{kind: tegra.Governor, choice: p.Governor, what: "CPU governor"},
		{kind: tegra.RailGating, choice: choice(p.RailGating), what: "switch for rail gating"},
		{kind: tegra.CPUIdle, choice: choice(p.CPUIdle), what: "CPU idle state"},
		{kind: tegra.Hotplug, choice: choice(p.CPUIdle)},
	}
	if choice(p.CPUIdle) == tegra.Off {
		wishes = append(wishes, wish{kind: tegra.CoreParking, choice: tegra.Off})
	}
	if p.EMC != (Clock{}) {
		wishes = append(wishes, wish{kind: tegra.MemoryManager, choice: tegra.Off})
	}
	return slices.DeleteFunc(wishes, func(w wish) bool { return w.clock == Clock{} && w.choice == "" })
}

func (s *survey) plan(p Profile) (plan Plan, err error) {
	wishes := p.wishes()
	var skipped error
	for _, k := range s.knobs {
		i := slices.IndexFunc(wishes, func(w wish) bool { return w.kind == k.Kind })
		if i < 0 {
			continue
		}
		switch err := s.grant(&plan, k, wishes[i]); {
		case errors.Is(err, errNoRange) && !wishes[i].clock.isExact():
			skipped = err
			plan.Notes = append(plan.Notes, fmt.Sprintf("%s is left as it is, since %v", k.Name, errNoRange))
			if k.Kind == tegra.MemoryClock { // a halted manager would freeze it where it happens to be
				plan.Changes = slices.DeleteFunc(plan.Changes, func(c Change) bool { return c.Knob.Kind == tegra.MemoryManager })
			}
		case err != nil:
			return Plan{}, err
		}
	}
	if skipped != nil && len(plan.Changes) == 0 {
		return Plan{}, skipped
	}
	var missing []string
	for _, w := range wishes {
		if w.what == "" || slices.ContainsFunc(s.knobs, func(k *knob) bool { return k.Kind == w.kind }) {
			continue
		}
		// "max" does what a board can. A named frequency, or a knob that root would see, is not skipped.
		if w.clock.isExact() || w.kind == tegra.Governor || len(plan.Changes) == 0 ||
			w.clock != (Clock{}) && errors.Is(errors.Join(s.problems...), fs.ErrPermission) {
			return Plan{}, s.lacks(w.what)
		}
		missing = append(missing, w.what)
	}
	if len(missing) > 0 {
		plan.Notes = append(plan.Notes, s.lacks(strings.Join(missing, " or ")).Error())
	}
	return plan, nil
}

func (s *survey) lacks(what string) error {
	err := fmt.Errorf("this machine has no %s that jetlag can set", what)
	for _, problem := range s.problems {
		err = fmt.Errorf("%w; %w", err, problem)
	}
	return err
}

// grant adds the change that a wish makes to a knob.
func (s *survey) grant(plan *Plan, k *knob, w wish) (err error) {
	if k.unknown != nil {
		return k.unknown
	}
	to := tegra.Setting{Choice: w.choice}
	if w.clock != (Clock{}) {
		var maxErr error
		to.Min, err = s.rate(k, w.clock.Min)
		to.Max, maxErr = s.rate(k, w.clock.Max)
		if err := cmp.Or(err, maxErr); err != nil {
			return err
		}
	}
	if w.clock == Pin(Highest) && k.Kind == tegra.MemoryClock && k.found.Min > to.Max {
		to = k.found // someone else holds it above the cap, and "max" never lowers it
	}
	if w.clock.Max == Highest && k.ceiling < k.modeCap {
		plan.Notes = append(plan.Notes, fmt.Sprintf("%s stays at %s: %s", k.Name, to.Max, s.whyCapped(k)))
	}
	if _, err := k.Writes(to); err != nil {
		return err
	}
	plan.Changes = append(plan.Changes, Change{k.Knob, k.found, to})
	return nil
}

var errNoRange = errors.New("the kernel does not tell its range")

// rate resolves a limit to a step that the knob may take.
func (s *survey) rate(k *knob, wanted tegra.Hertz) (tegra.Hertz, error) {
	if wanted < 0 {
		if rate := map[tegra.Hertz]tegra.Hertz{Lowest: k.bottom(), Highest: k.top()}[wanted]; rate > 0 {
			return rate, nil
		}
		return 0, fmt.Errorf("give %s a frequency, since %w", k.Name, errNoRange)
	}
	switch i, onTable := slices.BinarySearch(k.Steps, wanted); {
	case len(k.Steps) > 0 && !onTable:
		var nearest []string
		for _, step := range k.Steps[max(i-1, 0):min(i+1, len(k.Steps))] {
			nearest = append(nearest, step.String())
		}
		return 0, fmt.Errorf("%s has no step at %s; the nearest: %s", k.Name, wanted, strings.Join(nearest, " and "))
	case wanted < k.Lowest:
		return 0, fmt.Errorf("%s cannot run at %s: its lowest rate is %s", k.Name, wanted, k.Lowest)
	case k.ceiling > 0 && wanted > k.ceiling:
		return 0, fmt.Errorf("%s may run at up to %s, not at %s: %s", k.Name, k.top(), wanted, s.whyCapped(k))
	}
	return wanted, nil
}

func (s *survey) whyCapped(k *knob) string {
	switch {
	case k.ceiling == k.Highest:
		return "that is the hardware's highest rate"
	case k.ceiling < k.modeCap:
		return fmt.Sprintf("something other than jetlag has lowered its limit from the power mode's %s; nvpmodel -m sets it anew", k.modeCap)
	case s.mode.ID != noMode:
		return fmt.Sprintf("power mode %s caps it; nvpmodel -m chooses another", s.mode.Label())
	}
	return "that is the limit that it was found with, as a power mode sets it; nvpmodel -m chooses another"
}
