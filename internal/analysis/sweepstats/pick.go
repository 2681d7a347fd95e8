package sweepstats

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
)

// Pick is the cheapest profile that holds the budget.
type Pick struct {
	Name string `json:"name"`
	By   string `json:"by"` // "power", or "clocks" where there is no monitor
	// TiedWith holds the budget too, at no detectably higher power.
	TiedWith []string `json:"tied_with,omitempty"`
	TOML     string   `json:"toml"`
	Margin   *Margin  `json:"margin,omitempty"`
	Savings  []Saving `json:"savings,omitempty"`
}

// The values of [Pick.By].
const (
	byPower  = "power"
	byClocks = "clocks"
)

// cheapestFirst returns the profiles that have a finished round, and what they are sorted by.
// That is power only if all of them have a reading, but for those that a search has dropped.
func cheapestFirst(profiles []*Profile) (measured []*Profile, by string) {
	measured = slices.DeleteFunc(slices.Clone(profiles), func(p *Profile) bool { return len(p.Rounds) == 0 })
	slices.SortStableFunc(measured, compareClocks)
	lacksPower := func(p *Profile) bool { return p.Figures[Power].Value <= 0 && !p.IsDropped() }
	if slices.ContainsFunc(measured, lacksPower) {
		return measured, byClocks
	}
	slices.SortStableFunc(measured, func(a, b *Profile) int {
		return cmp.Compare(a.Figures[Power].Value, b.Figures[Power].Value)
	})
	return measured, byPower
}

// choose sets the pick, the caveats and the verdict.
func (s *Summary) choose() {
	measured, by := cheapestFirst(s.Profiles)
	if unmeasured := len(s.Profiles) - len(measured); unmeasured > 0 {
		s.caveat("%d of %d profiles have no finished round", unmeasured, len(s.Profiles))
	}
	at := slices.IndexFunc(measured, (*Profile).mayBePicked)
	var cheaper []*Profile
	if at >= 0 {
		cheaper = measured[:at]
		s.pick(measured[at], by, measured[at+1:])
		s.Pick.Savings = savingsOf(measured[at], measured)
		s.findBound(measured[at])
	} else {
		cheaper = s.withoutHopeless(measured)
		if nearest := nearestToBudget(cheaper); nearest != nil {
			s.Nearest = nearest.Name
			s.findBound(nearest)
		}
	}
	open := slices.DeleteFunc(slices.Clone(cheaper), func(p *Profile) bool {
		return p.Verdict == analysis.Fail || at >= 0 && (p.IsDropped() || isWithinNoise(p, measured[at]))
	})
	if len(s.Doubts) == 0 { // A doubt leaves them all open, and is told by itself.
		s.noteOpen(open)
	}
	switch {
	case s.Pick != nil && s.Complete && !s.Interrupted:
		s.Verdict = analysis.Pass
	case s.Pick == nil && len(open) == 0 && len(measured) == len(s.Profiles) && len(measured) > 0:
		s.Verdict = analysis.Fail
	default:
		s.Verdict = analysis.Inconclusive
	}
}

// noteOpen tells of the profiles that did not fail, and would be cheaper than the pick if there is one.
func (s *Summary) noteOpen(open []*Profile) {
	if len(open) == 0 {
		return
	}
	unsettled := names(open) + " neither passed nor failed"
	if s.Search != nil {
		unsettled = names(open) + " neither failed nor got confirmed"
	}
	if s.Pick != nil {
		unsettled += ", and would be cheaper"
	}
	// One that was given its full chance has the most to tell.
	told := open[max(slices.IndexFunc(open, func(p *Profile) bool { return p.Stage == record.StageConfirm }), 0)]
	s.caveat("%s; for %s, %s", unsettled, told.Name, told.Gate.Reason)
}

// isWithinNoise reports whether a screened profile seems cheaper than the pick only by a few seconds' power readings.
func isWithinNoise(p, pick *Profile) bool {
	const noise = 0.02
	watts := p.Figures[Power].Value
	return p.Stage == record.StageScreen && watts > 0 && watts > (1-noise)*pick.Figures[Power].Value
}

func nearestToBudget(measured []*Profile) (nearest *Profile) {
	for _, p := range measured {
		if p.Margin != nil && (nearest == nil || p.Margin.Percent > nearest.Margin.Percent) {
			nearest = p
		}
	}
	return nearest
}

func (s *Summary) pick(best *Profile, by string, dearer []*Profile) {
	s.Pick = &Pick{Name: best.Name, By: by, TOML: best.described.TOML, Margin: best.Margin}
	for _, p := range dearer {
		own, other := best.Figures[Power], p.Figures[Power]
		overlaps := own.High != nil && other.Low != nil && *other.Low <= *own.High
		if by == byPower && p.Verdict == analysis.Pass && overlaps {
			s.Pick.TiedWith = append(s.Pick.TiedWith, p.Name)
		}
	}
	for _, clock := range []string{"gpu", "emc"} {
		known := func(p *Profile) bool { return p.Verdict == analysis.Pass && p.MHz(clock) > 0 }
		if by == byClocks && !known(best) && slices.ContainsFunc(dearer, known) {
			s.caveat("under %s, the %s clock was neither set nor measured, so another profile may be cheaper",
				best.Name, clock)
		}
	}
	wasFreed := func(p *Profile) bool { return p.Name == record.FreedProfile }
	if s.Search != nil && slices.ContainsFunc(s.Profiles, wasFreed) {
		s.caveat("the clocks were pinned when the sweep began; whatever else was set then, such as a locked memory " +
			"clock or no idling, stayed in force, and the pick may need it")
	}
	if best.ThrottledRounds > 0 {
		s.caveat("%s was throttled in %d of its %d rounds, so it may not hold for long",
			best.Name, best.ThrottledRounds, len(best.Rounds))
	}
	if missed := best.Unreached(); len(missed) > 0 {
		s.caveat("under %s, %s did not run as requested", best.Name, strings.Join(missed, " and "))
	}
}

func (s *Summary) caveat(format string, args ...any) {
	s.Caveats = append(s.Caveats, fmt.Sprintf(format, args...))
}

// Unreached returns the clocks that did not run as requested.
func (p *Profile) Unreached() (clocks []string) {
	for _, name := range slices.Sorted(maps.Keys(p.Clocks)) {
		if reached := p.Clocks[name].Reached; reached != nil && !*reached {
			clocks = append(clocks, name)
		}
	}
	return clocks
}

// compareClocks orders by the GPU's clock, then the memory's and the CPU's, and then by how much a profile changes.
func compareClocks(a, b *Profile) int {
	return cmp.Or(
		cmp.Compare(a.MHz("gpu"), b.MHz("gpu")),
		cmp.Compare(a.MHz("emc"), b.MHz("emc")),
		cmp.Compare(a.MHz("cpu0"), b.MHz("cpu0")),
		cmp.Compare(a.described.Knobs, b.described.Knobs),
	)
}

// MHz is where a clock was pinned, or else what it ran at, or else its floor.
func (p *Profile) MHz(name string) float64 {
	c := p.Clocks[name]
	switch {
	case c.Requested != nil && (c.Requested.Min == c.Requested.Max || c.Achieved == nil):
		return c.Requested.Min
	case c.Achieved != nil:
		return c.Achieved.Mean
	}
	return 0
}

// names lists the first few, for a message.
func names(profiles []*Profile) string {
	const most = 3
	var list []string
	for _, p := range profiles[:min(len(profiles), most)] {
		list = append(list, p.Name)
	}
	if len(profiles) > most {
		list = append(list, fmt.Sprintf("%d more", len(profiles)-most))
	}
	return strings.Join(list, ", ")
}
