package sweepstats

import (
	"cmp"
	"math"
	"slices"
)

// A Dependence says how the work's median time went with one clock, between two profiles that differ only in that.
type Dependence struct {
	Clock string `json:"clock"` // gpu, emc or cpu
	// Share is the part of the time at the lower clock that scales with it: of k/clock + b, the first term.
	Share   float64 `json:"share"`
	FromMHz float64 `json:"from_mhz"`
	ToMHz   float64 `json:"to_mhz"`
}

// sweptClocks are as a profile's requests name them.
var sweptClocks = []string{"gpu", "emc", "cpu0"}

// shortName leaves out the number of the CPU's first cluster, which stands for all.
func shortName(clock string) string {
	if clock == "cpu0" {
		return "cpu"
	}
	return clock
}

// leastBinding is the share below which a clock is not said to bound the work.
const leastBinding = 0.2

// findBound measures each clock's share of the time, as near to a profile as the sweep has come.
func (s *Summary) findBound(near *Profile) {
	for _, clock := range sweptClocks {
		slower, faster := s.pairFor(clock, near)
		if slower == nil {
			continue
		}
		from := slower.Pinned(clock)
		to := faster.Pinned(clock)
		share := (1 - faster.Figures[Work].Value/slower.Figures[Work].Value) / (1 - from/to)
		d := Dependence{Clock: shortName(clock), Share: rounded(min(max(share, 0), 1)), FromMHz: from, ToMHz: to}
		s.Dependences = append(s.Dependences, d)
	}
	slices.SortStableFunc(s.Dependences, func(a, b Dependence) int { return cmp.Compare(b.Share, a.Share) })
	if len(s.Dependences) > 0 && s.Dependences[0].Share >= leastBinding {
		s.BoundBy = s.Dependences[0].Clock
	}
}

// pairFor returns the two nearest profiles that differ in one clock only, and by enough to tell from noise.
func (s *Summary) pairFor(clock string, near *Profile) (slower, faster *Profile) {
	const apart, wellApart = 1.1, 1.25
	usable := slices.DeleteFunc(slices.Clone(s.Profiles), func(p *Profile) bool {
		return p.Pinned(clock) <= 0 || p.Figures[Work].Value <= 0 || slices.Contains(p.Unreached(), clock)
	})
	least := math.Inf(1)
	for _, a := range usable {
		for _, b := range usable {
			if b.Pinned(clock) < apart*a.Pinned(clock) || !differOnlyIn(clock, a, b) {
				continue
			}
			// The slower one counts more, since the share is of its time.
			d := 2*distance(a, near) + distance(b, near)
			if b.Pinned(clock) < wellApart*a.Pinned(clock) {
				d++ // A small step magnifies the noise in the two times.
			}
			if d < least {
				least = d
				slower = a
				faster = b
			}
		}
	}
	return slower, faster
}

func differOnlyIn(clock string, a, b *Profile) bool {
	differs := func(other string) bool { return other != clock && a.Pinned(other) != b.Pinned(other) }
	return a.described.Knobs == b.described.Knobs && !slices.ContainsFunc(sweptClocks, differs)
}

func distance(a, b *Profile) (sum float64) {
	for _, clock := range sweptClocks {
		if a.MHz(clock) > 0 && b.MHz(clock) > 0 {
			sum += math.Abs(math.Log(a.MHz(clock) / b.MHz(clock)))
		}
	}
	return sum
}

// Pinned returns the frequency at which the profile pins a clock, in MHz, or zero if it does not.
func (p *Profile) Pinned(clock string) float64 {
	if r := p.Clocks[clock].Requested; r != nil && r.Min == r.Max {
		return r.Min
	}
	return 0
}
