// Package evidence gathers what the kernel knows of why a thread was held up. It polls from outside,
// so the measured thread does nothing for it, and a watched program is read just as jetlag's own loop is.
package evidence

import (
	"cmp"
	"maps"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

const (
	pollEvery   = 20 * time.Millisecond
	surveyEvery = time.Second
	// historyLength is how long readings are kept. It outlasts the time that a frame may take to reach the collector.
	historyLength = 10 * time.Second
	mostThreads   = 16
	// mostKept bounds the evidence from one batch of frames. It goes to the longest stalls.
	mostKept = 40
	// mostLongKept is the same for the long frames that did not miss.
	mostLongKept = 10
)

// Collector keeps the last seconds of some threads' counters. A nil one gathers nothing.
type Collector struct {
	origin time.Duration
	stop   chan struct{}
	done   sync.WaitGroup

	mu      sync.Mutex
	threads map[int]*thread // by thread id
	surveys []survey
	stopped bool

	// Only the caller's goroutine uses these.
	series map[int]*series // by ID
	wanted []request
}

// A series' frames may run on any thread of a pool.
type series struct {
	backlog    record.Backlog
	culpritTID int
}

// A request names a frame whose evidence is to be kept, once the readings around it have been taken.
// Its times are on the monotonic clock.
type request struct {
	series, tid int
	frame       int64
	idle        bool // whether it is of the idle periods before the frame
	from, to    time.Duration
}

// Start begins to poll, if wanted. Frames' times count from origin.
func Start(wanted bool, origin time.Duration) *Collector {
	if !wanted {
		return nil
	}
	c := &Collector{
		origin:  origin,
		stop:    make(chan struct{}),
		threads: map[int]*thread{},
		series:  map[int]*series{},
	}
	c.done.Go(c.poll)
	c.done.Go(c.survey)
	return c
}

// Follow adds a thread, unless it is known or there are too many.
func (c *Collector) Follow(pid, tid int) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.threads[tid] == nil && len(c.threads) < mostThreads && !c.stopped {
		c.threads[tid] = &thread{pid: pid, files: openThread(pid, tid)}
	}
}

// poll reads the threads' counters at each tick, and once more when the collector stops.
func (c *Collector) poll() {
	// SIGCONT says that this process was stopped, and the threads most likely with it.
	resumed := make(chan os.Signal, 1)
	signal.Notify(resumed, syscall.SIGCONT)
	defer signal.Stop(resumed)
	pressures := openPressures()
	defer pressures.close()
	timer := time.NewTimer(pollEvery)
	defer timer.Stop()
	buffer := make([]byte, 8<<10)
	for last := false; !last; {
		wasStopped := false
		select {
		case <-timer.C:
		case <-resumed:
			wasStopped = true
		case <-c.stop:
			last = true
		}
		timer.Reset(mono.UntilBeat(pollEvery))
		began := mono.Now()
		pressures.read(buffer)
		c.mu.Lock()
		c.noteStops(wasStopped)
		for _, t := range c.threads {
			pressures.copyTo(&t.now)
			t.read(began, buffer, last)
		}
		maps.DeleteFunc(c.threads, func(_ int, t *thread) bool { return t.hasExpired(began) })
		c.stopped = last
		c.mu.Unlock()
	}
}

// survey looks at the rest of the machine each second, and once more when the collector stops.
func (c *Collector) survey() {
	s := newSurveyor()
	defer s.close()
	for last := false; !last; {
		select {
		case <-time.After(surveyEvery):
		case <-c.stop:
			last = true
		}
		found := s.take()
		c.mu.Lock()
		c.surveys = append(c.surveys[max(len(c.surveys)-int(historyLength/surveyEvery), 0):], found)
		for _, t := range c.threads {
			if t.files != nil {
				t.files.findQuotas()
			}
		}
		c.mu.Unlock()
	}
}

// Note picks, from a batch of frames, those whose evidence is to be kept. It is given the thread of each frame.
func (c *Collector) Note(frames *record.Columns, tids []int) {
	if c == nil || frames.Warmup {
		return
	}
	if c.series[frames.Series] == nil {
		c.series[frames.Series] = &series{backlog: record.Backlog{Unit: time.Duration(frames.UnitNS)}}
	}
	s := c.series[frames.Series]
	var stalls, long []request
	for f := range frames.All() {
		tid := tids[f.Index-frames.First]
		hasRequest := false
		for _, charge := range s.backlog.Take(f) {
			r := c.requestFor(charge.To, s.culpritTID)
			if charge.To.Index == f.Index {
				r.tid = tid
			}
			switch charge.Role {
			case record.Opens:
				stalls = append(stalls, r)
			case record.Sampled:
				c.wanted = append(c.wanted, r)
			}
			hasRequest = hasRequest || r.frame == f.Index && !r.idle
		}
		if s.backlog.Culprit().Index == f.Index {
			s.culpritTID = tid
		}
		if s.backlog.WasLong() && !hasRequest {
			long = append(long, c.requestFor(&record.Suspect{Frame: *f, From: f.Due + f.Wake}, tid))
		}
	}
	c.wanted = append(c.wanted, longest(stalls, mostKept)...)
	c.wanted = append(c.wanted, longest(long, mostLongKept)...)
}

func (c *Collector) requestFor(s *record.Suspect, tid int) request {
	return request{
		series: s.Series,
		tid:    tid,
		frame:  s.Index,
		idle:   s.Idle,
		from:   c.origin + s.From,
		to:     c.origin + s.End(),
	}
}

func longest(requests []request, most int) []request {
	slices.SortStableFunc(requests, func(a, b request) int { return cmp.Compare(b.to-b.from, a.to-a.from) })
	return requests[:min(len(requests), most)]
}

// Take returns the evidence that has come in. After Stop, that is all that there will be.
func (c *Collector) Take() (taken []record.Evidence) {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.wanted = slices.DeleteFunc(c.wanted, func(r request) bool {
		t := c.threads[r.tid]
		surveyed := c.surveyAround(r.to)
		complete := surveyed != nil && (t == nil || t.hasSettled(r.to))
		if !complete && !c.stopped && mono.Now()-r.to < historyLength/2 {
			return false
		}
		if t == nil {
			return true
		}
		if e, ok := t.evidence(r); ok {
			if surveyed != nil {
				surveyed.addTo(&e, t.pid)
			}
			taken = append(taken, e)
		}
		return true
	})
	return taken
}

// surveyAround returns the first survey that reaches to a moment, or nil if there is none yet.
func (c *Collector) surveyAround(at time.Duration) *survey {
	for i := range c.surveys {
		if c.surveys[i].to >= at {
			return &c.surveys[i]
		}
	}
	return nil
}

// Stop takes a last reading. Call it once, when the frames have ended.
func (c *Collector) Stop() {
	if c != nil {
		close(c.stop)
		c.done.Wait()
	}
}
