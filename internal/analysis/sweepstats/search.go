package sweepstats

import (
	"fmt"
	"slices"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
)

// Search says how much of its space a search has tried, besides the references.
type Search struct {
	Settings int `json:"settings"`
	Tried    int `json:"tried"`
	// NeverTried has the GPU's steps for each of the memory's, and then the CPU's steps.
	NeverTried []Steps `json:"never_tried,omitempty"`
}

// Steps are some steps of one clock, lowest first.
type Steps struct {
	Clock  string    `json:"clock"`
	EMCMHz float64   `json:"at_emc_mhz,omitempty"`
	MHz    []float64 `json:"mhz"`
}

// IsReference reports whether the profile is one that a pick is set against.
func (p *Profile) IsReference() bool {
	return slices.Contains([]string{record.FastestProfile, record.UntouchedProfile, record.FreedProfile}, p.Name)
}

// IsDropped reports whether a search has given the profile up. Where the limit is loose, no short round can fail by
// the verdict, so it is enough that most frames missed.
func (p *Profile) IsDropped() bool {
	mostlyMisses := p.Proof.OverLimit && p.Margin != nil && p.Margin.MedianShare() > 1
	return p.Stage != "" && (p.Verdict == analysis.Fail || len(p.Doubts) > 0 || mostlyMisses)
}

// mayBePicked keeps a search from picking what it has not confirmed.
func (p *Profile) mayBePicked() bool {
	return p.Verdict == analysis.Pass && (p.Stage == "" || p.Stage == record.StageConfirm)
}

// Fastest returns the profile max, or nil if the sweep has no times of it.
func (s *Summary) Fastest() *Profile {
	i := slices.IndexFunc(s.Profiles, func(p *Profile) bool { return p.Name == record.FastestProfile })
	if i < 0 || s.Profiles[i].Margin == nil {
		return nil
	}
	return s.Profiles[i]
}

// withoutHopeless leaves out the settings that have not failed only for lack of frames. Rare misses slip through a
// screening, so if max and every candidate have too many, there is no hope for a setting that is no faster than max.
func (s *Summary) withoutHopeless(measured []*Profile) []*Profile {
	const faster = 0.97
	fastest := s.Fastest()
	isCandidate := func(p *Profile) bool { return p.Stage == record.StageConfirm }
	mayHold := func(p *Profile) bool { return isCandidate(p) && !p.Proof.OverLimit }
	if !s.Complete || s.Interrupted || fastest == nil || fastest.Verdict != analysis.Fail ||
		!slices.ContainsFunc(measured, isCandidate) || slices.ContainsFunc(measured, mayHold) {
		return measured
	}
	rest := slices.DeleteFunc(slices.Clone(measured), func(p *Profile) bool {
		return !p.IsDropped() && p.Margin != nil && p.Margin.MedianShare() > faster*fastest.Margin.MedianShare()
	})
	if len(rest) < len(measured) {
		s.caveat("some settings had too few frames to fail by themselves, but they are no faster than max, which fails")
	}
	return rest
}

// holdBack takes back a pass that a search must not give: on a screening's frames, by which the profile was chosen, or
// on a later chance by too little.
func (p *Profile) holdBack(strictness float64) {
	if p.Verdict != analysis.Pass {
		return
	}
	g := *p.Gate
	switch {
	case p.Stage == record.StageScreen:
		g.Reason = "it was only screened, and not confirmed on fresh frames"
	case strictness > 1 && g.Upper*strictness > g.MaxMiss:
		g.Reason = fmt.Sprintf("the miss rate may be as high as %.3g%%, and a pass needs it below %.3g%%. That is "+
			"stricter than the limit of %g%% because this was not the search's first try, and with enough tries "+
			"one would pass by luck", g.Upper, g.MaxMiss/strictness, g.MaxMiss)
	default:
		return
	}
	p.Verdict = analysis.Inconclusive
	p.Gate = &g
}

func describeSearch(space *record.Search, profiles []*Profile) *Search {
	tried := slices.DeleteFunc(slices.Clone(profiles), (*Profile).IsReference)
	s := &Search{Settings: len(space.GPUMHz) * max(len(space.EMCMHz), 1) * max(len(space.CPUMHz), 1), Tried: len(tried)}
	add := func(clock string, steps []float64, emc float64) {
		had := map[float64]bool{}
		for _, p := range tried {
			if emc == 0 || p.Pinned("emc") == emc {
				had[p.Pinned(clock)] = true
			}
		}
		if rest := slices.DeleteFunc(slices.Clone(steps), func(step float64) bool { return had[step] }); len(rest) > 0 {
			s.NeverTried = append(s.NeverTried, Steps{Clock: shortName(clock), EMCMHz: emc, MHz: rest})
		}
	}
	for _, emc := range space.EMCMHz {
		add("gpu", space.GPUMHz, emc)
	}
	if len(space.EMCMHz) == 0 {
		add("gpu", space.GPUMHz, 0)
	}
	add("cpu0", space.CPUMHz, 0)
	return s
}
