// Package telemetry samples the board's and the host's sensors during a run, on the frames' clock.
package telemetry

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
	"jetlag/internal/sys/proctree"
	"jetlag/internal/sys/sensorname"
	"jetlag/tegra"
)

// DefaultInterval is a little faster than a Jetson's power monitor settles.
const DefaultInterval = 250 * time.Millisecond

const (
	shortestInterval = 10 * time.Millisecond
	// The kernel counts CPU time in ticks of up to 10 ms, so shorter spans would be mostly noise.
	hostInterval = time.Second
	longestWait  = 200 * time.Millisecond // for a sensor
	// The last reading may be the only one of a short run. A sensor that is known to be stuck is not waited for.
	lastWait = time.Second
	// lookEvery is how often it looks for sensors that have appeared.
	lookEvery = 2 * time.Second
)

// Options says what to sample.
type Options struct {
	Board    *tegra.Board  // nil leaves the board out
	Interval time.Duration // zero samples nothing
	// Profile is the one in force, if any. The CPU clocks that it set are measured once the frames have ended.
	Profile *record.Profile
	// Members finds those of a watched program's processes that are no descendants of the first.
	Members proctree.Members
}

// Validate reports an interval that is out of range.
func (o Options) Validate() error {
	if o.Interval != 0 && o.Interval < shortestInterval {
		return fmt.Errorf("telemetry %v: give at least %v, or 0 for none", o.Interval, shortestInterval)
	}
	return nil
}

// Sampler gathers readings in the background. The board and the host have a goroutine each, so
// that neither can hold up the other, or the caller.
type Sampler struct {
	interval, origin time.Duration
	members          proctree.Members
	board            *tegra.Board
	profile          *record.Profile
	found            atomic.Pointer[sensorSet] // nil if the board is left out
	stop             chan struct{}
	done             sync.WaitGroup

	mu       sync.Mutex
	readings map[string]*record.Readings
}

// A sensorSet is the sensors that were found at one time.
type sensorSet struct {
	stamp         string
	during, after func(timeout time.Duration)
}

// New finds the sensors, which takes long enough to be done before any frame is due.
func New(o Options, origin time.Duration) *Sampler {
	s := &Sampler{interval: o.Interval, origin: origin, members: o.Members, stop: make(chan struct{})}
	s.readings = map[string]*record.Readings{}
	if o.Interval > 0 && o.Board != nil {
		s.board = o.Board
		s.profile = o.Profile
		s.find(o.Board.SensorStamp())
	}
	return s
}

func (s *Sampler) find(stamp string) {
	during, after := choose(s.board.Sensors(), s.profile)
	s.found.Store(&sensorSet{stamp: stamp, during: s.reader(during), after: s.reader(after)})
}

// findLate looks for sensors until the sampler stops. A driver makes its folder before the files in it, so each change
// leads to two searches. Nothing waits for this, since a search may hang.
func (s *Sampler) findLate() {
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	for again := false; ; {
		select {
		case <-s.stop:
			return
		case <-ticker.C:
		}
		stamp := s.board.SensorStamp()
		changed := stamp != s.found.Load().stamp
		if changed || again {
			s.find(stamp)
		}
		again = changed
	}
}

// Start begins to sample. The process's figures are those of pid and, unless that is jetlag, its descendants.
func (s *Sampler) Start(pid int) {
	if s.interval == 0 {
		return
	}
	s.done.Go(func() {
		h := newMachine(pid, s.members)
		s.every(max(s.interval, hostInterval), func(time.Duration) {
			at := mono.Now()
			h.sample(func(name, unit string, value float64) { s.add(at, name, unit, value) })
		})
	})
	if s.board == nil {
		return
	}
	go s.findLate()
	s.done.Go(func() {
		s.every(s.interval, func(timeout time.Duration) { s.found.Load().during(timeout) })
		s.found.Load().after(lastWait)
	})
}

// every samples at once, then at each interval, and once more when stopped.
func (s *Sampler) every(interval time.Duration, sample func(timeout time.Duration)) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		sample(min(interval, longestWait))
		select {
		case <-ticker.C:
		case <-s.stop:
			sample(lastWait)
			return
		}
	}
}

func (s *Sampler) reader(sensors []tegra.Sensor) func(timeout time.Duration) {
	sampler := tegra.NewSampler(sensors)
	return func(timeout time.Duration) {
		at := mono.Now()
		values := sampler.Sample(timeout)
		for _, sensor := range sensors {
			if value, ok := values[sensor.Name]; ok {
				s.add(at, sensor.Name, sensor.Unit, value)
			}
		}
	}
}

// choose returns the sensors that may be read during the frames, and those to read once after them:
// the true clock of each CPU cluster that the profile set.
func choose(all []tegra.Sensor, profile *record.Profile) (during, after []tegra.Sensor) {
	// No Jetson has more of a kind, but a server has two for each core.
	const mostOfAKind = 16
	kinds := map[string]int{}
	for _, sensor := range all {
		kind, _, _ := strings.Cut(sensor.Name, ".")
		kind = strings.TrimRight(kind, "0123456789")
		requested := func(r record.Request) bool { return sensor.Name == r.Clock+sensorname.ClockSuffix }
		quiet, isQuiet := sensor.Quiet()
		if !isQuiet && profile != nil && slices.ContainsFunc(profile.Requests, requested) {
			after = append(after, sensor)
		} else if isQuiet && kinds[kind] < mostOfAKind {
			during = append(during, quiet)
			kinds[kind]++
		}
	}
	return during, after
}

func (s *Sampler) add(at time.Duration, name, unit string, value float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	readings := s.readings[name]
	if readings == nil {
		readings = &record.Readings{Name: name, Unit: unit}
		s.readings[name] = readings
	}
	// If nobody takes the readings, as with a stalled disk, a batch must still fit its limit.
	const mostReadings = 500
	if len(readings.Values) < mostReadings {
		readings.AtUS = append(readings.AtUS, (at - s.origin).Microseconds())
		readings.Values = append(readings.Values, math.Round(value*1000)/1000)
	}
}

// Take returns the readings since the last call.
func (s *Sampler) Take() (taken []record.Readings) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(s.readings)) {
		taken = append(taken, *s.readings[name])
	}
	clear(s.readings)
	return taken
}

// Stop takes a last sample, unless something is stuck. Call it once, when the frames have ended.
func (s *Sampler) Stop() {
	close(s.stop)
	ended := make(chan struct{})
	go func() {
		s.done.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(3 * lastWait):
	}
}
