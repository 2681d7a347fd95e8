package analysis

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/sensorname"
)

// Conditions is the state of the machine while the frames ran.
type Conditions struct {
	Telemetry map[string]Readings `json:"telemetry,omitempty"`
	Clocks    map[string]Clock    `json:"clocks,omitempty"`
	// Throttled lists the signs that something cut the clocks.
	Throttled []string `json:"throttled,omitempty"`
	// LastReading is its time since the manifest's origin.
	LastReading time.Duration `json:"-"`
}

// Readings sums up one sensor.
type Readings struct {
	Unit  string  `json:"unit"`
	Count int64   `json:"count"`
	Min   float64 `json:"min"`
	Mean  float64 `json:"mean"`
	Max   float64 `json:"max"`
}

func (r Readings) with(other Readings) Readings {
	if r.Count == 0 {
		return other
	}
	count := r.Count + other.Count
	return Readings{r.Unit, count, min(r.Min, other.Min), r.Mean + (other.Mean-r.Mean)*float64(other.Count)/float64(count), max(r.Max, other.Max)}
}

// Clock sets what was asked of a clock beside what it did.
type Clock struct {
	Requested *Range    `json:"requested_mhz,omitempty"`
	Achieved  *Readings `json:"achieved_mhz,omitempty"`
	// Reached says whether every reading was as requested. It is absent unless both are known.
	Reached *bool `json:"reached,omitempty"`
}

// Range is a pair of limits.
type Range struct {
	Min float64 `json:"min"`
	Max float64 `json:"max"`
}

// sensors sums up the readings from the first frame on, without warm-up. Of the agent's own run, it takes all.
type sensors struct {
	from     *time.Duration
	untilUS  int64
	readings map[string]Readings
}

func (s *sensors) add(b *record.Batch) {
	if f := b.Frames; s.from == nil && f != nil && !f.Warmup && f.Len() > 0 {
		s.from = new(f.FirstDue())
	} else if s.from == nil && b.Manifest.Kind() == record.AgentRun {
		s.from = new(time.Duration(0))
	}
	for _, series := range b.Telemetry {
		for at, value := range series.All() {
			if s.from != nil && at >= s.from.Microseconds() {
				s.merge(series.Name, Readings{series.Unit, 1, value, value, value})
				s.untilUS = max(s.untilUS, at)
			}
		}
	}
}

func (s *sensors) merge(name string, r Readings) {
	const mostSensors = 1024 // a forged file must not fill the memory
	if s.readings == nil {
		s.readings = map[string]Readings{}
	}
	if _, known := s.readings[name]; known || len(s.readings) < mostSensors {
		s.readings[name] = s.readings[name].with(r)
	}
}

// Conditions returns the machine's state so far.
func (l *Ledger) Conditions() Conditions {
	var profile *record.Profile
	if l.Manifest != nil {
		profile = l.Manifest.Profile
	}
	c := l.sensors.conditions(profile)
	for _, name := range slices.Sorted(maps.Keys(c.Telemetry)) {
		switch r := c.Telemetry[name]; {
		case strings.HasPrefix(name, sensorname.ThrottlePrefix) && r.Max > 0:
			c.Throttled = append(c.Throttled, "cooling device "+strings.TrimPrefix(name, sensorname.ThrottlePrefix)+" was active")
		case strings.HasPrefix(name, sensorname.OverCurrentPrefix) && r.Max > r.Min:
			c.Throttled = append(c.Throttled, fmt.Sprintf("%s rose by %g", name, r.Max-r.Min))
		}
	}
	if l.End != nil && l.End.Released != "" {
		c.Throttled = append(c.Throttled, "the clock override was released, because "+l.End.Released)
	}
	return c
}

func (s *sensors) conditions(profile *record.Profile) Conditions {
	c := Conditions{Telemetry: map[string]Readings{}, Clocks: map[string]Clock{}, LastReading: time.Duration(s.untilUS) * time.Microsecond}
	for name, r := range s.readings {
		r.Mean = math.Round(r.Mean*1000) / 1000
		c.Telemetry[name] = r
		if strings.HasSuffix(name, sensorname.ClockSuffix) {
			c.Clocks[strings.TrimSuffix(name, sensorname.ClockSuffix)] = Clock{Achieved: &r}
		}
	}
	if profile == nil {
		return c
	}
	for _, request := range profile.Requests {
		clock := c.Clocks[request.Clock]
		clock.Requested = (&Range{request.MinMHz, request.MaxMHz})
		if clock.Achieved != nil {
			clock.Reached = new(request.Admits(clock.Achieved.Min) && request.Admits(clock.Achieved.Max))
		}
		c.Clocks[request.Clock] = clock
	}
	return c
}

// Hottest returns the highest temperature that was read.
func (c Conditions) Hottest() (celsius float64, known bool) {
	for name, r := range c.Telemetry {
		if strings.HasPrefix(name, sensorname.TemperaturePrefix) && (!known || r.Max > celsius) {
			celsius = r.Max
			known = true
		}
	}
	return celsius, known
}
