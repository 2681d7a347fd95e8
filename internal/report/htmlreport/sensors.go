package htmlreport

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"jetlag/internal/record"
	"jetlag/internal/sys/sensorname"
	"jetlag/internal/sys/termtext"
)

const (
	mostSensors       = 96
	mostSensorBuckets = 2048
	mostInLane        = 4
)

// lanes are the charts beneath the latency. One that is for events shows only the sensors that saw one.
var lanes = []struct {
	title     string
	patterns  []string
	forEvents bool
}{
	{title: "Clocks", patterns: []string{"*" + sensorname.ClockSuffix, "*" + sensorname.RequestedSuffix}},
	{title: "Engines", patterns: []string{sensorname.EnginePrefix + "*"}},
	{title: "Load", patterns: []string{sensorname.GPULoad, sensorname.MemoryLoad}},
	{title: "Temperature", patterns: []string{sensorname.TemperaturePrefix + "*"}},
	{title: "Power", patterns: []string{sensorname.TotalPower}},
	{title: "Supply", patterns: []string{sensorname.SupplyVoltage}},
	{title: "Throttling", patterns: []string{sensorname.ThrottlePrefix + "*"}, forEvents: true},
	{title: "Over-current", patterns: []string{sensorname.OverCurrentPrefix + "*"}, forEvents: true},
	{title: "CPU use", patterns: []string{sensorname.HostCPU, sensorname.ProcessCPU}},
}

type sensor struct {
	name, unit string
	lane       int
	readings   buckets
	whole      bucket
}

type sensors map[string]*sensor

func (s *sensors) add(telemetry []record.Readings) {
	for _, readings := range telemetry {
		own := s.find(readings)
		if own == nil {
			continue
		}
		for at, value := range readings.All() {
			b := single(at, value)
			own.readings.add(&b, mostSensorBuckets)
			if own.whole.count == 0 {
				own.whole = b
			} else {
				own.whole.absorb(&b)
			}
		}
	}
}

// find returns nil for a sensor that is not drawn.
func (s *sensors) find(readings record.Readings) *sensor {
	if own, known := (*s)[readings.Name]; known {
		return own
	}
	matches := func(pattern string) bool {
		before, after, wild := strings.Cut(pattern, "*")
		if !wild {
			return readings.Name == pattern
		}
		return strings.HasPrefix(readings.Name, before) && strings.HasSuffix(readings.Name, after)
	}
	for i, lane := range lanes {
		if slices.ContainsFunc(lane.patterns, matches) && len(*s) < mostSensors {
			if *s == nil {
				*s = sensors{}
			}
			(*s)[readings.Name] = &sensor{name: readings.Name, unit: readings.Unit, lane: i}
			break
		}
	}
	return (*s)[readings.Name]
}

type laneChart struct {
	Title   string        `json:"title"`
	Unit    string        `json:"unit"`
	Sensors []sensorChart `json:"sensors"`
}

type sensorChart struct {
	Name string `json:"name"`
	// Each has its time since the one before, its length, min and max.
	Buckets [][4]float64 `json:"buckets"`
}

func (s sensors) charts() []laneChart {
	charts := []laneChart{}
	all := slices.SortedStableFunc(maps.Values(s), func(a, b *sensor) int {
		return cmp.Or(
			cmp.Compare(b.priority(), a.priority()),
			cmp.Compare(b.whole.max, a.whole.max),
			cmp.Compare(a.name, b.name),
		)
	})
	for i, lane := range lanes {
		c := laneChart{Title: lane.title}
		for _, own := range all {
			drawn := own.lane == i && own.whole.count > 0 && (!lane.forEvents || own.sawEvent())
			if drawn && len(c.Sensors) < mostInLane {
				c.Unit = termtext.Line(own.unit)
				c.Sensors = append(c.Sensors, own.chart())
			}
		}
		if len(c.Sensors) > 0 {
			charts = append(charts, c)
		}
	}
	return charts
}

// priority keeps the GPU's and the memory's sensors from being crowded out by the CPU's many.
func (s *sensor) priority() int {
	lowestFirst := []string{sensorname.MemoryClock, sensorname.GPUClock, sensorname.TemperaturePrefix + "gpu"}
	return slices.Index(lowestFirst, s.name)
}

// sawEvent reports whether the reading changed, or a cooling device was at work throughout.
// A steady count of over-currents means nothing, since it counts from boot.
func (s *sensor) sawEvent() bool {
	return s.whole.max > s.whole.min || s.whole.max > 0 && strings.HasPrefix(s.name, sensorname.ThrottlePrefix)
}

func (s *sensor) chart() sensorChart {
	c := sensorChart{Name: termtext.Line(s.name)}
	rounded := func(x float64) float64 { return math.Round(1000*x) / 1000 }
	var previous int64
	for _, b := range s.readings.list {
		c.Buckets = append(c.Buckets, [4]float64{
			float64(b.from - previous), float64(b.to - b.from), rounded(b.min), rounded(b.max),
		})
		previous = b.from
	}
	return c
}
