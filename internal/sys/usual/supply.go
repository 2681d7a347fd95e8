package usual

import (
	"slices"

	"jetlag/internal/sys/stats"
)

// IsLow reports whether a supply is below what any Jetson is made for. The 5 V modules throttle at about 4.5 V.
func IsLow(volts float64) bool { return volts < 4.75 }

const sagRatio = 0.93

// HasSagged reports whether a supply is well below its usual level.
func HasSagged(volts, level float64) bool { return volts < sagRatio*level }

// A Supply follows a voltage. Its usual level falls along with a steady discharge. The zero value is ready.
type Supply struct {
	latest []float64 // oldest first
}

// Add takes the next reading. It returns the level to judge that by, which is zero for the first.
func (s *Supply) Add(volts float64) (level float64) {
	const mostKept = 120 // half a minute of them, normally
	switch {
	case len(s.latest) == 0:
	case HasSagged(volts, slices.Max(s.latest)):
		level = stats.Percentile(s.levels(), stats.P50)
	default:
		level = volts // No level could make a sag of it, and finding one takes time.
	}
	s.latest = append(s.latest[max(len(s.latest)+1-mostKept, 0):], volts)
	return level
}

// Floor returns the level that nine readings in ten have reached, or zero if there are none.
// A load that comes and goes takes the supply down to it time after time.
func (s *Supply) Floor() float64 {
	if len(s.latest) == 0 {
		return 0
	}
	const tenth = 100
	return stats.Percentile(s.levels(), tenth)
}

// levels returns, in rising order, what each reading would be now, after the discharge since.
func (s *Supply) levels() []float64 {
	fall := s.discharge()
	levels := make([]float64, len(s.latest))
	for i, volts := range s.latest {
		levels[i] = volts - fall*float64(len(s.latest)-i)
	}
	slices.Sort(levels)
	return levels
}

// discharge returns the usual fall from one reading to the next. It compares readings that are some way apart,
// since a monitor shows a slow fall as steps.
func (s *Supply) discharge() float64 {
	apart := min(max(len(s.latest)/4, 1), 8)
	var falls []float64
	for i := apart; i < len(s.latest); i++ {
		falls = append(falls, (s.latest[i-apart]-s.latest[i])/float64(apart))
	}
	if len(falls) == 0 {
		return 0
	}
	slices.Sort(falls)
	return max(stats.Percentile(falls, stats.P50), 0)
}
