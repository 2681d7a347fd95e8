// Package preload records the CUDA driver calls and NVTX ranges of an unmodified program and its
// descendants. It preloads a small C library, the stand-in, whose source is in the folder c, and reads
// what that writes into shared memory: a ring for each thread.
package preload

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/sys/mono"
	"jetlag/internal/sys/shm"
)

// Options say how to record.
type Options struct {
	// DeviceTime lets [Session.SampleDevice] take effect.
	DeviceTime bool
	// Owner is who the program will run as, if not as this process.
	Owner *shm.Owner
	// CacheDir is where the library is built. The default is /var/cache/jetlag for root and
	// ~/.cache/jetlag for others, or else a folder in /tmp.
	CacheDir string
}

// Session is one recording. It is not safe for concurrent use.
type Session struct {
	options   Options
	library   string
	opened    time.Duration
	token     uint64
	directory segment[directory]
	rings     []segment[ring]
	readers   [ringCount]*reader // of the rings in use

	stopped, sampling, sawDriver bool
	nvtxTakenBy                  string
	ringless                     wrappingCounter
	ringlessCalls, lostInRings   int64
}

// Open finds or builds the library, and makes the shared memory.
func Open(o Options) (*Session, error) {
	library, err := findLibrary(o)
	if err != nil {
		return nil, err
	}
	s := &Session{options: o, library: library, opened: mono.Now(), token: rand.Uint64()}
	s.directory, err = newSegment[directory](o.Owner)
	if err != nil {
		return nil, err
	}
	s.directory.value.token = s.token
	for i := range ringCount {
		r, err := newSegment[ring](o.Owner)
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
		r.value.token = s.token
		s.directory.value.segments[i] = int32(r.ID)
		s.rings = append(s.rings, r)
	}
	return s, nil
}

// Drain delivers the calls made since the last time, each thread's in order, and an Exit for each
// thread that has gone. The value is reused. A ring holds 16,384 calls, so call it every 10 to 50 ms.
func (s *Session) Drain(deliver func(*calls.Call)) {
	s.SampleDevice(s.sampling)
	noteAndDeliver := func(c *calls.Call) {
		s.sawDriver = s.sawDriver || c.Kind <= calls.Query
		deliver(c)
	}
	d := s.directory.value
	for i, segment := range s.rings {
		if s.readers[i] == nil {
			if d.claimed[i].Load() == 0 {
				continue
			}
			s.readers[i] = &reader{ring: segment.value, lastEnd: s.opened}
		}
		r := s.readers[i]
		// This is asked before the ring is read, so that a thread that has gone has written all it will.
		gone := segment.Deserted()
		if !gone && !r.paged {
			r.paged = true
			segment.PageIn()
		}
		r.drain(gone || s.stopped, noteAndDeliver)
		s.lostInRings += r.lost
		r.lost = 0
		if gone {
			r.finish(noteAndDeliver)
			s.readers[i] = nil
			d.claimed[i].Store(0)
		}
	}
	s.ringlessCalls += s.ringless.advance(d.ringlessCalls.Load())
}

// Dropped returns how many calls were lost, as of the last Drain.
func (s *Session) Dropped() int64 { return s.lostInRings + s.ringlessCalls }

// SampleDevice turns on or off the timing of launches, copies and memsets on the GPU. Each then takes
// some microseconds more. Drain renews it; otherwise it ends by itself within seconds.
func (s *Session) SampleDevice(on bool) {
	s.sampling = on && s.options.DeviceTime
	var until uint32
	if s.sampling {
		until = uint32(mono.Now()>>sampleUntilShift) + 3
	}
	s.directory.value.sampleUntil.Store(until)
}

// Stop ends the recording for good. The program runs on, and one more Drain delivers the rest.
func (s *Session) Stop() {
	s.stopped = true
	s.directory.value.stopped.Store(1)
}

// Notes returns what a user should know about the recording so far, as sentences.
func (s *Session) Notes() []string {
	var notes []string
	d := s.directory.value
	if !s.sawDriver {
		notes = append(notes, "No CUDA call was seen. Either the program made none or found no driver, "+
			"or it is out of reach: setuid, in another container, or started without LD_PRELOAD.")
	}
	if s.nvtxTakenBy != "" {
		notes = append(notes, fmt.Sprintf("NVTX ranges may be missing: they go to another tool, %s.", s.nvtxTakenBy))
	}
	if d.nvtxYielded.Load() != 0 {
		notes = append(notes, "NVTX ranges may be missing: they go to another tool, which is loaded into the program.")
	}
	if name := d.unwatched; name[0] != 0 {
		notes = append(notes, fmt.Sprintf("Some calls may be missing: "+
			"the driver has a variant of %s that jetlag does not know.", printable(name[:])))
	}
	if s.ringlessCalls > 0 {
		notes = append(notes, fmt.Sprintf("%d calls were lost because their thread found no ring: "+
			"more than %d threads used CUDA at once, or memory could not be attached.", s.ringlessCalls, ringCount))
	}
	return notes
}

// Close stops the recording and gives up the shared memory. Only Dropped may be called afterwards.
func (s *Session) Close() error {
	if s.directory.value == nil {
		return nil
	}
	s.Stop()
	err := s.directory.Detach()
	for _, r := range s.rings {
		err = errors.Join(err, r.Detach())
	}
	s.directory = segment[directory]{}
	s.rings = nil
	return err
}
