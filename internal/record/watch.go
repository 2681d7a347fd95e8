package record

import "time"

// MaxSeries is the most series that a watched program's file holds.
const MaxSeries = 256

// FrameDefinition numbers what a watched program's frame is, as docs/reference/watch.md says it. Figures of different
// definitions cannot be compared.
const FrameDefinition = 2

// Watch is the part of a manifest that only a watched program has.
type Watch struct {
	Frame    string  `json:"frame"`          // the rule by which frames are cut
	User     string  `json:"user,omitempty"` // who it ran as, if not as jetlag did
	ForUS    float64 `json:"for_us,omitempty"`
	WarmupUS float64 `json:"warmup_us,omitempty"`
	// StartUpApart says that each series' warm-up is whatever came before its steady frames, and no fixed time.
	StartUpApart bool `json:"start_up_apart,omitempty"`
	// Unattended says that the agent recorded it, and wrote each doubt and silence as it arose.
	Unattended bool `json:"unattended,omitempty"`
	// Definition is the [FrameDefinition] of the jetlag that recorded it. It is absent for the first.
	Definition int `json:"definition,omitempty"`
	// Budgets are those of a budgets file. The period and the budget of the manifest hold where it has no entry.
	Budgets *Budgets `json:"budgets,omitempty"`
}

// Program says how a watched program ended. One that outlasted the recording has no code and no signal.
type Program struct {
	ExitCode    *int    `json:"exit_code,omitempty"`
	Signal      string  `json:"signal,omitempty"`
	ObserverCPU float64 `json:"observer_cpu_percent"` // jetlag's own process, of one core
	// Doubts are those that concern no single series.
	Doubts []Doubt     `json:"doubts,omitempty"`
	Uncut  []UncutWork `json:"uncut,omitempty"`
}

// UncutWork is the GPU work of the threads of one name that came after start-up, and fell in no frame.
type UncutWork struct {
	Name      string  `json:"name"`
	LongestUS float64 `json:"longest_us"` // of its stretches
}

// A Doubt is something that jetlag saw go wrong, or could not see. A run with one never passes.
type Doubt struct {
	ID   string `json:"id"`
	Text string `json:"text"` // a clause that can follow "inconclusive:", and names what it is about
	Next string `json:"next"` // a sentence with the one thing to do about it
}

// The ids of doubts.
const (
	DoubtCrashed       = "crashed"        // a series' process ended by a signal, or with an error
	DoubtRestarted     = "restarted"      // a series went on in another process
	DoubtUnknownEnd    = "unknown-end"    // nothing showed when some GPU work ended
	DoubtOtherRate     = "other-rate"     // a series has another rate than the period, which another series keeps
	DoubtHandedOn      = "handed-on"      // a series and the one whose frames it goes on with outlast the budget
	DoubtUsedElsewhere = "used-elsewhere" // a thread with no GPU work uses a series' results past the budget
	DoubtAwaitsReply   = "awaits-reply"   // a series outlasts the budget if its wait for a reply is part of each frame
	DoubtCutShort      = "cut-short"      // the program or the stream ended before the planned end
	DoubtTooMany       = "too-many"       // there were more than MaxSeries
	DoubtUnseen        = "unseen"         // a process used the GPU, and its calls were not seen
	DoubtStoodStill    = "stood-still"    // frames came far behind a rhythm that was learnt, and none is missing
	DoubtUnfollowed    = "cannot-follow"  // some ROS 2 callbacks or messages could not be followed
	DoubtUncut         = "cannot-cut"     // GPU work went on that could not be cut into frames
)

// IsFarBehind reports whether a frame that began so late in a learnt rhythm shows that its series stood still.
func IsFarBehind(late, budget, period time.Duration) bool {
	return budget > 0 && late > budget+max(250*time.Millisecond, 10*period)
}

// Series describes one series of a watched program's frames. It comes before them, and again
// from time to time; the latest counts.
type Series struct {
	ID   int    `json:"id"` // from 1
	Name string `json:"name"`
	PID  int    `json:"pid"`
	TID  int    `json:"tid"`
	Cut  string `json:"cut"` // how its frames were told apart, in words

	// Owner is its ROS 2 node, or else its name without what tells it from its namesakes.
	Owner string `json:"owner,omitempty"`
	// BudgetUS is what its frames were judged by. If the manifest has no budgets file, the manifest's holds instead.
	BudgetUS float64 `json:"budget_us,omitempty"`

	// CUDA is the version of its process's driver, such as 11040, if that is known.
	CUDA int `json:"cuda,omitempty"`
	// PeriodUS is what its frames are held to: the manifest's period, or else a rhythm that was learnt.
	// It is absent for a series that works on demand, or back to back.
	PeriodUS float64 `json:"period_us,omitempty"`
	// Sleeps says that what it waits for between frames is one timed sleep of its own, and no input.
	Sleeps bool `json:"sleeps,omitempty"`
	// OtherRate says that the manifest's period is another series'. The periods that were counted as missing before
	// the first description that says so do not count.
	OtherRate bool    `json:"other_rate,omitempty"`
	Doubts    []Doubt `json:"doubts,omitempty"`

	// These let a reader tell whether other budgets would have found misses that its frames do not show. They are the
	// longest that a frame took from its slot in a rhythm that was learnt, if it began late, from when another
	// series took the input that it went on with, from when it began to wait for a reply that may be its input, and
	// until a thread with no GPU work had done with its result.
	SlowestLateUS          float64 `json:"slowest_late_us,omitempty"`
	SlowestHandedOnUS      float64 `json:"slowest_handed_on_us,omitempty"`
	SlowestWithReplyUS     float64 `json:"slowest_with_reply_us,omitempty"`
	SlowestUsedElsewhereUS float64 `json:"slowest_used_elsewhere_us,omitempty"`

	// Hung says that its last frame was long past the budget, and had not ended.
	Hung bool `json:"hung,omitempty"`
	// Ceased says that it broke off its rhythm seconds before the recording ended.
	Ceased bool `json:"ceased,omitempty"`
	// MissingAtEnd counts the periods from its last frame to the end of the recording.
	MissingAtEnd int64     `json:"missing_at_end,omitempty"`
	Notes        []string  `json:"notes,omitempty"`
	Findings     []Finding `json:"findings,omitempty"`
	Examples     []Example `json:"examples,omitempty"` // absent if they have not changed
}

// Finding is a fault that a series keeps making.
type Finding struct {
	ID     string `json:"id"`
	Title  string `json:"title"`
	Call   string `json:"call,omitempty"`
	Kernel string `json:"kernel,omitempty"`

	FramesPercent float64 `json:"frames_percent"`
	Calls         float64 `json:"calls"` // in a frame that has the fault, on average, as is the cost
	CostUS        float64 `json:"cost_us"`
	CostMeans     string  `json:"cost_means"`
	Change        string  `json:"change"`
}

// Example is a frame with its single calls.
type Example struct {
	Typical bool    `json:"typical,omitempty"` // otherwise it is one of the slowest
	Frame   int64   `json:"frame"`
	StartUS float64 `json:"start_us"` // since the manifest's origin
	WorkUS  float64 `json:"work_us"`
	Calls   []Call  `json:"calls"`
	Omitted int64   `json:"omitted,omitempty"`
}

// Call is one driver call.
type Call struct {
	API      string   `json:"api"`
	Name     string   `json:"name,omitempty"` // of the kernel
	AtUS     float64  `json:"at_us"`          // since the frame's start
	TookUS   float64  `json:"took_us"`
	Bytes    int64    `json:"bytes,omitempty"`
	DeviceUS *float64 `json:"device_us,omitempty"`
}
