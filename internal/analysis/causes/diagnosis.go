// Package causes finds why frames missed. It first finds the stage that grew, against the run's
// normal frames, and then names the cause that the evidence supports.
package causes

// Diagnosis is why a run's frames missed. Its JSON keys are a contract.
type Diagnosis struct {
	Causes    []Cause    `json:"causes"`    // most misses first
	Incidents []Incident `json:"incidents"` // the worst, worst first
	// RuledOut names the causes whose evidence was gathered, and was absent from every miss.
	RuledOut []string `json:"ruled_out"`
	Unseen   []Unseen `json:"unseen"`
}

// Cause is the misses that have one cause.
type Cause struct {
	Cause     string `json:"cause"`
	Misses    int64  `json:"misses"`
	Incidents int64  `json:"incidents"`
	Evidence  string `json:"evidence"` // of its worst incident
	// InGood is how often its evidence occurs in good frames too, in percent. It is absent if none was sampled.
	InGood *float64 `json:"in_good_frames_percent,omitempty"`
	Remedy string   `json:"remedy"`
}

// Incident is a frame that missed, with the backlog behind it.
type Incident struct {
	Series    string  `json:"pipeline,omitempty"`
	SeriesID  int     `json:"pipeline_id,omitempty"`
	Frame     int64   `json:"frame"`
	Due       float64 `json:"due_s"` // since the manifest's origin
	Misses    int64   `json:"misses"`
	LatencyUS float64 `json:"end_to_end_us"` // of its first frame
	PeakUS    float64 `json:"peak_us"`       // of its slowest, which is a later one if the backlog grew

	Grew     string  `json:"grew"` // the stage that grew most
	Stages   []Stage `json:"stages"`
	Cause    string  `json:"cause"`
	Evidence string  `json:"evidence"`
}

// Stage is one part of an incident's first frame, beside the same part of a normal one.
type Stage struct {
	Name     string  `json:"name"`
	US       float64 `json:"us"`
	NormalUS float64 `json:"normal_us"`
}

// Unseen is a cause that could be neither shown nor ruled out.
type Unseen struct {
	Cause  string `json:"cause"`
	Reason string `json:"reason"`
}
