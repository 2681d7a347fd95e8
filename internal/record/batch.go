// Package record is the run file: its types, its writer and its reader.
// docs/reference/run-file.md is the format's definition.
package record

//go:generate go tool msgp -file . -o msgp_gen.go -io=false -tests=false

// The JSON tags name the MessagePack keys too.
//msgp:tag json
//msgp:limit arrays:65536 maps:1024

// Version is the format that this code writes. Keys and kinds are added without changing it.
const Version = 1

// The kinds of batch. Each has its content under the key of the same name.
const (
	KindManifest  = "manifest"
	KindFrames    = "frames"
	KindTally     = "tally"
	KindTelemetry = "telemetry"
	KindEvidence  = "evidence"
	KindSeries    = "pipeline"
	KindChain     = "chain"
	KindMessages  = "messages"
	KindRound     = "round"
	KindNote      = "note"
	KindEnd       = "end"
)

// Batch is the unit of storage and transport. Each can be read alone.
type Batch struct {
	Version int    `json:"jetlag"`
	Run     string `json:"run"`
	Seq     uint64 `json:"seq"`
	Kind    string `json:"kind"`
	// InRound is the place of a sweep's batch in the manifest's order, from 1.
	InRound int `json:"in_round,omitempty"`

	// The end batch repeats the manifest and the tally, so that no one batch is indispensable.
	Manifest  *Manifest  `json:"manifest,omitempty"`
	Frames    *Columns   `json:"frames,omitempty"`
	Tally     *Tally     `json:"tally,omitempty"`
	Telemetry []Readings `json:"telemetry,omitempty"`
	Evidence  []Evidence `json:"evidence,omitempty"`
	Series    *Series    `json:"pipeline,omitempty"`
	Chain     *Chain     `json:"chain,omitempty"`
	Messages  *Messages  `json:"messages,omitempty"`
	Round     *Round     `json:"round,omitempty"`
	Note      *Note      `json:"note,omitempty"`
	End       *End       `json:"end,omitempty"`

	// Standing goes with each tally of run, watch and the agent, the last one too.
	Standing *Standing `json:"standing,omitempty"`
	// OriginUnixNS goes with each tally once the machine's date has been stepped, and replaces the manifest's.
	OriginUnixNS int64 `json:"origin_unix_ns,omitempty"`

	View *View `json:"-"`
}

// Standing is a run's summary so far, for a reader that has none of its frames. Since it counts from the
// start, the one with the highest sequence number is enough, whichever others were lost or came twice.
type Standing struct {
	AtUS   int64 `json:"at_us"` // since the manifest's origin
	Frames int64 `json:"frames"`
	Misses int64 `json:"misses"`
	// Missing counts a watched program's periods with no frame. It falls when a series turns out to have another rate.
	Missing int64 `json:"missing,omitempty"`
	// Doubt is the first of the things that keep a watched program's run from passing, whatever its counts.
	Doubt *Doubt `json:"doubt,omitempty"`
	// These are of end_to_end, and are absent before the first frame.
	P50US *float64 `json:"p50_us,omitempty"`
	P99US *float64 `json:"p99_us,omitempty"`
	MaxUS *float64 `json:"max_us,omitempty"`
	// Series names whose those are, if there are several: the one whose p99 takes the most of its budget.
	Series string `json:"pipeline,omitempty"`
	// BudgetUS is that series' budget, in a run with a budgets file.
	BudgetUS float64 `json:"budget_us,omitempty"`
	Cause    string  `json:"cause,omitempty"` // of the most misses
	// Worst is the series that has fared worst, if any has a fault, and if there are several or the run is long.
	Worst *SeriesStanding `json:"worst,omitempty"`
	// LastCauses is of the series and chains that had an incident in the last seconds.
	LastCauses []LastCause `json:"last_causes,omitempty"`
	// Chains has the worst first. Their messages are in none of the counts above.
	Chains []ChainStanding `json:"chains,omitempty"`
	// Celsius is the hottest sensor's in the latest readings.
	Celsius *float64 `json:"celsius,omitempty"`
}

// HasSubstance reports whether the run has frames, chains or a doubt, as the agent's own has not.
func (s *Standing) HasSubstance() bool { return s.Frames > 0 || len(s.Chains) > 0 || s.Doubt != nil }

// HasMiss reports whether a frame missed its budget, or a judged chain has a message that missed or is missing.
func (s *Standing) HasMiss() bool {
	return s.Misses > 0 || len(s.Chains) > 0 && s.Chains[0].BadShare() > 0
}

// SeriesStanding is one series' counts: of the whole run, or of its last minutes if those had a fault.
type SeriesStanding struct {
	Name    string `json:"name"`
	Frames  int64  `json:"frames"`
	Misses  int64  `json:"misses"`
	Missing int64  `json:"missing,omitempty"`
	// Minutes is how many of the last minutes are counted, the present one included. It is zero for the whole run.
	Minutes int `json:"minutes,omitempty"`
}

// BadShare returns the share of its periods that had a miss, or no frame.
func (s *SeriesStanding) BadShare() float64 {
	return float64(s.Misses+s.Missing) / float64(max(s.Frames+s.Missing, 1))
}

// MaxLastCauses is the most in a standing.
const MaxLastCauses = 128

// LastCause is the cause of the latest incident of a series or a chain. Evidence that comes later may change it.
type LastCause struct {
	Series int    `json:"pipeline,omitempty"`
	Chain  int    `json:"chain,omitempty"`
	Frame  int64  `json:"frame"`
	Cause  string `json:"cause"`
	Hop    int    `json:"hop,omitempty"` // its place in the chain's description
}

// MaxChainStandings is the most chains in a standing, which is sent every second.
const MaxChainStandings = 16

// ChainStanding is one chain's summary so far. One with no budget is not judged.
type ChainStanding struct {
	Name     string   `json:"name"`
	BudgetUS float64  `json:"budget_us,omitempty"`
	Frames   int64    `json:"frames"` // its messages that arrived
	Misses   int64    `json:"misses"`
	Missing  int64    `json:"missing"`
	P99US    *float64 `json:"p99_us,omitempty"`
	Hop      string   `json:"hop,omitempty"` // the one that is charged with the most of those
}

// IsJudged reports whether it has a budget, and any message to hold to that.
func (c *ChainStanding) IsJudged() bool { return c.BudgetUS > 0 && c.Frames+c.Missing > 0 }

// BadShare returns the share of its messages that missed or never arrived. It is 0 unless the chain is judged.
func (c *ChainStanding) BadShare() float64 {
	if !c.IsJudged() {
		return 0
	}
	return float64(c.Misses+c.Missing) / float64(c.Frames+c.Missing)
}

// Note is something that happened during a run, such as the restart of a worker.
type Note struct {
	AtUS int64  `json:"at_us"`
	Text string `json:"text"`
}

// Tally holds counts since the start of the run, without warm-up.
type Tally struct {
	Served     int64  `json:"served"` // frames that the loop finished, recorded or not
	Checked    int64  `json:"checked"`
	Wrong      int64  `json:"wrong"`
	FirstWrong *int64 `json:"first_wrong,omitempty"`
	// ResultsLost counts the frames whose lists the reader of --results did not get. Only the last tally has it.
	ResultsLost int64 `json:"results_lost,omitempty"`

	// These are of a watched program: its driver calls by kind, and those that were lost.
	Calls   map[string]int64 `json:"calls,omitempty"`
	Dropped int64            `json:"dropped,omitempty"`
	// Doubts are those that the end mark's Program would have by now. Only the agent's runs have them, and a
	// plain run whose stream ended early.
	Doubts []Doubt `json:"doubts,omitempty"`
}

// End says how a run ended.
type End struct {
	Interrupted bool   `json:"interrupted,omitempty"`
	Error       string `json:"error,omitempty"`
	// Released says why the guard let go of a clock override during the run.
	Released string `json:"released,omitempty"`
	// Unserved frames were past their budget, and not begun, when the run ended.
	Unserved int64 `json:"unserved"`
	// Starved says that the loop was waiting for its input at the end.
	Starved bool     `json:"starved,omitempty"`
	Cost    *Cost    `json:"cost,omitempty"`
	Program *Program `json:"program,omitempty"`
}

// Cost is what the run took from the machine. CPU use is in percent of one core.
type Cost struct {
	LoopCPU         float64 `json:"loop_cpu_percent"`
	ObserverCPU     float64 `json:"observer_cpu_percent"` // making input, checking results and recording
	LoopAllocations uint64  `json:"loop_allocations"`
}
