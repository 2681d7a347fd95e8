// Package clockgrid turns the clock flags of any command into profiles.
package clockgrid

import (
	"fmt"
	"slices"
	"strings"

	"jetlag/profiles"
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

// AsksForSearch reports whether a sweep is left to choose its profiles, and whether also among the memory's steps.
func (g Grid) AsksForSearch() (isSearch, withMemory bool) {
	if withMemory = len(g.EMC) == 1 && strings.EqualFold(g.EMC[0], "all"); withMemory {
		g.EMC = nil
	}
	return g.IsEmpty(), withMemory
}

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
