package record

// MaxSeries is the most series that a watched program's file holds.
const MaxSeries = 256

// Watch is the part of a manifest that only a watched program has.
type Watch struct {
	Frame    string  `json:"frame"`          // the rule by which frames are cut
	User     string  `json:"user,omitempty"` // who it ran as, if not as jetlag did
	ForUS    float64 `json:"for_us,omitempty"`
	WarmupUS float64 `json:"warmup_us,omitempty"`
}

// Program says how a watched program ended. One that outlasted the recording has no code and no signal.
type Program struct {
	ExitCode    *int    `json:"exit_code,omitempty"`
	Signal      string  `json:"signal,omitempty"`
	ObserverCPU float64 `json:"observer_cpu_percent"` // jetlag's own process, of one core
}

// Series describes one series of a watched program's frames. It comes before them, and again
// from time to time; the latest counts.
type Series struct {
	ID   int    `json:"id"` // from 1
	Name string `json:"name"`
	PID  int    `json:"pid"`
	TID  int    `json:"tid"`
	Cut  string `json:"cut"` // how its frames were told apart, in words

	// Hung says that its last frame was long past the budget, and had not ended.
	Hung bool `json:"hung,omitempty"`
	// Ceased says that its frames ended seconds before the recording did, and no other series began since.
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
