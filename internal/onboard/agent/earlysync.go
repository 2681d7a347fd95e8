package agent

import (
	"strings"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/sensorname"
)

const (
	// A voltage that falls below this share of its last reading has sagged.
	sagRatio = 0.97
	// A board that is always in trouble gets a burst of early syncs, and then one a minute.
	earlySyncEvery = time.Minute
	earlySyncBurst = 10
)

// An earlySync picks out the readings after which a board may be gone before the next regular sync.
type earlySync struct {
	last map[string]float64 // each sensor's latest value
	// usedUntil limits the rate: each early sync moves it on by earlySyncEvery, and it may not pass the present.
	usedUntil time.Duration
}

// isDue takes the new readings, and reports whether to sync now.
func (e *earlySync) isDue(all []record.Readings, now time.Duration) bool {
	burstFrom := now - earlySyncBurst*earlySyncEvery
	if e.last == nil {
		e.last = map[string]float64{}
		e.usedUntil = burstFrom
	}
	warned := false
	for _, sensor := range all {
		for _, value := range sensor.Values {
			if before, known := e.last[sensor.Name]; known && isWarningSign(&sensor, before, value) {
				warned = true
			}
			e.last[sensor.Name] = value
		}
	}
	if !warned || e.usedUntil+earlySyncEvery > now {
		return false
	}
	e.usedUntil = max(e.usedUntil, burstFrom) + earlySyncEvery
	return true
}

// isWarningSign reports a sag of the supply, a new over-current event, or more throttling.
func isWarningSign(sensor *record.Readings, before, now float64) bool {
	switch {
	case sensor.Unit == "V":
		return now < before*sagRatio
	case strings.HasPrefix(sensor.Name, sensorname.OverCurrentPrefix),
		strings.HasPrefix(sensor.Name, sensorname.ThrottlePrefix):
		return now > before
	}
	return false
}
