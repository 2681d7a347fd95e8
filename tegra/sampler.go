package tegra

import (
	"errors"
	"slices"
	"sync"
	"time"
)

// Sampler reads sensors together, and does not let a stuck one hold up the rest. It reads each
// file once a sample, normally all on one goroutine, and needs no closing. Take one sample at a time.
type Sampler struct {
	sensors []Sensor
	files   []sensorFile

	mu      sync.Mutex // also guards every round
	reading map[sensorFile]bool
	overdue map[sensorFile]bool // its last read outlasted the timeout
}

type sensorFile struct {
	board *Board
	path  string
}

// round is the work of one Sample. An answer goes to the round that asked for it, so a late one is
// never taken for a later round's.
type round struct {
	deadline time.Time
	queue    []sensorFile
	awaited  int
	done     chan struct{} // closed when none is awaited
	answers  map[sensorFile]string
}

var errNoAnswer = errors.New("no answer")

// NewSampler returns a sampler of these sensors, including any that disturb.
func NewSampler(sensors []Sensor) *Sampler {
	s := &Sampler{reading: map[sensorFile]bool{}, overdue: map[sensorFile]bool{}}
	for _, sensor := range sensors {
		if sensor.board != nil {
			s.sensors = append(s.sensors, sensor)
		}
		for _, path := range sensor.files {
			file := sensorFile{sensor.board, path}
			if !slices.Contains(s.files, file) {
				s.files = append(s.files, file)
			}
		}
	}
	return s
}

// Sample returns, by name, the values of the sensors that answered within the timeout.
//
// A sensor that is late costs the timeout once. It is not asked again until that read ends, and
// not waited for until it has answered in time again.
func (s *Sampler) Sample(timeout time.Duration) map[string]float64 {
	r := s.begin(timeout)
	if !r.wait(timeout / 4) {
		// Something is slow, and any of the rest may be too: give each its own goroutine.
		s.mu.Lock()
		for range r.queue {
			go s.work(r)
		}
		s.mu.Unlock()
		r.wait(time.Until(r.deadline))
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	r.queue = nil
	values := make(map[string]float64, len(s.sensors))
	for _, sensor := range s.sensors {
		value, err := sensor.value(func(path string) (string, error) {
			if text, ok := r.answers[sensorFile{sensor.board, path}]; ok {
				return text, nil
			}
			return "", errNoAnswer
		})
		if err == nil {
			values[sensor.Name] = value
		}
	}
	return values
}

func (s *Sampler) begin(timeout time.Duration) *round {
	r := &round{
		deadline: time.Now().Add(timeout),
		done:     make(chan struct{}),
		answers:  make(map[sensorFile]string, len(s.files)),
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, file := range s.files {
		switch {
		case s.reading[file]:
		case s.overdue[file]:
			s.reading[file] = true
			go s.ask(r, file)
		default:
			r.queue = append(r.queue, file)
		}
	}
	r.awaited = len(r.queue)
	if r.awaited == 0 {
		close(r.done)
	}
	go s.work(r)
	return r
}

func (r *round) wait(limit time.Duration) (done bool) {
	select {
	case <-r.done:
		return true
	case <-time.After(limit):
		return false
	}
}

// work reads files from the round's queue until it is empty.
func (s *Sampler) work(r *round) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(r.queue) > 0 {
		file := r.queue[0]
		r.queue = r.queue[1:]
		s.reading[file] = true
		s.mu.Unlock()
		s.ask(r, file)
		s.mu.Lock()
		r.awaited--
		if r.awaited == 0 {
			close(r.done)
		}
	}
}

func (s *Sampler) ask(r *round, file sensorFile) {
	text, err := file.board.read(file.path)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reading[file] = false
	s.overdue[file] = time.Now().After(r.deadline)
	if err == nil {
		r.answers[file] = text
	}
}
