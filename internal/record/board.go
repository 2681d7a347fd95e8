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
	// Search is there if the sweep chose its profiles as it went. Only the last manifest then has them, and the order.
	Search *Search `json:"search,omitempty"`
}

// Search has the steps among which a sweep searched, lowest first. A clock with none was left alone.
type Search struct {
	GPUMHz []float64 `json:"gpu_mhz,omitempty"`
	EMCMHz []float64 `json:"emc_mhz,omitempty"`
	CPUMHz []float64 `json:"cpu_mhz,omitempty"`
}

// These name the profiles that a sweep's pick is set against.
const (
	FastestProfile   = "max"
	UntouchedProfile = "current"
	FreedProfile     = "governors" // takes the place of current in a search on a board whose clocks were pinned
)

// The stages of a search.
const (
	StageScreen    = "screen"    // a short round, which can drop a profile but not pass it
	StageConfirm   = "confirm"   // fresh frames of a candidate
	StageReference = "reference" // a short round between those, to set the candidate against
)

// Trial says what a round of a sweep was. Sweeps of release 1 have none.
type Trial struct {
	Profile  Profile `json:"profile"`
	LengthUS float64 `json:"length_us"`       // as it was planned
	Stage    string  `json:"stage,omitempty"` // only in a search
	// Strictness divides the limit on the miss rate, to make up for the chances that earlier candidates had.
	Strictness float64 `json:"strictness,omitempty"`
}

// Round ends a round of a sweep, and holds what the last batch of a run would. A round without it was cut short.
type Round struct {
	Tally Tally  `json:"tally"`
	End   End    `json:"end"`
	Trial *Trial `json:"trial,omitempty"`
}
