package recent

import (
	"cmp"
	"slices"
	"strings"

	"jetlag/internal/record"
)

// State says in a word how a pipeline or a chain stands.
type State string

// The states.
const (
	Silent   State = "silent"   // it has broken off its rhythm
	Absent   State = "absent"   // the budgets file asks for it, and it has made no frame
	Stale    State = "stale"    // nothing comes from its recorder
	Failing  State = "failing"  // it has a miss or a missing frame in the last minute
	InDoubt  State = "doubt"    // something keeps its run from passing
	Missed   State = "missed"   // it has such faults in the last five minutes, but not in the last one
	Unknown  State = "unknown"  // its budget has not been told
	Idle     State = "idle"     // it makes no frames, and need not
	Starting State = "starting" // it has only warm-up
	OK       State = "ok"
	Unjudged State = "unjudged" // it has no budget
	Ended    State = "ended"    // its run has
)

// States lists them, the worst first.
var States = []State{Silent, Absent, Stale, Failing, InDoubt, Missed, Unknown, Idle, Starting, OK, Unjudged, Ended}

// IsFault reports whether something is wrong now, or was in the last five minutes.
func (s State) IsFault() bool { return slices.Index(States, s) <= slices.Index(States, Missed) }

// IsMute reports whether frames are owed, and none is seen.
func (s State) IsMute() bool { return s == Silent || s == Absent || s == Stale }

// Counts are of a span of time. A chain's frames are its messages.
type Counts struct {
	Frames  int64 `json:"frames"`
	Misses  int64 `json:"misses"`
	Missing int64 `json:"missing"`
}

func (c Counts) plus(other Counts) Counts {
	return Counts{c.Frames + other.Frames, c.Misses + other.Misses, c.Missing + other.Missing}
}

// Faults counts the misses and the missing frames, which weigh the same.
func (c Counts) Faults() int64 { return c.Misses + c.Missing }

// BadShare returns the share of the periods that had a fault.
func (c Counts) BadShare() float64 { return float64(c.Faults()) / float64(max(c.Frames+c.Missing, 1)) }

// Row is how a pipeline or a chain stands. Its JSON keys are a contract; what is not known is absent.
type Row struct {
	Name     string  `json:"name"`
	IsChain  bool    `json:"chain,omitempty"`
	Run      string  `json:"run"`
	State    State   `json:"state"`
	BudgetUS float64 `json:"budget_us,omitempty"`
	// RateHz is of the last seconds, and P99US of the last minute. Both are absent unless its frames still come.
	RateHz *float64 `json:"rate_hz,omitempty"`
	P99US  *float64 `json:"p99_us,omitempty"`

	Minute      Counts `json:"last_minute"`
	FiveMinutes Counts `json:"last_5_minutes"`
	// QuietS is for how long it has been silent, absent, stale or idle, and EndedS how long ago its run ended.
	QuietS float64  `json:"quiet_s,omitempty"`
	EndedS *float64 `json:"ended_s,omitempty"`

	// These tell of its latest fault, however long ago.
	FaultAgoS *float64 `json:"fault_ago_s,omitempty"`
	Cause     string   `json:"cause,omitempty"`
	Hop       string   `json:"hop,omitempty"`

	Doubt *record.Doubt `json:"doubt,omitempty"`
	// History has a character for each 5 s, the latest last. See [Step].
	History string `json:"history,omitempty"`
}

// Step is a character of a history. The digits 0 to 7 are the slowest frame, in eighths of the budget or else of the
// slowest of all.
type Step = byte

// The other steps.
const (
	NoFrame     Step = ' '
	WithMiss    Step = '!'
	WithMissing Step = '?' // and no miss
)

// UsedShare returns how much of its budget its p99 takes, or zero if either is unknown.
func (r *Row) UsedShare() float64 {
	if r.P99US == nil || r.BudgetUS <= 0 {
		return 0
	}
	return *r.P99US / r.BudgetUS
}

// Sort puts the worst first. Healthy ones go by name, chains first, so that they keep their places on a screen.
func Sort(rows []Row) {
	kind := func(r *Row) int {
		if r.IsChain {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(rows, func(x, y Row) int {
		return cmp.Or(
			slices.Index(States, x.State)-slices.Index(States, y.State),
			cmp.Compare(y.Minute.BadShare(), x.Minute.BadShare()),
			cmp.Compare(y.FiveMinutes.BadShare(), x.FiveMinutes.BadShare()),
			kind(&x)-kind(&y),
			strings.Compare(x.Name, y.Name))
	})
}
