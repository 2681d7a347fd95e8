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
	// memory outlasts the time that a frame may take to reach the collector.
	memory      = 10 * time.Second
	mostThreads = 16
	// mostKept bounds the evidence from one batch of frames. The longest stalls have it.
	mostKept = 40
)

// Collector keeps the last seconds of some threads' counters. A nil one gathers nothing.
type Collector struct {
	origin time.Duration
	stop   chan struct{}
	done   sync.WaitGroup

	mu      sync.Mutex
	threads map[int]*thread
	surveys []survey
	stopped bool

	// These belong to the caller.
	backlogs map[int]*record.Backlog
	wanted   []wish
}

// A wish is a frame whose evidence is to be kept, once it is in. Its times are on the monotonic clock.
type wish struct {
	pipeline, tid int
	frame         int64
	from, to      time.Duration
}

// Start begins to poll, if wanted. Frames' times count from origin.
func Start(wanted bool, origin time.Duration) *Collector {
	if !wanted {
		return nil
	}
	c := &Collector{origin: origin, stop: make(chan struct{}), threads: map[int]*thread{}, backlogs: map[int]*record.Backlog{}}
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

func (c *Collector) poll() {
	// SIGCONT says that this process was stopped, and the threads most likely with it.
	resumed := make(chan os.Signal, 1)
	signal.Notify(resumed, syscall.SIGCONT)
	defer signal.Stop(resumed)
	pressures := [...]procFile{openProc("/proc/pressure/cpu"), openProc("/proc/pressure/memory"), openProc("/proc/pressure/io")}
	defer closeProc(pressures[:]...)
	ticker := time.NewTicker(pollEvery)
	buffer := make([]byte, 8<<10)
	defer ticker.Stop()
	for last := false; !last; {
		var got os.Signal
		select {
		case <-ticker.C:
		case got = <-resumed:
		case <-c.stop:
			last = true
		}
		began := mono.Now()
		var stalls [len(pressures)]int64
		for i, file := range pressures {
			stalls[i] = after(file.read(buffer), "total=")
		}
		c.mu.Lock()
		c.noteStops(got != nil)
		for _, t := range c.threads {
			copy(t.now[cpuPressure:], stalls[:])
			t.read(began, buffer, last)
		}
		maps.DeleteFunc(c.threads, func(_ int, t *thread) bool {
			return t.files == nil && (len(t.readings) == 0 || began-t.readings[len(t.readings)-1].to > memory)
		})
		c.stopped = last
		c.mu.Unlock()
	}
}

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
		c.surveys = append(c.surveys[max(len(c.surveys)-int(memory/surveyEvery), 0):], found)
		for _, t := range c.threads {
			if t.files != nil {
				t.files.findQuotas()
			}
		}
		c.mu.Unlock()
	}
}

// Note picks, from a batch of a thread's frames, those whose evidence is to be kept.
func (c *Collector) Note(frames *record.Columns, tid int) {
	if c == nil || frames.Warmup {
		return
	}
	if c.backlogs[frames.Series] == nil {
		c.backlogs[frames.Series] = new(record.Backlog)
	}
	backlog := c.backlogs[frames.Series]
	var stalls []wish
	for f := range frames.All() {
		role := backlog.Take(f)
		s := &backlog.Culprit
		if w := (wish{f.Series, tid, s.Index, c.origin + s.From, c.origin + s.End()}); role == record.Opens {
			stalls = append(stalls, w)
		} else if role == record.Sampled {
			c.wanted = append(c.wanted, w)
		}
	}
	slices.SortStableFunc(stalls, func(a, b wish) int { return cmp.Compare(b.to-b.from, a.to-a.from) })
	c.wanted = append(c.wanted, stalls[:min(len(stalls), mostKept)]...)
}

// Take returns the evidence that has come in. After Stop, that is all that there will be.
func (c *Collector) Take() (taken []record.Evidence) {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.wanted = slices.DeleteFunc(c.wanted, func(w wish) bool {
		t := c.threads[w.tid]
		at := slices.IndexFunc(c.surveys, func(s survey) bool { return s.to >= w.to })
		isIn := at >= 0 && (t == nil || t.hasSettled(w.to))
		if !isIn && !c.stopped && mono.Now()-w.to < memory/2 {
			return false
		}
		if t != nil {
			if e, ok := t.evidence(w); ok && at >= 0 {
				taken = append(taken, c.surveys[at].addTo(e, t.pid))
			} else if ok {
				taken = append(taken, e)
			}
		}
		return true
	})
	return taken
}

func (s *survey) addTo(e record.Evidence, pid int) record.Evidence {
	for key, count := range map[string]int64{record.CountInterrupts: s.interrupts, record.CountKernelLog: s.kernelLog} {
		if count >= 0 {
			e.Counts[key] = count
		}
	}
	e.Busiest, e.GPUClients = s.others(pid)
	return e
}

// Stop takes a last reading. Call it once, when the frames have ended.
func (c *Collector) Stop() {
	if c != nil {
		close(c.stop)
		c.done.Wait()
	}
}
