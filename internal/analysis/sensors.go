package analysis

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"jetlag/internal/analysis/causes"
	"jetlag/internal/record"
	"jetlag/internal/sys/sensorname"
	"jetlag/internal/sys/usual"
)

// Conditions is the state of the machine while the frames ran.
type Conditions struct {
	Telemetry map[string]Readings `json:"telemetry,omitempty"`
	Clocks    map[string]Clock    `json:"clocks,omitempty"`
	// Throttled lists the signs that something cut the clocks.
	Throttled []string `json:"throttled,omitempty"`
	// LastReading is the time of the latest reading, since the manifest's origin.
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

// with returns the sum of both.
func (r Readings) with(other Readings) Readings {
	if r.Count == 0 {
		return other
	}
	count := r.Count + other.Count
	return Readings{
		Unit:  r.Unit,
		Count: count,
		Min:   min(r.Min, other.Min),
		Mean:  r.Mean + (other.Mean-r.Mean)*float64(other.Count)/float64(count),
		Max:   max(r.Max, other.Max),
	}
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
	counters map[string]*usual.Counter // of over-current
	leftOut  int64                     // readings of the sensors beyond mostSensors
	size     int                       // in bytes
}

func (s *sensors) add(b *record.Batch) {
	if s.from == nil {
		s.from = startOfReadings(b)
	}
	if s.from == nil {
		return
	}
	for _, sensor := range b.Telemetry {
		s.addReadings(sensor)
	}
}

func (s *sensors) addReadings(sensor record.Readings) {
	sum, known := s.readings[sensor.Name]
	isSummed := known || len(s.readings) < mostSensors
	isCounter := isSummed && strings.HasPrefix(sensor.Name, sensorname.OverCurrentPrefix)
	for at, value := range sensor.All() {
		if at < s.from.Microseconds() {
			continue
		}
		sum = sum.with(Readings{Unit: sensor.Unit, Count: 1, Min: value, Mean: value, Max: value})
		s.untilUS = max(s.untilUS, at)
		if isCounter {
			s.count(sensor.Name, at, value)
		}
	}
	if known {
		s.readings[sensor.Name] = sum
	} else if sum.Count > 0 {
		s.merge(sensor.Name, sum)
	}
}

// count follows an over-current counter.
func (s *sensors) count(name string, atUS int64, value float64) {
	if s.counters == nil {
		s.counters = map[string]*usual.Counter{}
	}
	if s.counters[name] == nil {
		const counterSize = 700
		s.size += counterSize
		s.counters[name] = new(usual.Counter)
	}
	s.counters[name].Add(time.Duration(atUS)*time.Microsecond, value)
}

// overCurrent tells of a counter's rise, unless it rises all the time.
func (s *sensors) overCurrent(name string) (sign string, unusual bool) {
	counter := s.counters[name]
	if counter == nil {
		return "", false
	}
	alarm, unusual := counter.Alarm()
	if alarm.Steady > 0 {
		return fmt.Sprintf("%s rose by %.0f a second, against its usual %.0f",
			name, alarm.Pace.PerSecond(), alarm.Steady.PerSecond()), unusual
	}
	return fmt.Sprintf("%s rose by %g", name, alarm.Events), unusual
}

// addBlamed counts even a steady rise as throttling, if frames missed with it and good ones did not share it.
func (s *Summary) addBlamed() {
	blamed := slices.ContainsFunc(s.Causes, func(c causes.Cause) bool { return c.Cause == causes.OverCurrent })
	told := func(sign string) bool { return strings.HasPrefix(sign, sensorname.OverCurrentPrefix) }
	if blamed && !slices.ContainsFunc(s.Throttled, told) {
		s.Throttled = append(s.Throttled, "an over-current count rose while frames missed")
	}
}

// startOfReadings returns the time from which readings count, or nil if this batch does not tell.
func startOfReadings(b *record.Batch) *time.Duration {
	switch {
	case b.Frames != nil && !b.Frames.Warmup && b.Frames.Len() > 0:
		return new(b.Frames.FirstDue())
	case b.Manifest.Kind() == record.AgentRun:
		return new(time.Duration(0))
	}
	return nil
}

func (s *sensors) merge(name string, r Readings) {
	if s.readings == nil {
		s.readings = map[string]Readings{}
	}
	sum, known := s.readings[name]
	if !known && len(s.readings) == mostSensors {
		s.leftOut += r.Count
		return
	}
	if !known {
		const entrySize = 100
		s.size += entrySize + TextWeight*(len(name)+len(r.Unit))
	}
	s.readings[name] = sum.with(r)
}

// Conditions returns the machine's state so far.
func (l *Ledger) Conditions() Conditions {
	var profile *record.Profile
	if l.Manifest != nil {
		profile = l.Manifest.Profile
	}
	c := l.sensors.conditions(profile)
	for _, name := range slices.Sorted(maps.Keys(c.Telemetry)) {
		r := c.Telemetry[name]
		device, isCooling := strings.CutPrefix(name, sensorname.ThrottlePrefix)
		if isCooling && r.Max > 0 {
			c.Throttled = append(c.Throttled, "cooling device "+device+" was active")
		}
		if sign, unusual := l.sensors.overCurrent(name); unusual {
			c.Throttled = append(c.Throttled, sign)
		}
	}
	if l.End != nil && l.End.Released != "" {
		c.Throttled = append(c.Throttled, "the clock override was released, because "+l.End.Released)
	}
	return c
}

func (s *sensors) conditions(profile *record.Profile) Conditions {
	c := Conditions{
		Telemetry:   map[string]Readings{},
		Clocks:      map[string]Clock{},
		LastReading: time.Duration(s.untilUS) * time.Microsecond,
	}
	for name, r := range s.readings {
		r.Mean = math.Round(r.Mean*1000) / 1000
		c.Telemetry[name] = r
		if clock, isClock := strings.CutSuffix(name, sensorname.ClockSuffix); isClock {
			c.Clocks[clock] = Clock{Achieved: &r}
		}
	}
	if profile == nil {
		return c
	}
	for _, request := range profile.Requests {
		clock := c.Clocks[request.Clock]
		clock.Requested = &Range{Min: request.MinMHz, Max: request.MaxMHz}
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

// hottestLast returns the highest of the temperatures' last readings, or nil.
func hottestLast(all []record.Readings) *float64 {
	var hottest *float64
	for _, sensor := range all {
		if !strings.HasPrefix(sensor.Name, sensorname.TemperaturePrefix) {
			continue
		}
		if _, last, ok := sensor.Last(); ok && (hottest == nil || last > *hottest) {
			hottest = &last
		}
	}
	return hottest
}
