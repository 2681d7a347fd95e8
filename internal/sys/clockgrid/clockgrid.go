// Package clockgrid turns the clock flags of any command into profiles.
package clockgrid

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"jetlag/profiles"
	"jetlag/tegra"
)

// maxProfiles takes all of a Thor's GPU steps.
const maxProfiles = 200

// Grid is named profiles, crossed with lists of clocks. A list may hold "all", for the board's own steps.
type Grid struct {
	Profiles      []string
	GPU, EMC, CPU []string
}

// IsEmpty reports whether the grid names nothing.
func (g Grid) IsEmpty() bool { return len(g.Profiles)+len(g.GPU)+len(g.EMC)+len(g.CPU) == 0 }

// Expand returns each combination once, under a name of its own.
func (g Grid) Expand(c profiles.Controller) (all []profiles.Profile, err error) {
	for _, name := range g.Profiles {
		p, err := profiles.Find(c.Root, name)
		if err != nil {
			return nil, err
		}
		all = append(all, p)
	}
	if len(all) == 0 {
		all = []profiles.Profile{{}}
	}
	for _, axis := range []struct {
		flag, knob string
		texts      []string
		field      func(*profiles.Profile) *profiles.Clock
	}{
		{"gpu", "gpu", g.GPU, func(p *profiles.Profile) *profiles.Clock { return &p.GPU }},
		{"emc", "emc", g.EMC, func(p *profiles.Profile) *profiles.Clock { return &p.EMC }},
		{"cpu-clock", "cpu0", g.CPU, func(p *profiles.Profile) *profiles.Clock { return &p.CPU }},
	} {
		clocks, err := parseClocks(c, axis.knob, axis.texts)
		if err != nil {
			return nil, fmt.Errorf("--%s: %w", axis.flag, err)
		}
		if len(clocks) == 0 {
			continue
		}
		var crossed []profiles.Profile
		for _, base := range all {
			for _, clock := range clocks {
				p := base
				p.Name = strings.TrimPrefix(fmt.Sprintf("%s+%s=%s", p.Name, axis.flag, clock), "+")
				p.Description = ""
				*axis.field(&p) = clock
				crossed = append(crossed, p)
			}
		}
		all = crossed
		if len(all) > maxProfiles {
			break
		}
	}
	return all, checkNames(all)
}

func parseClocks(c profiles.Controller, knob string, texts []string) (clocks []profiles.Clock, err error) {
	for _, text := range texts {
		if !strings.EqualFold(text, "all") {
			clock, err := profiles.ParseClock(text)
			if err != nil {
				return nil, err
			}
			clocks = append(clocks, clock)
			continue
		}
		steps, err := c.Steps(knob)
		if err != nil {
			return nil, err
		}
		for _, step := range steps {
			clocks = append(clocks, profiles.Pin(step))
		}
	}
	return clocks, nil
}

func checkNames(all []profiles.Profile) error {
	if len(all) > maxProfiles {
		return fmt.Errorf("that makes more than %d profiles: name fewer frequencies", maxProfiles)
	}
	for i, p := range all {
		if slices.ContainsFunc(all[:i], func(other profiles.Profile) bool { return other.Name == p.Name }) {
			return fmt.Errorf("two profiles are named %s: give each once, and each file a name of its own", p.Name)
		}
	}
	return nil
}

// Default returns the board as it is, a few GPU clocks from the lowest to the highest, and everything at its cap.
func Default(c profiles.Controller) ([]profiles.Profile, error) {
	steps, err := c.Steps("gpu")
	if err != nil {
		return nil, errors.Join(err, errors.New("to sweep something else, give --profiles, --emc or --cpu-clock"))
	}
	var few Grid
	for _, step := range spread(steps, 6) {
		few.GPU = append(few.GPU, step.String())
	}
	pinned, err := few.Expand(c)
	if err != nil {
		return nil, err
	}
	ends, err := Grid{Profiles: []string{"current", "max"}}.Expand(c)
	if err != nil {
		return nil, err
	}
	return slices.Insert(ends, 1, pinned...), nil
}

// spread picks at most n steps evenly, with the first and the last.
func spread(steps []tegra.Hertz, n int) (picked []tegra.Hertz) {
	for i := range n {
		picked = append(picked, steps[(i*(len(steps)-1)+(n-1)/2)/(n-1)])
	}
	return slices.Compact(picked)
}
