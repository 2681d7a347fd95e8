package profiles

import (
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

// A request is a profile's setting for all knobs of one kind.
type request struct {
	kind   tegra.Kind
	clock  Clock
	choice string
	what   string // the kind in words; empty for a request that only supports another
}

func (p Profile) requests() []request {
	choice := func(on *bool) string {
		switch {
		case on == nil:
			return ""
		case *on:
			return tegra.On
		}
		return tegra.Off
	}
	requests := []request{
		{kind: tegra.GPUClock, clock: p.GPU, what: "GPU clock"},
		{kind: tegra.MemoryClock, clock: p.EMC, what: "memory clock"},
		{kind: tegra.CPUClock, clock: p.CPU, what: "CPU clock"},
		{kind: tegra.Governor, choice: p.Governor, what: "CPU governor"},
		{kind: tegra.RailGating, choice: choice(p.RailGating), what: "switch for rail gating"},
		{kind: tegra.CPUIdle, choice: choice(p.CPUIdle), what: "CPU idle state"},
		{kind: tegra.Hotplug, choice: choice(p.CPUIdle)},
	}
	if choice(p.CPUIdle) == tegra.Off {
		requests = append(requests, request{kind: tegra.CoreParking, choice: tegra.Off})
	}
	// Only Thor has a video clock, so "max" does not miss it elsewhere.
	video := request{kind: tegra.VideoClock, clock: p.Video}
	if p.Video.isExact() {
		video.what = "video clock"
	}
	requests = append(requests, video)
	if p.EMC != (Clock{}) {
		requests = append(requests, request{kind: tegra.MemoryManager, choice: tegra.Off})
	}
	return slices.DeleteFunc(requests, func(r request) bool { return r.clock == Clock{} && r.choice == "" })
}

func (s *survey) plan(p Profile) (Plan, error) {
	requests := p.requests()
	var plan Plan
	mode, err := s.wantedMode(&plan, p.Mode)
	if err != nil {
		return Plan{}, err
	}
	if s.mustWakeFor(p) {
		requests = slices.DeleteFunc(requests, func(r request) bool { return r.kind == tegra.GPUClock })
		plan.Notes = append(plan.Notes, "the GPU has not powered up yet: jetlag wakes it, and then sets its clock too")
	}
	var skipped error
	for _, k := range s.knobs {
		i := slices.IndexFunc(requests, func(r request) bool { return r.kind == k.Kind })
		if i < 0 && mode.Caps[k.Name] != 0 {
			if err := s.addModeChange(&plan, k, mode); err != nil {
				return Plan{}, err
			}
		}
		if i < 0 {
			continue
		}
		switch err := s.addChange(&plan, k, requests[i]); {
		case errors.Is(err, errNoRange) && !requests[i].clock.isExact():
			skipped = err
			plan.skip(k)
		case err != nil:
			return Plan{}, err
		}
	}
	if skipped != nil && len(plan.Changes) == 0 {
		return Plan{}, skipped
	}
	if err := s.noteMissing(&plan, requests); err != nil {
		return Plan{}, err
	}
	return plan, nil
}

// skip leaves out a clock whose range is not known.
func (p *Plan) skip(k *knob) {
	p.Notes = append(p.Notes, fmt.Sprintf("%s is left as it is, since %v", k.Name, errNoRange))
	if k.Kind == tegra.MemoryClock {
		// A halted manager would freeze the clock where it happens to be.
		p.Changes = slices.DeleteFunc(p.Changes, func(c Change) bool { return c.Knob.Kind == tegra.MemoryManager })
	}
}

// noteMissing notes the requests for which the board has no knob, or fails if the profile cannot do without one.
func (s *survey) noteMissing(plan *Plan, requests []request) error {
	var missing []string
	for _, r := range requests {
		if r.what == "" || slices.ContainsFunc(s.knobs, func(k *knob) bool { return k.Kind == r.kind }) {
			continue
		}
		// "max" does what a board can. A named frequency, or a knob that root would see, is not skipped.
		named := r.clock.isExact() || r.kind == tegra.Governor
		needsRoot := r.clock != (Clock{}) && s.needsRoot()
		if named || needsRoot || len(plan.Changes) == 0 {
			return s.lacks(r.what)
		}
		missing = append(missing, r.what)
	}
	if len(missing) > 0 {
		plan.Notes = append(plan.Notes, s.lacks(strings.Join(missing, " or ")).Error())
	}
	return nil
}

// needsRoot reports whether root would see more knobs.
func (s *survey) needsRoot() bool { return errors.Is(errors.Join(s.problems...), fs.ErrPermission) }

func (s *survey) lacks(what string) error {
	err := fmt.Errorf("this machine has no %s that jetlag can set", what)
	for _, problem := range s.problems {
		err = fmt.Errorf("%w; %w", err, problem)
	}
	return err
}

// addChange adds the change that a request makes to a knob.
func (s *survey) addChange(plan *Plan, k *knob, r request) (err error) {
	if k.unknown != nil {
		return k.unknown
	}
	to := tegra.Setting{Choice: r.choice}
	if r.clock != (Clock{}) {
		if to.Min, err = s.rate(k, r.clock.Min); err != nil {
			return err
		}
		if to.Max, err = s.rate(k, r.clock.Max); err != nil {
			return err
		}
	}
	if r.clock == Pin(Highest) && k.Kind == tegra.MemoryClock && k.found.Min > to.Max {
		to = k.found // Someone else holds it above the cap, and "max" never lowers it.
	}
	if r.clock.Max == Highest && (k.ceiling < k.modeCap || k.isRaised()) {
		plan.Notes = append(plan.Notes, fmt.Sprintf("%s stays at %s: %s", k.Name, to.Max, s.whyCapped(k)))
	}
	if _, err := k.Writes(to); err != nil {
		return err
	}
	plan.Changes = append(plan.Changes, Change{Knob: k.Knob, From: k.found, To: to})
	return nil
}

var errNoRange = errors.New("the kernel does not tell its range")

// rate resolves a limit to a step that the knob may take.
func (s *survey) rate(k *knob, wanted tegra.Hertz) (tegra.Hertz, error) {
	if wanted < 0 {
		var rate tegra.Hertz
		switch wanted {
		case Lowest:
			rate = k.bottom()
		case Highest:
			rate = k.fastest()
		}
		if rate > 0 {
			return rate, nil
		}
		return 0, fmt.Errorf("give %s a frequency, since %w", k.Name, errNoRange)
	}
	i, onTable := slices.BinarySearch(k.Steps, wanted)
	switch {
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
	case k.isRaised():
		return fmt.Sprintf("something other than jetlag has raised its limit to that, from the power mode's %s",
			k.modeCap)
	case k.ceiling == k.Highest:
		return "that is the hardware's highest rate"
	case k.ceiling < k.modeCap:
		return fmt.Sprintf("something other than jetlag has lowered its limit from the power mode's %s; "+
			"nvpmodel -m sets it anew", k.modeCap)
	case s.mode.ID != noMode:
		return fmt.Sprintf("power mode %s caps it; nvpmodel -m chooses another", s.mode.Label())
	}
	return "that is the limit that it was found with, as a power mode sets it; nvpmodel -m chooses another"
}
