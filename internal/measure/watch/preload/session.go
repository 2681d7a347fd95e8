// Package preload records the CUDA driver calls, NVTX ranges, ROS 2 callbacks and messages, and waits of unmodified
// programs. They have a small C library preloaded, the stand-in, whose source is in the folder c. That finds a recorder
// in a run directory, and hands it files of memory: one for each process, and a ring for each thread.
package preload

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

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
	meeting   *meeting
	collector *collector

	stopped, closed, sampling bool
	sawWork, sawNVTX          bool
}

// The family may be nil.
func newSession(dir *os.File, family *family, o Options) (*Session, error) {
	// No call of a process that finds the meeting may be older than this.
	now := mono.Now()
	m, err := meetIn(dir, o.Stamps)
	if err != nil {
		return nil, err
	}
	c := &collector{receiver: receiver{listener: m.listener}, family: family, opened: now, horizon: now}
	return &Session{options: o, meeting: m, collector: c}, nil
}

// AwaitProcess waits up to a time for one to come, and reports whether any is there.
func (s *Session) AwaitProcess(longest time.Duration) bool {
	waiting := []unix.PollFd{{Fd: int32(s.meeting.listener), Events: unix.POLLIN}}
	for _, l := range s.collector.receiver.lines {
		waiting = append(waiting, unix.PollFd{Fd: int32(l.fd), Events: unix.POLLIN})
	}
	_, _ = unix.Poll(waiting, int(longest.Milliseconds())) // a signal only ends the wait early
	s.collector.discover()
	return len(s.collector.processes) > 0
}

// Processes lists those that are being recorded, as of the last Drain.
func (s *Session) Processes() (all []*calls.Process) {
	for _, p := range s.collector.processes {
		all = append(all, p.Process)
	}
	return all
}

// HasLostAProcess reports whether one has gone over to another recorder.
func (s *Session) HasLostAProcess() bool { return s.collector.hasLeft }

// Drain delivers the calls made since the last time, each thread's in order. The value is reused.
// A ring holds 16,384 calls, so call it every 10 to 50 ms.
//
// Every call that ended before the horizon has now been delivered, except for polls that may yet go on, and for
// the Birth and the earlier blocks of a thread that had not yet called the driver. The horizon never goes back. It is
// when Drain began, or up to 2 s earlier while calls wait for their device time or a thread is just writing one.
func (s *Session) Drain(deliver func(*calls.Call)) (horizon time.Duration) {
	s.SampleDevice(s.sampling)
	return s.collector.drain(s.stopped, func(c *calls.Call) {
		s.sawWork = s.sawWork || c.IsDrivers() || c.IsROS()
		s.sawNVTX = s.sawNVTX || c.Kind == calls.RangeBegin || c.Kind == calls.Mark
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
	s.collector.withShared(func() { s.meeting.control.sampleUntil.Store(until) })
}

// Stop ends the recording for good. The program runs on, and one more Drain delivers the rest.
func (s *Session) Stop() {
	s.stopped = true
	s.collector.withShared(func() { s.meeting.control.stopped.Store(1) })
}

// Notes returns what a user should know about the recording so far, as sentences.
func (s *Session) Notes() []string {
	var notes []string
	switch {
	case s.sawWork || len(s.Doubts()) > 0:
	case s.sawNVTX: // The program is within reach, then.
		notes = append(notes, "No CUDA call was seen, so there are no times for the GPU.")
	default:
		notes = append(notes, "No CUDA call was seen. Either the program made none or found no driver, "+
			"or it is out of reach: setuid, in another container, or started without LD_PRELOAD.")
	}
	return append(notes, s.collector.notes()...)
}

// Doubts tells of processes that could not be recorded, and of calls that went unseen within one that is.
func (s *Session) Doubts() []runfile.Doubt { return s.collector.doubts() }

// Close stops the recording. Only Dropped may be called afterwards.
func (s *Session) Close() {
	if s.closed {
		return
	}
	s.Stop()
	s.closed = true
	s.collector.close()
	s.meeting.close()
}
