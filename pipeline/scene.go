package pipeline

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"jetlag/internal/sys/mono"
	"jetlag/pipeline/events"
)

const (
	sceneWidth, sceneHeight = 320, 240
	sceneSpeed              = 2000 // pixels a second
	frameUS                 = 1000 // a frame shows a millisecond of the scene, whatever the period
	// The stripes repeat after this many frames: longer than the fit's window, so that an edge
	// does not see the one before it.
	cycleFrames = 64
	jitterUS    = 40
	burstFrames = 5
)

// SceneConfig says what a [Scene] shows.
type SceneConfig struct {
	Seed uint64
	// Rate is the exact number of events in a frame.
	// If it is nil, the number swings between 200 and 10,000 every 2,000 frames.
	Rate *int
	// Once in every BurstEvery frames, at a random place, five frames hold Burst events each.
	Burst, BurstEvery int
}

// Scene is an endless [Source] of straight edges that move at a known velocity, with jitter and noise.
//
// About 2,400 pixels change in each millisecond. A frame with fewer events shows a band through
// the centre; in a frame with more, each pixel fires several times, as at a strong edge.
type Scene struct {
	config    SceneConfig
	sensor    events.Size
	direction float64
	cycle     [cycleFrames][]Event // each frame's pixels, from the centre of the edges outwards
	random    *rand.Rand
	index     int64
	burstAt   int64
	events    []Event
}

// NewScene returns a scene at its first frame. Equal configurations give equal frames.
func NewScene(config SceneConfig) (*Scene, error) {
	switch {
	case config.Rate != nil && (*config.Rate < 0 || *config.Rate > MaxEvents):
		return nil, fmt.Errorf("rate %d: a frame holds 0 to %d events", *config.Rate, MaxEvents)
	case config.Burst < 0 || config.Burst > MaxEvents:
		return nil, fmt.Errorf("burst %d: a frame holds 0 to %d events", config.Burst, MaxEvents)
	case config.Burst > 0 && config.BurstEvery < burstFrames:
		return nil, errors.New("a burst lasts 5 frames, so bursts must be at least 5 frames apart")
	}
	return newScene(config, events.Size{Width: sceneWidth, Height: sceneHeight}), nil
}

func newScene(config SceneConfig, sensor events.Size) *Scene {
	s := &Scene{config: config, sensor: sensor, random: rand.New(rand.NewPCG(config.Seed, 0))}
	s.direction = s.random.Float64() * 2 * math.Pi
	most := max(10_000, config.Burst)
	if config.Rate != nil {
		most = max(*config.Rate, config.Burst)
	}
	s.events = make([]Event, 0, most)

	sin, cos := math.Sincos(s.direction)
	pixels := make([]uint64, 0, sensor.Width*sensor.Height) // distance from the centre line, y, x
	for y := range sensor.Height {
		for x := range sensor.Width {
			across := math.Abs(float64(y-sensor.Height/2)*cos - float64(x-sensor.Width/2)*sin)
			pixels = append(pixels, uint64(across*256)<<32|uint64(y)<<16|uint64(x))
		}
	}
	slices.Sort(pixels)
	const cycleUS = cycleFrames * frameUS
	for _, pixel := range pixels {
		x := uint16(pixel)
		y := uint16(pixel >> 16)
		arrival := int64((float64(x)*cos + float64(y)*sin) * 1e6 / sceneSpeed)
		for edge := range int64(2) { // a bright edge, and half a cycle later a dark one
			t := arrival + edge*cycleUS/2 + s.random.Int64N(2*jitterUS+1) - jitterUS
			t = (t%cycleUS + cycleUS) % cycleUS
			s.cycle[t/frameUS] = append(s.cycle[t/frameUS], NewEvent(x, y, edge == 0, t%frameUS))
		}
	}
	return s
}

// Sensor returns the size of the scene.
func (s *Scene) Sensor() events.Size { return s.sensor }

// Velocity returns the true flow, in pixels per second.
func (s *Scene) Velocity() (vx, vy float64) {
	sin, cos := math.Sincos(s.direction)
	return sceneSpeed * cos, sceneSpeed * sin
}

// Next returns the next frame. It never fails.
func (s *Scene) Next() (Input, error) {
	count := s.count()
	edges := s.cycle[s.index%cycleFrames]
	list := s.events[:0]
	onEdges := count - min(count/200, 12) // the rest is noise
	for repeat := int32(0); len(list) < onEdges && len(edges) > 0; repeat++ {
		for _, e := range edges[:min(len(edges), onEdges-len(list))] {
			// Each repeat is 3 µs earlier, as far as the frame's start allows.
			e.stamp = max(e.stamp-3*repeat<<1, e.stamp&1)
			list = append(list, e)
		}
	}
	for len(list) < count {
		list = append(list, s.noise())
	}
	in := Input{Start: s.index * frameUS, Events: list}
	s.index++
	return in, nil
}

// noise returns an event at a random place and time in the frame.
func (s *Scene) noise() Event {
	x := uint16(s.random.IntN(s.sensor.Width))
	y := uint16(s.random.IntN(s.sensor.Height))
	on := s.random.IntN(2) == 0
	return NewEvent(x, y, on, s.random.Int64N(frameUS))
}

// count returns the number of events in the next frame.
func (s *Scene) count() int {
	if s.config.Burst > 0 {
		every := int64(s.config.BurstEvery)
		if s.index%every == 0 {
			s.burstAt = s.index + s.random.Int64N(every-burstFrames+1)
		}
		if s.burstAt <= s.index && s.index < s.burstAt+burstFrames {
			return s.config.Burst
		}
	}
	if s.config.Rate != nil {
		return *s.config.Rate
	}
	return SwingingRate(s.index)
}

// HeaviestFrame is the first at which the [SwingingRate] is highest.
const HeaviestFrame = 1000

// SwingingRate returns the number of events in a frame of a scene that has no fixed rate.
func SwingingRate(frame int64) int {
	const period = 2 * HeaviestFrame
	swing := (1 - math.Cos(2*math.Pi*float64(frame%period)/period)) / 2
	return min(int(math.Round(200*math.Pow(50, swing))), 10_000)
}

// warmupSource plays a scene that fits the sensor, for a limited time.
type warmupSource struct {
	scene *Scene
	until time.Duration
}

func newWarmupSource(sensor events.Size) *warmupSource {
	// A small scene is quick to build, and exercises the same code.
	rate := 2000
	size := events.Size{Width: min(sensor.Width, sceneWidth/2), Height: min(sensor.Height, sceneHeight/2)}
	return &warmupSource{scene: newScene(SceneConfig{Rate: &rate}, size)}
}

func (w *warmupSource) Next() (Input, error) {
	if mono.Now() >= w.until {
		return Input{}, io.EOF
	}
	return w.scene.Next()
}
