package sweepstats

import "jetlag/internal/analysis"

// A Saving is how much less power the pick took than a reference. It is below zero if the pick took more.
type Saving struct {
	Against string           `json:"against"`
	Verdict analysis.Verdict `json:"verdict"` // the reference's own
	// These are absent unless both have a power reading.
	Watts   *float64 `json:"watts,omitempty"`
	Percent *float64 `json:"percent,omitempty"`
	// Clear says that the two intervals do not meet.
	Clear bool `json:"clear"`
	// Fails says that the reference has failed, or that a search has dropped it.
	Fails bool `json:"-"`
}

func savingsOf(pick *Profile, measured []*Profile) (all []Saving) {
	for _, p := range measured {
		if !p.IsReference() || p == pick {
			continue
		}
		saving := Saving{Against: p.Name, Verdict: p.Verdict, Fails: p.Verdict == analysis.Fail || p.IsDropped()}
		own := pick.Figures[Power]
		other := p.Figures[Power]
		if own.Value > 0 && other.Value > 0 {
			saving.Watts = new(rounded(other.Value - own.Value))
			saving.Percent = new(rounded(100 * (1 - own.Value/other.Value)))
			saving.Clear = own.Low != nil && other.Low != nil && (*own.High < *other.Low || *other.High < *own.Low)
		}
		all = append(all, saving)
	}
	return all
}
