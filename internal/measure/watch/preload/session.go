// Package preload records the CUDA driver calls, NVTX ranges, ROS 2 callbacks and messages, and waits of an unmodified
// program and its descendants. It preloads a small C library, the stand-in, whose source is in the folder c, and reads
// the files that this writes in a run directory: one for each process, and a ring for each thread.
package preload

import (
	"errors"
	"fmt"
	"path/filepath"
	"syscall"
	"time"

	"jetlag/internal/measure/watch/calls"
	runfile "jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

// Owner is a user's numbers.
type Owner struct{ UID, GID uint32 }

// Options say how to record.
type Options struct {
	// DeviceTime lets [Session.SampleDevice] take effect.
	DeviceTime bool
	// Stamps has the stand-in put an event behind the last call of a frame, to tell when the GPU finished it.
	Stamps bool
	// Owner is who the program will run as, if not as this process.
	Owner *Owner
	// CacheDir is where the library is built. The default is /var/cache/jetlag for root and
	// ~/.cache/jetlag for others, or else a folder in /tmp.
	CacheDir string
}

// Session is one recording. It is not safe for concurrent use.
type Session struct {
	options   Options
	library   string
	directory *runDirectory
	collector *collector

	stopped, closed, sampling bool
	sawWork                   bool
	nvtxTakenBy               string // the variable's name
}

// Open finds or builds the library, and makes the run directory.
func Open(o Options) (*Session, error) {
	library, err := findLibrary(o)
	if err != nil {
		return nil, err
	}
	directory, err := makeRunDirectory(runPlaces(o.Owner), o.Owner)
	if err != nil {
		return nil, err
	}
	collector, err := newCollector(directory.dir)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("reading %s: %w", directory.path, err), directory.remove())
	}
	if o.Stamps {
		collector.withControl(func(c *control) { c.stamps.Store(1) })
	}
	return &Session{options: o, library: library, directory: directory, collector: collector}, nil
}

// ControlPath returns a file that every watched process has mapped, as /proc/PID/maps shows it.
func (s *Session) ControlPath() string { return filepath.Join(s.directory.path, controlName) }

// Drain delivers the calls made since the last time, each thread's in order. The value is reused.
// A ring holds 16,384 calls, so call it every 10 to 50 ms.
//
// Every call that ended before the horizon has now been delivered, except for polls that may yet go on, and for
// the Birth and the earlier blocks of a thread that had not yet called the driver. The horizon never goes back. It is
// when Drain began, or up to 2 s earlier while calls wait for their device time or a thread is just writing one.
func (s *Session) Drain(deliver func(*calls.Call)) (horizon time.Duration) {
	s.SampleDevice(s.sampling)
	return s.collector.drain(s.stopped, func(c *calls.Call) {
		s.sawWork = s.sawWork || c.IsDrivers() || c.IsROS() || c.Kind == calls.Mark
		deliver(c)
	})
}

// Dropped returns how many calls were lost, as of the last Drain.
func (s *Session) Dropped() int64 { return s.collector.lostCalls + s.collector.ringlessCalls }

// SampleDevice turns on or off the timing of launches, copies and memsets on the GPU. Each then takes
// some microseconds more. Drain renews it; otherwise it ends by itself within seconds.
func (s *Session) SampleDevice(on bool) {
	s.sampling = on && s.options.DeviceTime
	var until uint32
	if s.sampling {
		until = uint32(mono.Now()>>sampleUntilShift) + 3
	}
	s.collector.withControl(func(c *control) { c.sampleUntil.Store(until) })
}

// Reaped tells how a child of this process ended, as the stand-in does for those of a watched one.
// It takes effect with the next Drain.
func (s *Session) Reaped(pid int, status syscall.WaitStatus) {
	namespace := pidNamespace()
	s.collector.withControl(func(c *control) {
		for i := range c.lives {
			if l := &c.lives[i]; int(l.pid.Load()) == pid && l.pidNamespace.Load() == namespace {
				l.fate.CompareAndSwap(0, fateEnded|uint32(status)%fateEnded)
			}
		}
	})
}

// Stop ends the recording for good. The program runs on, and one more Drain delivers the rest.
func (s *Session) Stop() {
	s.stopped = true
	s.collector.withControl(func(c *control) { c.stopped.Store(1) })
}

// Notes returns what a user should know about the recording so far, as sentences.
func (s *Session) Notes() []string {
	var notes []string
	if !s.sawWork && len(s.Doubts()) == 0 {
		notes = append(notes, "No CUDA call was seen. Either the program made none or found no driver, "+
			"or it is out of reach: setuid, in another container, or started without LD_PRELOAD.")
	}
	if s.nvtxTakenBy != "" {
		notes = append(notes, "NVTX ranges may be missing: they go to another tool, which $"+s.nvtxTakenBy+" names.")
	}
	return append(notes, s.collector.notes()...)
}

// Doubts tells of calls that went unseen within a watched process.
func (s *Session) Doubts() (doubts []runfile.Doubt) {
	s.collector.withControl(func(c *control) {
		if name := c.unwatched; name[0] != 0 {
			doubts = append(doubts, runfile.Doubt{
				ID:   runfile.DoubtUnseen,
				Text: fmt.Sprintf("the driver has a variant of %s that jetlag does not know", printable(name[:])),
				Next: "Use a jetlag that is as new as this CUDA.",
			})
		}
		distribution := c.rosDistribution
		doubts = append(doubts, rosDoubts(c.rosTroubles.Load(), printable(distribution[:]))...)
	})
	return doubts
}

// Close stops the recording and removes the run directory. Only Dropped may be called afterwards.
func (s *Session) Close() error {
	if s.closed {
		return nil
	}
	s.Stop()
	s.closed = true
	s.collector.close()
	return s.directory.remove()
}
