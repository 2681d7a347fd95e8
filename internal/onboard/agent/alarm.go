package agent

import (
	"strings"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/sensorname"
)

// An alarm picks out the readings after which a board may be gone before the next sync.
type alarm struct {
	last    map[string]float64
	spentTo time.Duration
}

const (
	sag = 0.97 // of a supply's voltage, from one reading to the next
	// A board that is always in trouble gets a burst of early syncs, and then one a minute.
	alarmEvery = time.Minute
	alarmBurst = 10
)

func (a *alarm) rings(all []record.Readings, now time.Duration) (rings bool) {
	if a.last == nil {
		a.last = map[string]float64{}
		a.spentTo = now - alarmBurst*alarmEvery
	}
	for _, s := range all {
		for _, value := range s.Values {
			before, known := a.last[s.Name]
			a.last[s.Name] = value
			rings = rings || known && isOmen(&s, before, value)
		}
	}
	if !rings || a.spentTo+alarmEvery > now {
		return false
	}
	a.spentTo = max(a.spentTo, now-alarmBurst*alarmEvery) + alarmEvery
	return true
}

func isOmen(s *record.Readings, before, now float64) bool {
	if s.Unit == "V" {
		return now < before*sag
	}
	return now > before && (strings.HasPrefix(s.Name, sensorname.OverCurrentPrefix) || strings.HasPrefix(s.Name, sensorname.ThrottlePrefix))
}
