package sweepstats

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"jetlag/internal/analysis"
)

// Pick is the cheapest profile that holds the budget.
type Pick struct {
	Name string `json:"name"`
	By   string `json:"by"` // "power", or "clocks" where there is no monitor
	// TiedWith holds the budget too, at no detectably higher power.
	TiedWith []string `json:"tied_with,omitempty"`
	TOML     string   `json:"toml"`
}

// The values of [Pick.By].
const (
	byPower  = "power"
	byClocks = "clocks"
)

// cheapestFirst returns the profiles that have a finished round, and what they are sorted by.
// That is power only if all of them have a reading.
func cheapestFirst(profiles []*Profile) (measured []*Profile, by string) {
	measured = slices.DeleteFunc(slices.Clone(profiles), func(p *Profile) bool { return len(p.Rounds) == 0 })
	slices.SortStableFunc(measured, compareClocks)
	if slices.ContainsFunc(measured, func(p *Profile) bool { return p.Figures[Power].Value <= 0 }) {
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
	at := slices.IndexFunc(measured, func(p *Profile) bool { return p.Verdict == analysis.Pass })
	cheaper := measured
	if at >= 0 {
		cheaper = measured[:at]
		s.pick(measured[at], by, measured[at+1:])
	}
	open := slices.DeleteFunc(slices.Clone(cheaper), func(p *Profile) bool { return p.Verdict == analysis.Fail })
	if len(open) > 0 && len(s.Doubts) == 0 { // A doubt leaves them all open, and is told by itself.
		unsettled := names(open) + " neither passed nor failed"
		if s.Pick != nil {
			unsettled += ", and would be cheaper"
		}
		s.caveat("%s; for %s, %s", unsettled, open[0].Name, open[0].Gate.Reason)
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

func (s *Summary) pick(best *Profile, by string, dearer []*Profile) {
	s.Pick = &Pick{Name: best.Name, By: by, TOML: best.described.TOML}
	for _, p := range dearer {
		own, other := best.Figures[Power], p.Figures[Power]
		overlaps := own.High != nil && other.Low != nil && *other.Low <= *own.High
		if by == byPower && p.Verdict == analysis.Pass && overlaps {
			s.Pick.TiedWith = append(s.Pick.TiedWith, p.Name)
		}
	}
	for _, clock := range []string{"gpu", "emc"} {
		known := func(p *Profile) bool { return p.Verdict == analysis.Pass && p.rate(clock) > 0 }
		if by == byClocks && !known(best) && slices.ContainsFunc(dearer, known) {
			s.caveat("under %s, the %s clock was neither set nor measured, so another profile may be cheaper",
				best.Name, clock)
		}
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
		cmp.Compare(a.rate("gpu"), b.rate("gpu")),
		cmp.Compare(a.rate("emc"), b.rate("emc")),
		cmp.Compare(a.rate("cpu0"), b.rate("cpu0")),
		cmp.Compare(a.described.Knobs, b.described.Knobs),
	)
}

// rate is where a clock was pinned, or else what it ran at, or else its floor.
func (p *Profile) rate(name string) float64 {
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
