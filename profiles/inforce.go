package profiles

import (
	"slices"
	"strings"

	"jetlag/tegra"
)

// InForce names the profile that the board is under, whichever jetlag has applied it and however. Profiles that add to
// each other are joined by "+". The name ends in " (altered)" if something else has moved one of its knobs since.
// A board that something else has set just as "max" would, like jetson_clocks, is under "max".
//
// The name is empty if no profile is known to be in force. It needs no root.
func (c Controller) InForce() (name string, knobs int) {
	_, j, found, err := c.inspect()
	switch {
	case err != nil:
		return "", 0
	case len(j.Knobs) == 0:
		return found.likeMax()
	}
	var setters []string
	altered := false
	for knobName, e := range j.Knobs {
		// A session's profile covers the kept one. A journal of release 1 does not say which profile set a knob.
		if e.Before == nil {
			setters = append(setters, e.Profile)
			altered = altered || e.Applied != nil && found.knob(knobName).hasLeft(*e.Applied)
		}
	}
	names := slices.DeleteFunc(slices.Clone(j.Profiles), func(name string) bool {
		return !slices.Contains(setters, name) && !slices.Contains(setters, "")
	})
	if j.unfinished() && j.Session != "" {
		names = moveToEnd(names, j.Session)
	}
	name = strings.Join(names, "+")
	if altered && name != "" {
		name += " (altered)"
	}
	return name, len(j.Knobs)
}

// Revision differs whenever a jetlag has changed the clocks. It asks no driver anything, so it tells cheaply when to
// call [Controller.InForce] again.
func (c Controller) Revision() string {
	s, err := c.findStore()
	if err != nil {
		return ""
	}
	text, _, _ := readPlain(s.Journal)
	return string(text)
}

// hasLeft reports whether a knob is known to be at another setting. One that is nil cannot be seen.
func (k *knob) hasLeft(s tegra.Setting) bool {
	switch {
	case k == nil || k.unknown != nil:
		return false
	case k.Lock:
		// A lock reads as its bus's rate, which others may raise, and which may be a step just under a round figure.
		return k.found.Max < s.Max-s.Max/100
	case s.Choice != "":
		return k.found.Choice != s.Choice
	}
	return k.found != s
}

// likeMax returns "max" if applying that would change nothing.
func (s *survey) likeMax() (name string, knobs int) {
	p := maxProfile()
	if s.needsRoot() {
		p.EMC = Clock{}
	}
	// Heat does not end a profile. A throttle lowers both limits of a pinned clock, and only the upper one of others.
	for _, k := range s.knobs {
		if k.hasLimits() && k.unknown != nil && k.found.Max > 0 {
			k.unknown = nil
			k.modeCap = 0
		}
	}
	plan, err := s.plan(p)
	differs := func(c Change) bool { return s.knob(c.Knob.Name).hasLeft(c.To) }
	isLowered := func(k *knob) bool { return k.hasLimits() && k.ceiling < k.modeCap }
	if err != nil || s.knob("gpu") == nil || slices.ContainsFunc(plan.Changes, differs) ||
		slices.ContainsFunc(s.knobs, isLowered) {
		return "", 0
	}
	return p.Name, len(plan.Changes)
}
