package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"jetlag/cudaops"
	"jetlag/pipeline/events"
)

// Backend is where the frames are computed.
type Backend string

// The back ends. The empty one means CUDA, or CPU where no NVIDIA driver is installed.
const (
	CUDA Backend = "cuda"
	CPU  Backend = "cpu"
)

// Work is what a frame computes.
type Work string

// The kinds of work.
const (
	Flow    Work = "flow"    // the time surface, then optical flow (the default)
	Surface Work = "surface" // the time surface alone
	Empty   Work = "empty"   // one empty kernel, which leaves the cost of launching and waiting. It has no result
)

// Pace is how the loop waits for a frame to be due.
type Pace string

// The paces.
const (
	Sleep  Pace = "sleep"  // in the kernel (the default)
	Busy   Pace = "busy"   // spinning
	Hybrid Pace = "hybrid" // sleeping, then spinning through a calibrated margin
)

// DeviceTime is which frames the GPU stamps. Stamps add to a frame's time.
type DeviceTime string

// The choices of frames to stamp.
const (
	StampSample DeviceTime = "sample" // one in StampEvery (the default)
	StampAll    DeviceTime = "all"
	StampOff    DeviceTime = "off"
)

// StampEvery keeps stamped frames under 1%, so that they do not set the p99.
// It is prime, so that they do not keep step with a periodic disturbance.
const StampEvery = 101

// Limits of [Config.Period], other than zero.
const (
	minPeriod = 10 * time.Microsecond
	maxPeriod = time.Minute
)

// Config says what to run, and how. Empty choices take their defaults.
type Config struct {
	Sensor   events.Size
	Backend  Backend
	Work     Work
	Strategy Strategy
	// Driver replaces the system's CUDA driver.
	Driver *cudaops.Driver `json:"-"`
	// Context, if set, is used in place of a new one. It must wait as Strategy.Sched says.
	Context *cudaops.Context `json:"-"`
	// Timer, from an earlier [Setup] of the same GPU, saves the 50 ms that measuring it takes.
	Timer Timer `json:"-"`

	// Period is the time from one frame's being due to the next's.
	// Zero runs back to back: a frame is due once the source has delivered it.
	Period time.Duration
	Pace   Pace
	// Warmup is how long to run on made-up events first.
	Warmup     time.Duration
	DeviceTime DeviceTime
	Thread     Thread
}

// Validate reports the first setting that no machine could run.
func (c Config) Validate() error {
	_, err := c.withDefaults()
	return err
}

func (c Config) withDefaults() (Config, error) {
	if err := checkSensor(c.Sensor); err != nil {
		return c, err
	}
	if err := c.setChoices(); err != nil {
		return c, err
	}
	if err := c.Thread.check(); err != nil {
		return c, err
	}
	switch {
	case c.Period != 0 && (c.Period < minPeriod || c.Period > maxPeriod || c.Period%time.Microsecond != 0):
		return c, fmt.Errorf("period %v: give whole microseconds from %v to %v, or 0 to run back to back",
			c.Period, minPeriod, maxPeriod)
	case c.Work == Empty && (c.Strategy.Submit != SubmitStream || c.Strategy.Streams > 1):
		return c, errors.New("work empty is one launch, so it needs submit stream and one stream")
	case c.Warmup < 0:
		return c, errors.New("the warm-up cannot be negative")
	}
	return c, nil
}

// setChoices checks each choice, and gives an empty one its default. The back end's default is left to openEngine.
func (c *Config) setChoices() error {
	if c.Backend != "" {
		if err := choose("backend", &c.Backend, CUDA, CPU); err != nil {
			return err
		}
	}
	if err := choose("work", &c.Work, Flow, Surface, Empty); err != nil {
		return err
	}
	if err := choose("pace", &c.Pace, Sleep, Busy, Hybrid); err != nil {
		return err
	}
	if err := choose("device-time", &c.DeviceTime, StampSample, StampAll, StampOff); err != nil {
		return err
	}
	return c.Strategy.setDefaults()
}

// choose checks that a setting is one of the choices. The first is the default.
func choose[T ~string](name string, setting *T, choices ...T) error {
	*setting = cmp.Or(*setting, choices[0])
	if slices.Contains(choices, *setting) {
		return nil
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return fmt.Errorf("unknown %s %q: choose from %s", name, *setting, strings.Join(names, ", "))
}

func checkSensor(s events.Size) error {
	if min(s.Width, s.Height) < 1 || max(s.Width, s.Height) > events.MaxSide {
		return fmt.Errorf("sensor size %v: each side must be 1 to %d pixels", s, events.MaxSide)
	}
	return nil
}
