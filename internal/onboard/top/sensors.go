package top

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v3/cpu"
	"github.com/shirou/gopsutil/v3/mem"

	"jetlag/internal/sys/mono"
	"jetlag/internal/sys/sensorname"
	"jetlag/internal/sys/usual"
	"jetlag/profiles"
	"jetlag/tegra"
)

// The readings that no run file has.
const (
	cpuLoad     = "host.cpu_load" // in percent of all the cores that are online
	memoryTotal = "host.memory"   // in MB
)

const (
	// reuseFor keeps any number of screens from reading the sensors more often than one does.
	reuseFor = 800 * time.Millisecond
	// forgetAfter is how long an earlier count of CPU time can stand for the present.
	forgetAfter = 5 * time.Second
	// longestWait is for a sensor. It is also the span of the first figure of the CPU's load.
	longestWait = 250 * time.Millisecond
)

// Hardware is what a board's sensors say.
type Hardware struct {
	Model     string  `json:"model,omitempty"`
	PowerMode string  `json:"power_mode,omitempty"`
	UpS       float64 `json:"up_s"`
	// Readings are by the sensor's name. Trips has the temperatures at which some of them have the clocks cut.
	Readings map[string]float64 `json:"readings"`
	Trips    map[string]float64 `json:"throttle_trips,omitempty"`
	// OverCurrent says that a count has lately risen, and not as it does all the time.
	OverCurrent bool `json:"over_current,omitempty"`
}

// Sensors reads a board when it is asked, and costs nothing in between. Any goroutine may ask.
type Sensors struct {
	controller profiles.Controller

	mu       sync.Mutex
	board    *tegra.Board
	stamp    string
	sampler  *tegra.Sampler
	counters map[string]*usual.Counter
	cpu      *cpu.TimesStat
	latest   Hardware
	readAt   time.Duration
}

// NewSensors reads nothing yet.
func NewSensors(board profiles.Controller) *Sensors { return &Sensors{controller: board} }

// Read returns readings that are less than a second old. They must not be changed.
func (s *Sensors) Read() Hardware {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch age := mono.Now() - s.readAt; {
	case s.board == nil || age > forgetAfter:
		s.find()
	case age < reuseFor:
		return s.latest
	case s.board.SensorStamp() != s.stamp:
		s.find()
	}
	s.readAt = mono.Now()
	readings := s.sampler.Sample(longestWait)
	s.latest.OverCurrent = s.hasOverCurrent(readings)
	s.addHost(readings)
	s.latest.Readings = map[string]float64{}
	for name, value := range readings {
		s.latest.Readings[name] = math.Round(value*100) / 100
	}
	s.latest.UpS = math.Floor(mono.Now().Seconds())
	s.latest.PowerMode = ""
	if mode, ok := s.board.PowerMode(); ok {
		s.latest.PowerMode = mode.Label()
	}
	return s.latest
}

// find looks for the sensors anew, and takes the first count of CPU time.
func (s *Sensors) find() {
	s.board = s.controller.Board()
	s.stamp = s.board.SensorStamp()
	s.counters = map[string]*usual.Counter{}
	// The GPU's load is what a user looks for first. Reading it keeps a GPU awake for a moment, but wakes none.
	disturbs := func(sensor tegra.Sensor) bool { return sensor.Disturbs && sensor.Name != sensorname.GPULoad }
	s.sampler = tegra.NewSampler(slices.DeleteFunc(s.board.Sensors(), disturbs))
	identity := s.board.Identity()
	s.latest = Hardware{Model: cmp.Or(identity.Model, identity.Family), Trips: map[string]float64{}}
	for _, zone := range s.board.Zones() {
		if zone.Throttle > 0 {
			s.latest.Trips[zone.Sensor.Name] = zone.Throttle
		}
	}
	s.cpu = cpuTimes()
	time.Sleep(longestWait)
}

// hasOverCurrent takes the new counts, and reports whether one has had an unusual rise in the last minute.
func (s *Sensors) hasOverCurrent(readings map[string]float64) (unusual bool) {
	for name, count := range readings {
		if !strings.HasPrefix(name, sensorname.OverCurrentPrefix) {
			continue
		}
		counter := cmp.Or(s.counters[name], new(usual.Counter))
		s.counters[name] = counter
		counter.Add(s.readAt, count)
		// Two readings cannot tell a steady rise from an event.
		alarm, raised := counter.Alarm()
		unusual = unusual || raised && counter.Readings() > 2 && s.readAt-alarm.At < time.Minute
	}
	return unusual
}

func cpuTimes() *cpu.TimesStat {
	if all, err := cpu.Times(false); err == nil && len(all) == 1 {
		return &all[0]
	}
	return nil
}

// loadBetween returns a percentage. It fails if the counts fell, as they may when a core goes offline.
func loadBetween(before, after *cpu.TimesStat) (float64, bool) {
	const ticksPerSecond = 100 // In whole ticks, no change is exactly zero.
	busyOf := func(t *cpu.TimesStat) float64 { return t.User + t.Nice + t.System + t.Irq + t.Softirq + t.Steal }
	busy := math.Round(ticksPerSecond * (busyOf(after) - busyOf(before)))
	idle := math.Round(ticksPerSecond * (after.Idle + after.Iowait - before.Idle - before.Iowait))
	return 100 * busy / (busy + idle), busy >= 0 && idle >= 0 && busy+idle > 0
}

func (s *Sensors) addHost(readings map[string]float64) {
	before := s.cpu
	s.cpu = cpuTimes()
	if before != nil && s.cpu != nil {
		if load, ok := loadBetween(before, s.cpu); ok {
			readings[cpuLoad] = load
		}
	}
	const megabyte = 1e6
	if m, err := mem.VirtualMemory(); err == nil && m.Total > 0 {
		readings[memoryTotal] = float64(m.Total / megabyte)
		readings[sensorname.MemoryAvailable] = float64(m.Available / megabyte)
		readings[sensorname.SwapUsed] = float64((m.SwapTotal - m.SwapFree) / megabyte)
	}
}
