// Package analysis sums up the batches of a run or a watched program, and judges its miss rate.
// Its memory does not grow with the run's length. The packages below it do probes, sweeps, causes and comparisons.
package analysis

import (
	"time"

	"jetlag/internal/analysis/causes"
	"jetlag/internal/record"
)

// Summary is a run in figures. Counts and percentiles leave out warm-up.
// Its JSON keys are a contract; a figure that was not measured is absent.
type Summary struct {
	// Kind is that of the whole run. The summary of one of its series has none.
	Kind     record.RunKind   `json:"-"`
	Manifest *record.Manifest `json:"manifest,omitempty"`
	Date     record.Date      `json:"-"`
	// Covers is there if the figures are only of a span of the run.
	Covers *Span `json:"span,omitempty"`

	Frames         int64 `json:"frames"` // those recorded and those unserved
	Events         int64 `json:"events"`
	Misses         int64 `json:"misses"` // unserved frames included
	LongestMissRun int64 `json:"longest_miss_run"`
	Unserved       int64 `json:"unserved"`
	Starved        int64 `json:"starved"`
	ExcessEvents   int64 `json:"excess_events"`
	// Live is there if any frame came from a live source.
	Live *LiveInput `json:"live,omitempty"`
	// ResultsLost counts the frames whose lists the reader of --results did not get.
	ResultsLost int64 `json:"results_lost,omitempty"`
	Integrity
	// AsRecorded is the whole run's standing, where the file has only some of its frames.
	AsRecorded   *record.Standing `json:"as_recorded,omitempty"`
	Notes        []Note           `json:"notes,omitempty"` // the latest
	EarlierNotes int64            `json:"earlier_notes,omitempty"`

	Latency map[string]Percentiles `json:"latency_us"`
	// LatencyOf names the series whose latency and histogram these are, if there are several. See [Tightest].
	LatencyOf string  `json:"latency_of,omitempty"`
	Warmup    *Warmup `json:"warmup,omitempty"`
	// StampCost is the median of how much longer a stamped frame's work took than that of the frame before.
	StampCost *float64       `json:"stamp_cost_us,omitempty"`
	Cost      *record.Cost   `json:"cost,omitempty"`
	Histogram []Bin          `json:"histogram,omitempty"`
	Worst     []WorstFrame   `json:"worst,omitempty"`
	Causes    []causes.Cause `json:"causes,omitzero"`
	// Diagnosis has the rest of what jetlag why shows.
	Diagnosis causes.Diagnosis `json:"-"`
	Conditions
	*Watched // It is there exactly when Kind is [record.WatchRun].

	// Doubts rule out a pass. A watched program has its own and those of all its series, the most telling first.
	Doubts []Doubt `json:"doubts,omitzero"`

	// These are set by [Summary.Judge].
	Verdict Verdict `json:"verdict,omitempty"`
	Gate    *Gate   `json:"gate,omitempty"`

	// Span is from the first frame being due to the end of the last, in µs.
	Span float64 `json:"-"`

	missing int64 // periods with no frame
	absent  int64 // frames that the standing counts, and the file lacks
	// These count the misses and the missing periods for each bound of the miss rate. See [missPatterns].
	forUpper, forLower missCount
}

// TelemetryOnly reports whether this is the agent's own run, which is not meant to have frames.
func (s *Summary) TelemetryOnly() bool {
	return s.Manifest.Kind() == record.AgentRun && s.Frames == 0 && s.AsRecorded == nil
}

// AllSeries returns a watched program's series, or any other run as one series with ID 0.
func (s *Summary) AllSeries() []*Series {
	if s.Kind == record.WatchRun {
		return s.Series
	}
	return []*Series{{Summary: s}}
}

// AllChains returns a watched program's chains. Any other run has none.
func (s *Summary) AllChains() []*Chain {
	if s.Watched == nil {
		return nil
	}
	return s.Chains
}

// MissingFrames returns the periods with no frame, which only a watched program has.
func (s *Summary) MissingFrames() int64 {
	if s.Watched == nil {
		return 0
	}
	return s.Missing
}

func (s *Summary) setDiagnosis(d causes.Diagnosis) {
	s.Diagnosis = d
	s.Causes = d.Causes
}

// absorb adds the counts of other frames.
func (s *Summary) absorb(other *Summary) {
	s.Frames += other.Frames
	s.Events += other.Events
	s.Misses += other.Misses
	s.Unserved += other.Unserved
	s.Starved += other.Starved
	s.ExcessEvents += other.ExcessEvents
	s.LongestMissRun = max(s.LongestMissRun, other.LongestMissRun)
	s.missing += other.missing
	s.forUpper.merge(other.forUpper)
	s.forLower.merge(other.forLower)
}

// Percentiles are by nearest rank, in µs, and within 0.1%. Max is exact.
type Percentiles struct {
	Count int64   `json:"count"`
	P50   float64 `json:"p50"`
	P99   float64 `json:"p99"`
	P999  float64 `json:"p999"`
	Max   float64 `json:"max"`
}

// Bin counts the frames whose end_to_end is above From and at most To.
type Bin struct {
	From   float64 `json:"from_us"`
	To     float64 `json:"to_us"`
	Frames int64   `json:"frames"`
}

// WorstFrame is one of the slowest frames, other than those that only queued behind a slower one.
type WorstFrame struct {
	Frame   int64              `json:"frame"`
	Due     float64            `json:"due_s"`
	Time    time.Time          `json:"time,omitzero"`
	Events  int64              `json:"events"`
	Series  string             `json:"pipeline,omitempty"`
	Labels  []string           `json:"labels,omitempty"`
	Latency map[string]float64 `json:"latency_us"`
	// BlockedOn says in words what the longest part of its blocked figure was a wait for.
	BlockedOn string `json:"blocked_on,omitempty"`
	SeriesID  int    `json:"-"`
}
