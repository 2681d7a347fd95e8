package watch

import "time"

// deviceSampling says when the GPU's time is sampled. That slows a frame, so its windows take under 1% of the time.
type deviceSampling struct {
	wanted, always bool
	launched       bool          // the program has begun to work
	interval       time.Duration // from frame to frame in the slowest pipeline; zero while unknown

	opens, closes time.Duration
}

func (s *deviceSampling) isOpen(now time.Duration) bool {
	const (
		first    = 100 * time.Millisecond // so that a short run has a sample too
		shortest = 10 * time.Millisecond
		longest  = 2 * time.Second
		rest     = 120 // times the window
	)
	switch {
	case s.always || !s.wanted || !s.launched:
		return s.always
	case s.opens == 0:
		s.opens = now + first
	case s.closes == 0 && now >= s.opens:
		// Only a whole frame counts, and a window may begin in the middle of one.
		s.opens = now
		s.closes = now + min(max(s.interval*5/2, shortest), longest)
	case s.closes > 0 && now >= s.closes:
		s.opens = now + rest*(now-s.opens)
		s.closes = 0
	}
	return s.inWindow()
}

func (s *deviceSampling) inWindow() bool { return s.closes > 0 }
