package fleet

import (
	"cmp"
	"maps"
	"strings"
)

// A Setting is what a board was while it ran something. Its labels are shared, and are never changed.
type Setting struct {
	Model, JetPack, Profile string
	Labels                  map[string]string
}

// Over returns the setting with what it lacks taken from another, such as that of the board's agent.
// A profile is never taken, since a run without one had none.
func (s Setting) Over(other Setting) Setting {
	s.Model = cmp.Or(s.Model, other.Model)
	s.JetPack = cmp.Or(s.JetPack, other.JetPack)
	if len(s.Labels) == 0 {
		s.Labels = other.Labels
	} else if len(other.Labels) > 0 {
		both := maps.Clone(other.Labels)
		maps.Copy(both, s.Labels)
		s.Labels = both
	}
	return s
}

// Setting returns that of the board's latest run, so that its misses stay under the labels that it had.
func (b *Board) Setting() *Setting {
	latest := cmp.Or(b.Latest, &Run{})
	own := Setting{Profile: latest.Profile, Labels: latest.Labels}
	return new(own.Over(Setting{Model: b.Model, JetPack: b.JetPack, Labels: b.Labels}))
}

// A Property reads one value of a setting.
type Property func(*Setting) string

// LabelPrefix makes the name of a property from that of a label.
const LabelPrefix = "label:"

// PropertyNamed returns model, jetpack, profile or label:NAME, and nil for any other.
func PropertyNamed(name string) Property {
	switch label, isLabel := strings.CutPrefix(name, LabelPrefix); {
	case isLabel:
		return func(s *Setting) string { return s.Labels[label] }
	case name == "model":
		return func(s *Setting) string { return s.Model }
	case name == "jetpack":
		return func(s *Setting) string { return s.JetPack }
	case name == "profile":
		return func(s *Setting) string { return s.Profile }
	}
	return nil
}

// ChangedTo returns the names of the properties in which a later setting differs.
func (s *Setting) ChangedTo(later *Setting) (properties []string) {
	if s.JetPack != later.JetPack {
		properties = append(properties, "jetpack")
	}
	if s.Profile != later.Profile {
		properties = append(properties, "profile")
	}
	for label, value := range later.Labels {
		if s.Labels[label] != value {
			properties = append(properties, LabelPrefix+label)
		}
	}
	return properties
}
