// Package causes finds why frames missed. It first finds the stage that grew, against the run's
// normal frames, and then names the cause that the evidence supports.
package causes

import "time"

// Diagnosis is why a run's frames missed. Its JSON keys are a contract.
type Diagnosis struct {
	Causes    []Cause    `json:"causes"`    // the costliest first
	Incidents []Incident `json:"incidents"` // the worst, worst first
	// RuledOut names the causes whose evidence was gathered, and was absent from every incident.
	RuledOut []string `json:"ruled_out"`
	Unseen   []Unseen `json:"unseen"`
}

// None returns a diagnosis with nothing in it, whose lists JSON shows as empty.
func None() Diagnosis {
	return Diagnosis{Causes: []Cause{}, Incidents: []Incident{}, RuledOut: []string{}, Unseen: []Unseen{}}
}

// Cause is the misses, and the periods with no frame, that have one cause.
type Cause struct {
	Cause     string `json:"cause"`
	Misses    int64  `json:"misses"`
	Missing   int64  `json:"missing,omitempty"`
	Incidents int64  `json:"incidents"`
	Evidence  string `json:"evidence"` // of its worst incident, as are the detail and the remedy
	Detail
	// InGood is how often its evidence occurs in good frames too, in percent. It is absent if none was sampled.
	InGood *float64 `json:"in_good_frames_percent,omitempty"`
	Remedy string   `json:"remedy"`
}

// Total counts its misses and its periods with no frame, which weigh the same.
func (c Cause) Total() int64 { return c.Misses + c.Missing }

// Detail is what only some causes have.
type Detail struct {
	BlockedOn   string `json:"blocked_on,omitempty"`     // the kind of wait
	OtherSeries string `json:"other_pipeline,omitempty"` // the one that held the GPU, or that ran instead
	// A chain's cause lies in one part of one hop. HopPlace is that hop's in the chain's description.
	Hop      string `json:"hop,omitempty"`
	HopPlace int    `json:"-"`
	Part     string `json:"part,omitempty"`
}

// Incident is a stall, with the backlog behind it and the periods that it swallowed.
type Incident struct {
	Series   string `json:"pipeline,omitempty"`
	SeriesID int    `json:"pipeline_id,omitempty"`
	Frame    int64  `json:"frame"`
	// Idle says that it is no frame, but periods before that frame in which the series had nothing to do.
	Idle bool    `json:"idle,omitempty"`
	Due  float64 `json:"due_s"` // since the manifest's origin
	// Time is that moment by the wall clock. It is absent if the date was never set.
	Time      time.Time `json:"time,omitzero"`
	Misses    int64     `json:"misses"`
	Missing   int64     `json:"missing,omitempty"`
	LatencyUS float64   `json:"end_to_end_us"` // of its first frame
	// QueuedUS is the part of that in which it waited for earlier frames. Its stages leave that out.
	QueuedUS float64 `json:"queued_us,omitempty"`
	PeakUS   float64 `json:"peak_us"` // of its slowest, which is a later one if the backlog grew

	Grew     string  `json:"grew"` // the stage that grew most
	Stages   []Stage `json:"stages"`
	Cause    string  `json:"cause"`
	Evidence string  `json:"evidence"`
	Detail
}

// Stage is one part of an incident's first frame, beside the same part of a normal one.
type Stage struct {
	Hop      string  `json:"hop,omitempty"` // only in a chain
	Name     string  `json:"name"`
	US       float64 `json:"us"`
	NormalUS float64 `json:"normal_us"`

	hop int // its place, until it has its name
}

// Unseen is a cause that could be neither shown nor ruled out.
type Unseen struct {
	Cause  string `json:"cause"`
	Reason string `json:"reason"`
}
