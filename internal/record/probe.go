package record

// The sections of a probe, in the order of its report.
const (
	SectionEmpty    = "empty"
	SectionIdle     = "idle"
	SectionCopy     = "copy"
	SectionOverlap  = "overlap"
	SectionLaunch   = "launch"
	SectionSteady   = "steady"
	SectionStrategy = "strategy"
	SectionBatch    = "batch"
)

// Sections lists them all.
var Sections = []string{
	SectionEmpty, SectionIdle, SectionCopy, SectionOverlap, SectionLaunch, SectionSteady, SectionStrategy, SectionBatch,
}

// The roles of cases that are read together, in a group.
const (
	RoleCopy       = "copy"        // a copy alone
	RoleBehind     = "behind"      // that copy, enqueued behind a kernel that runs for HoldUS
	RolePin        = "pin"         // allocating pinned memory (submit), and freeing it (wait)
	RoleOneStream  = "one stream"  // two pieces of work, in turn
	RoleTwoStreams = "two streams" // the same, side by side
	RoleAlone      = "alone"       // one of the pieces
)

// Probe is the part of a manifest that only a probe has.
type Probe struct {
	Rounds  int       `json:"rounds"`
	Visits  int       `json:"visits"` // planned, in all rounds
	Cases   []Case    `json:"cases"`
	Skipped []Skipped `json:"skipped,omitempty"`
}

// Case is one thing that a probe measures. Only the fields that bear on it are set.
type Case struct {
	Section string `json:"section"`
	Name    string `json:"name"`
	Group   string `json:"group,omitempty"`
	Role    string `json:"role,omitempty"`

	Strategy *Strategy `json:"strategy,omitempty"`
	Bytes    int64     `json:"bytes,omitempty"`
	Events   int       `json:"events,omitempty"`
	Launches int       `json:"launches,omitempty"` // of the kernel in one sample, if more than one
	GapUS    float64   `json:"gap_us,omitempty"`   // idle before each sample
	HoldUS   float64   `json:"hold_us,omitempty"`
	WindowUS float64   `json:"window_us,omitempty"` // of events in a frame
}

// Skipped is a case that could not be measured, or a whole section if Name is empty.
type Skipped struct {
	Section string `json:"section"`
	Name    string `json:"name,omitempty"`
	Reason  string `json:"reason"`
}
