package record

import "fmt"

// Manifest says what was measured, from where to where, on what and in which state.
type Manifest struct {
	Command  string `json:"command"`
	Version  string `json:"version"`
	Boundary string `json:"boundary"`
	// Started is the machine's date, which may be wrong. Times count from OriginNS, on CLOCK_MONOTONIC.
	Started  string `json:"started"`
	OriginNS int64  `json:"origin_ns"`
	// OriginUnixNS is the origin by the machine's date. The end mark's follows a date that was set during the run.
	OriginUnixNS int64 `json:"origin_unix_ns,omitempty"`

	Backend  string    `json:"backend"`
	Work     string    `json:"work"`
	Strategy *Strategy `json:"strategy,omitempty"`
	Pace     string    `json:"pace"`
	MarginUS float64   `json:"margin_us,omitempty"`

	PeriodUS      float64  `json:"period_us"`
	BudgetUS      float64  `json:"budget_us"`
	MaxMiss       *float64 `json:"max_miss_percent,omitempty"`
	PlannedFrames int64    `json:"planned_frames,omitempty"`
	ResolutionUS  float64  `json:"resolution_us"`
	DeviceTime    string   `json:"device_time"`
	VerifyEvery   int      `json:"verify_every"`

	Input     Input  `json:"input"`
	Requested Thread `json:"requested"`
	Granted   Thread `json:"granted"`
	GPU       *GPU   `json:"gpu,omitempty"`
	Host      Host   `json:"host"`

	Board *Board `json:"board,omitempty"`
	// Clocks holds the knobs' settings at the start, in words.
	Clocks      map[string]string `json:"clocks,omitempty"`
	Profile     *Profile          `json:"profile,omitempty"`
	TelemetryUS float64           `json:"telemetry_us,omitempty"` // between samples

	// Labels are the user's own, by which a hub groups boards.
	Labels map[string]string `json:"labels,omitempty"`

	Probe *Probe `json:"probe,omitempty"`
	Watch *Watch `json:"watch,omitempty"`
	Sweep *Sweep `json:"sweep,omitempty"`

	Excerpt *Excerpt `json:"excerpt,omitempty"`

	// Notes are what a reader of the figures should know: a fallback, a denied request, a cut recording.
	Notes []string `json:"notes,omitempty"`
}

// Excerpt marks a run that is a chosen part of another. It lets a reader tell what was left out from what was lost.
type Excerpt struct {
	Of      string `json:"of"`      // the id of the whole run
	Batches uint64 `json:"batches"` // how many the excerpt has
	// These count what the whole run lacked when the excerpt was cut from it.
	LackedBatches uint64 `json:"lacked_batches,omitempty"`
	LackedFrames  int64  `json:"lacked_frames,omitempty"`
}

// CheckLabels reports labels that are too many or too long.
func CheckLabels(labels map[string]string) error {
	const most = 16
	const longest = 100
	for key, value := range labels {
		if key == "" || len(key) > longest || len(value) > longest {
			return fmt.Errorf("label %.20q: give a key of 1 to %d bytes, and a value of at most as many", key, longest)
		}
	}
	if len(labels) > most {
		return fmt.Errorf("give at most %d labels", most)
	}
	return nil
}

// Strategy is how frames went through the GPU.
type Strategy struct {
	Memory  string `json:"memory,omitempty"`
	Submit  string `json:"submit,omitempty"`
	Wait    string `json:"wait,omitempty"`
	Sched   string `json:"sched,omitempty"`
	Streams int    `json:"streams,omitempty"` // absent for one
}

// Flags returns the flags of jetlag run that choose the strategy.
func (s *Strategy) Flags() string {
	flags := fmt.Sprintf("--memory %s --submit %s --wait %s --sched %s", s.Memory, s.Submit, s.Wait, s.Sched)
	if s.Streams > 1 {
		flags += fmt.Sprintf(" --streams %d", s.Streams)
	}
	return flags
}

// Input is where the events came from.
type Input struct {
	Format string `json:"format"` // "scene", "command", or a recording's
	Name   string `json:"name"`   // the file, or the scene's settings
	SHA256 string `json:"sha256"` // of the file, or of the scene's name
	Width  int    `json:"width"`
	Height int    `json:"height"`
	// Stream says that the events came through a pipe. They then have no hash.
	Stream bool `json:"stream,omitempty"`
}

// Thread is how the kernel was asked to treat the loop, or how it did treat it.
type Thread struct {
	CPU        *int `json:"cpu,omitempty"`
	Priority   int  `json:"priority"`
	LockMemory bool `json:"lock_memory"`
}

// GPU is the device and its driver.
type GPU struct {
	Name            string  `json:"name"`
	Capability      string  `json:"capability"`
	Multiprocessors int     `json:"multiprocessors"`
	ClockMHz        int     `json:"clock_mhz,omitempty"` // rated
	Integrated      bool    `json:"integrated"`
	CUDA            string  `json:"cuda"`
	Driver          string  `json:"driver,omitempty"`
	TimerStepNS     int64   `json:"timer_step_ns,omitempty"`
	TimerTickNS     float64 `json:"timer_tick_ns,omitempty"`
}

// Host is the machine.
type Host struct {
	Name   string `json:"name,omitempty"`   // the board's, which by default is its host name
	Serial string `json:"serial,omitempty"` // from the device tree
	BootID string `json:"boot_id,omitempty"`
	OS     string `json:"os,omitempty"`
	Kernel string `json:"kernel,omitempty"`
	Arch   string `json:"arch"`
	CPU    string `json:"cpu,omitempty"`
	Cores  int    `json:"cores"`
}
