package analysis

import (
	"math"
	"time"

	"jetlag/internal/record"
)

// Rhythm is how often a series' frames came, and how often they were expected.
type Rhythm struct {
	// These go by when frames began, and take two frames.
	RateHz       float64 `json:"rate_hz,omitempty"`
	LongestGapUS float64 `json:"longest_gap_us,omitempty"`
	// PeriodUS is the given period or a learnt one. A file of the first definition has neither it nor OnDemand.
	PeriodUS float64 `json:"period_us,omitempty"`
	OnDemand bool    `json:"on_demand,omitempty"`
}

// starts follows when a series' frames began.
type starts struct {
	first, latest           time.Duration
	firstIndex, latestIndex int64
	longestGap              time.Duration
	begun                   bool
}

func (s *starts) add(f *record.Frame) {
	start := f.Due + f.Wake
	if !s.begun {
		*s = starts{first: start, latest: start, firstIndex: f.Index, latestIndex: f.Index, begun: true}
		return
	}
	// Across lost frames, the gap is the file's and not the program's.
	if f.Index == s.latestIndex+1 {
		s.longestGap = max(s.longestGap, start-s.latest)
	}
	s.latest = max(s.latest, start) // Frames that overlap may be stored in another order than they began in.
	s.latestIndex = f.Index
}

// addCalm takes frames of which none came after a longer gap than any so far.
func (s *starts) addCalm(c *record.Calm) {
	s.latest = max(s.latest, c.Last.Due+c.Last.Wake)
	s.latestIndex = c.Last.Index
}

func (s *starts) rhythm() Rhythm {
	r := Rhythm{LongestGapUS: record.Microseconds(s.longestGap)}
	if span := s.latest - s.first; span > 0 && s.latestIndex > s.firstIndex {
		hertz := float64(s.latestIndex-s.firstIndex) / span.Seconds()
		r.RateHz = math.Round(hertz*1e6) / 1e6
	}
	return r
}
