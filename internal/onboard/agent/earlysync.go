package agent

import (
	"strings"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/sensorname"
	"jetlag/internal/sys/usual"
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
	sensors map[string]*sensorHistory // by name
	// usedUntil limits the rate: each early sync moves it on by earlySyncEvery, and it may not pass the present.
	usedUntil time.Duration
}

// isDue takes the new readings, and reports whether to sync now.
func (e *earlySync) isDue(all []record.Readings, now time.Duration) bool {
	burstFrom := now - earlySyncBurst*earlySyncEvery
	if e.sensors == nil {
		e.sensors = map[string]*sensorHistory{}
		e.usedUntil = burstFrom
	}
	warned := false
	for _, sensor := range all {
		if e.sensors[sensor.Name] == nil {
			e.sensors[sensor.Name] = new(sensorHistory)
		}
		for atUS, value := range sensor.All() {
			warned = e.sensors[sensor.Name].warns(&sensor, time.Duration(atUS)*time.Microsecond, value) || warned
		}
	}
	if !warned || e.usedUntil+earlySyncEvery > now {
		return false
	}
	e.usedUntil = max(e.usedUntil, burstFrom) + earlySyncEvery
	return true
}

// A sensorHistory is what is usual for one sensor.
type sensorHistory struct {
	last    float64
	known   bool
	supply  usual.Supply
	counter usual.Counter
}

// warns takes a reading, and reports a sag of the supply, an over-current or more throttling.
// What the board does all the time is no warning, unless it is a fault in itself.
func (h *sensorHistory) warns(sensor *record.Readings, at time.Duration, value float64) (warns bool) {
	switch {
	case sensor.Unit == "V":
		warns = value < h.last*sagRatio && (usual.IsLow(value) || value < h.supply.Floor()*sagRatio)
		h.supply.Add(value)
	case strings.HasPrefix(sensor.Name, sensorname.OverCurrentPrefix):
		h.counter.Add(at, value)
		alarm, raised := h.counter.Alarm()
		warns = raised && alarm.At == at
	case strings.HasPrefix(sensor.Name, sensorname.ThrottlePrefix):
		warns = h.known && value > h.last
	}
	h.last = value
	h.known = true
	return warns
}
