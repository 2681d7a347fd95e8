package record

import (
	"iter"
	"math"
	"strings"
)

// Board is the Jetson that a run was on.
type Board struct {
	Model     string `json:"model,omitempty"`
	Family    string `json:"family,omitempty"`
	L4T       string `json:"l4t,omitempty"`
	JetPack   string `json:"jetpack,omitempty"`
	PowerMode string `json:"power_mode,omitempty"`
}

// Profile is a set of clock settings that jetlag applied.
type Profile struct {
	Name     string    `json:"name"`
	TOML     string    `json:"toml"`
	Knobs    int       `json:"knobs"` // how many it sets
	Requests []Request `json:"requests,omitempty"`
}

// Request is what a profile asked of one clock.
type Request struct {
	Clock  string  `json:"clock"`
	MinMHz float64 `json:"min_mhz"`
	MaxMHz float64 `json:"max_mhz"`
}

// Admits reports whether a reading of the clock is as requested.
func (r Request) Admits(mhz float64) bool {
	// The kernel reports the other clocks from its own tables, but counts a CPU's cycles.
	slack := 0.005
	if strings.HasPrefix(r.Clock, "cpu") {
		slack = 0.05
	}
	return mhz >= r.MinMHz*(1-slack) && mhz <= r.MaxMHz*(1+slack)
}

// Readings are some readings of one sensor. A reading that failed has no entry.
type Readings struct {
	Name   string    `json:"name"`
	Unit   string    `json:"unit"`
	AtUS   []int64   `json:"at_us"` // since the manifest's origin, like the frames
	Values []float64 `json:"values"`
}

// All yields each reading's time in µs, and its value. It passes over values that no sensor gives,
// such as NaN, which a forged file may hold.
func (s Readings) All() iter.Seq2[int64, float64] {
	return func(yield func(int64, float64) bool) {
		for i, value := range s.Values[:min(len(s.Values), len(s.AtUS))] {
			plausible := math.Abs(value) < 1e18
			if plausible && !yield(s.AtUS[i], value) {
				return
			}
		}
	}
}

// Last returns the last of [Readings.All], if there is one.
func (s Readings) Last() (atUS int64, value float64, ok bool) {
	for atUS, value = range s.All() {
		ok = true
	}
	return atUS, value, ok
}

// Sweep is the part of a manifest that only a sweep has.
type Sweep struct {
	Profiles []Profile `json:"profiles"`
	Order    []int     `json:"order"` // the profile of each planned round, from 0
	SettleUS float64   `json:"settle_us"`
}

// Round ends a round of a sweep, and holds what the last batch of a run would. A round without it was cut short.
type Round struct {
	Tally Tally `json:"tally"`
	End   End   `json:"end"`
}
