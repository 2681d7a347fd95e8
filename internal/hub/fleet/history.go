package fleet

import (
	"time"

	"jetlag/internal/analysis/counters"
)

// History is what the boards' frames have been, for longer than those are kept. It answers from memory.
type History interface {
	// Groups splits all that was measured by a property at that time, the group that began first at the start.
	// It also returns how many earlier groups it has left out.
	Groups(within Selection, by Property) (groups []HistoryGroup, omitted int)
	// Change compares what was measured under two values of a property.
	Change(within Selection, by Property, before, after string) Change
	// Trend follows one pipeline or chain through time.
	Trend(within Selection, of Subject, now time.Time) Trend
	// Counters returns what each pipeline and chain of a board has done since this hub started, sorted by subject.
	Counters(board ID) []counters.Counter
}

// A Selection narrows history. The zero value is all of it.
type Selection struct {
	Board ID        // or, with no name, every board
	Since time.Time // An interval that reaches past it counts whole.
}

// The kinds of subject.
const (
	Pipeline = "pipeline"
	Chain    = "chain"
)

// A Subject is a pipeline or a chain. Those of one name are the same on every board, and in every run.
type Subject struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// Figures are of some frames, or of a chain's messages. The percentiles are of end_to_end, and of all those frames.
type Figures struct {
	Frames  int64 `json:"frames"`
	Misses  int64 `json:"misses"`
	Missing int64 `json:"missing"`
	// MissShare counts missing frames too. It is absent where nothing had a budget, and nothing is missing.
	MissShare *float64 `json:"miss_share,omitempty"`
	P50US     *float64 `json:"p50_us,omitempty"`
	P99US     *float64 `json:"p99_us,omitempty"`
	P999US    *float64 `json:"p999_us,omitempty"`
	MaxUS     *float64 `json:"max_us,omitempty"`
	BudgetUS  float64  `json:"budget_us,omitempty"` // the latest
	// Causes has the most frequent first.
	Causes []CauseShare `json:"causes,omitempty"`
	// Received is about the share of the batches that has arrived. It is absent if that is nearly all.
	// Batches with misses are sent first, so with few of the others the figures are too bad.
	Received *float64 `json:"received,omitempty"`
}

// A CauseShare says in what share of the boards' summaries with a fresh incident that incident had this cause.
type CauseShare struct {
	Cause string  `json:"cause"`
	Share float64 `json:"share"`
}

// Climate is the mean power of a board, and the mean and the peak of its hottest sensor.
type Climate struct {
	Watts      *float64 `json:"watts,omitempty"`
	Celsius    *float64 `json:"celsius,omitempty"`
	MaxCelsius *float64 `json:"max_celsius,omitempty"`
}

// SubjectFigures are those of one subject, on some boards.
type SubjectFigures struct {
	Subject
	Boards int `json:"boards"`
	Figures
}

// A HistoryGroup is all that was measured under one value. Its counts are of pipelines, and have no chain's messages.
type HistoryGroup struct {
	Value   string    `json:"value"` // empty for what had none
	Boards  int       `json:"boards"`
	First   time.Time `json:"first"`
	Last    time.Time `json:"last"`
	Frames  int64     `json:"frames"`
	Misses  int64     `json:"misses"`
	Missing int64     `json:"missing"`
	Climate
	// These are sorted by name. Omitted counts the frames and messages of any beyond the limit.
	Pipelines []SubjectFigures `json:"pipelines"`
	Chains    []SubjectFigures `json:"chains,omitempty"`
	Omitted   int64            `json:"omitted,omitempty"`
}

// Change is what became of the subjects from one value to another.
type Change struct {
	Before   string          `json:"before"`
	After    string          `json:"after"`
	Subjects []SubjectChange `json:"subjects"` // sorted by kind and name
	// Worse has the greatest change first. A board is there once for each subject in which it got worse.
	Worse []Worsening `json:"worse"`
	// Compared counts the boards with a subject that could be compared. Uncompared counts those that had one under both
	// values, but with too few frames or batches, or with frames of different definitions.
	Compared   int `json:"compared"`
	Uncompared int `json:"uncompared"`
	// Doubts has one for each board that had a run in doubt under the later value, whatever it has done since.
	Doubts map[ID]string `json:"-"`
}

// A SubjectChange lacks a side on which the subject never ran.
type SubjectChange struct {
	Subject
	Before *SubjectFigures `json:"before,omitempty"`
	After  *SubjectFigures `json:"after,omitempty"`
	// Both counts the boards that ran it under both values. Gone counts those that ran it before, and were heard under
	// the later value without it.
	Both int `json:"both"`
	Gone int `json:"gone,omitempty"`
	// These are absent where too few boards have enough frames.
	P50 *Shift `json:"p50,omitempty"`
	P99 *Shift `json:"p99,omitempty"`
}

// A Shift is the ratio of after to before on the average board, with its 95% interval. Each board is one sample.
type Shift struct {
	Ratio float64 `json:"ratio"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
	// Paired says that each board was held against itself. Otherwise the sides had different boards.
	Paired bool `json:"paired"`
	Boards int  `json:"boards"`
	// Verdict is slower, faster, same or inconclusive, by the margins of jetlag compare.
	Verdict string `json:"verdict"`
}

// What can get worse.
const (
	ByMisses = "misses"
	ByMedian = "p50"
	ByTail   = "p99"
)

// A Worsening is a subject that got worse on one board, by more than boards differ by chance.
type Worsening struct {
	Board ID `json:"-"`
	Subject
	By     string  `json:"by"` // the first of the three that holds
	Before Figures `json:"before"`
	After  Figures `json:"after"`
}

// Trend has a point for each step in which the subject ran, in order of time.
type Trend struct {
	Subject
	StepS  float64 `json:"step_s"`
	Points []Point `json:"points"`
	Marks  []Mark  `json:"marks"` // in order of time
}

// A Point has the climate of the boards on which the subject has run.
type Point struct {
	At     time.Time `json:"at"` // the start of its step
	Boards int       `json:"boards"`
	Figures
	Climate
}

// A Mark says that boards went over to another value of a property, the first of them at that time.
type Mark struct {
	At       time.Time `json:"at"`
	Property string    `json:"property"` // as [PropertyNamed] takes it
	Value    string    `json:"value"`
	Boards   int       `json:"boards"`
}

// RecentSpan is how long a board's last minutes are.
const RecentSpan = 5 * time.Minute

// Recent is the last minutes in which a board had frames, of all that ran on it.
type Recent struct {
	Until time.Time `json:"until"`
	// Doubt is that of any of those runs.
	Doubt string `json:"doubt,omitempty"`
	// Subjects has the worst first, and up to [MostRecent].
	Subjects []RecentSubject `json:"subjects"`
}

// MostRecent is the most subjects of a board's [Recent].
const MostRecent = 64

// A RecentSubject is one subject in those minutes.
type RecentSubject struct {
	Subject
	Figures
	// Slower is there if its median has risen, by more than identical runs differ.
	Slower *Slowing `json:"slower,omitempty"`
}

// Slowing holds the median of a subject's present run against what was usual on its board in the week before.
type Slowing struct {
	FromUS float64 `json:"from_us"`
	ToUS   float64 `json:"to_us"`
}
