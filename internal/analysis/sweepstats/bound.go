package sweepstats

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// A Dependence says how the work's median time went with one clock, over the pairs of profiles that differ only in it.
type Dependence struct {
	Clock string `json:"clock"` // gpu, emc or cpu
	// Share is the weighted median of the pairs'. That of a pair is the part of the time at its lower clock that scales
	// with the clock: of k/clock + b, the first term.
	Share   float64 `json:"share"`
	Pairs   int     `json:"pairs"`
	FromMHz float64 `json:"from_mhz"` // the lowest of any pair
	ToMHz   float64 `json:"to_mhz"`   // the highest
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

// A pair is two profiles that differ in one clock only.
type pair struct {
	slower, faster *Profile
	weight         float64
}

// gain is the part of the slower one's time that the faster one saves.
func (p pair) gain() float64 { return 1 - p.faster.Figures[Work].Value/p.slower.Figures[Work].Value }

// isClear reports whether the gain is more than two standard errors, given the scatter of a round.
func (p pair) isClear(scatter float64) bool {
	const least = 0.01 // Single rounds show no scatter, yet have some.
	standardError := scatter * math.Sqrt(1/float64(len(p.slower.Rounds))+1/float64(len(p.faster.Rounds)))
	return p.gain() > max(2*standardError, least)
}

// findBound measures each clock's share of the time near a profile. One round can be far off, so all pairs have a say.
func (s *Summary) findBound(near *Profile) {
	scatter := s.scatter()
	for _, clock := range sweptClocks {
		asked := s.pairsFor(clock)
		pairs := preferWellApart(clock, slices.DeleteFunc(slices.Clone(asked), func(p pair) bool {
			return slices.Contains(p.slower.Unreached(), clock) || slices.Contains(p.faster.Unreached(), clock)
		}))
		weigh(pairs, near, scatter)
		unclear := slices.DeleteFunc(slices.Clone(pairs), func(p pair) bool { return p.isClear(scatter) })
		switch {
		case len(asked) == 0:
		case len(pairs) == 0:
			s.NotAsRequested = append(s.NotAsRequested, shortName(clock))
		case 2*weightOf(unclear) >= weightOf(pairs):
			s.WithinNoise = append(s.WithinNoise, shortName(clock))
		default:
			s.Dependences = append(s.Dependences, dependenceOn(clock, pairs))
		}
	}
	slices.SortStableFunc(s.Dependences, func(a, b Dependence) int { return cmp.Compare(b.Share, a.Share) })
	if len(s.Dependences) > 0 && s.Dependences[0].Share >= leastBinding {
		s.BoundBy = s.Dependences[0].Clock
	}
}

// weigh favours the pairs near a profile, since the shares change with the clocks. Where the rounds scatter much, the
// few that are near cannot be trusted, and all count alike.
func weigh(pairs []pair, near *Profile, scatter float64) {
	const calm = 0.02
	for i, p := range pairs {
		pairs[i].weight = 1
		if scatter <= calm {
			pairs[i].weight = math.Exp(-2 * distance(p.slower, near))
		}
	}
}

func weightOf(pairs []pair) (sum float64) {
	for _, p := range pairs {
		sum += p.weight
	}
	return sum
}

// distance leaves out a clock that did not follow its request, since that says nothing of where it ran.
func distance(a, b *Profile) (sum float64) {
	unreached := slices.Concat(a.Unreached(), b.Unreached())
	for _, clock := range sweptClocks {
		if a.MHz(clock) > 0 && b.MHz(clock) > 0 && !slices.Contains(unreached, clock) {
			sum += math.Abs(math.Log(a.MHz(clock) / b.MHz(clock)))
		}
	}
	return sum
}

func dependenceOn(clock string, pairs []pair) Dependence {
	d := Dependence{Clock: shortName(clock), Pairs: len(pairs), FromMHz: math.Inf(1)}
	var shares, weights []float64
	for _, p := range pairs {
		from := p.slower.Pinned(clock)
		to := p.faster.Pinned(clock)
		shares = append(shares, p.gain()/(1-from/to))
		weights = append(weights, p.weight)
		d.FromMHz = min(d.FromMHz, from)
		d.ToMHz = max(d.ToMHz, to)
	}
	stat.SortWeighted(shares, weights)
	d.Share = rounded(min(stat.Quantile(0.5, stat.Empirical, shares, weights), 1))
	return d
}

// scatter is the standard deviation of the work's time between rounds of the same profile, as a part of that time.
func (s *Summary) scatter() float64 {
	var squares, freedom float64
	for _, p := range s.Profiles {
		var logs []float64
		for _, round := range p.Rounds {
			if us := round.Figures[Work]; us > 0 {
				logs = append(logs, math.Log(us))
			}
		}
		if n := float64(len(logs)); n > 1 {
			squares += (n - 1) * stat.Variance(logs, nil)
			freedom += n - 1
		}
	}
	return math.Sqrt(squares / max(freedom, 1))
}

// pairsFor returns the pairs that asked for different steps of one clock, and for nothing else that differs.
func (s *Summary) pairsFor(clock string) (pairs []pair) {
	const apart = 1.1
	usable := slices.DeleteFunc(slices.Clone(s.Profiles), func(p *Profile) bool {
		return p.Pinned(clock) <= 0 || p.Figures[Work].Value <= 0
	})
	for _, a := range usable {
		for _, b := range usable {
			if b.Pinned(clock) >= apart*a.Pinned(clock) && differOnlyIn(clock, a, b) {
				pairs = append(pairs, pair{slower: a, faster: b})
			}
		}
	}
	return pairs
}

// preferWellApart leaves out the small steps if there are others, since they magnify the noise in the two times.
func preferWellApart(clock string, pairs []pair) []pair {
	const wellApart = 1.25
	isNarrow := func(p pair) bool { return p.faster.Pinned(clock) < wellApart*p.slower.Pinned(clock) }
	if wide := slices.DeleteFunc(slices.Clone(pairs), isNarrow); len(wide) > 0 {
		return wide
	}
	return pairs
}

func differOnlyIn(clock string, a, b *Profile) bool {
	differs := func(other string) bool { return other != clock && a.Pinned(other) != b.Pinned(other) }
	return a.described.Knobs == b.described.Knobs && !slices.ContainsFunc(sweptClocks, differs)
}

// Pinned returns the frequency at which the profile pins a clock, in MHz, or zero if it does not.
func (p *Profile) Pinned(clock string) float64 {
	if r := p.Clocks[clock].Requested; r != nil && r.Min == r.Max {
		return r.Min
	}
	return 0
}
