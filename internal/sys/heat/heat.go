// Package heat tells when a board comes near one of its thermal trips.
package heat

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"jetlag/tegra"
)

// Interval is how often a watch should be checked. A board's temperature moves by a degree or two a second.
const Interval = 200 * time.Millisecond

const (
	margin = 5 // °C below a trip

	// These stand in where no zone shows its trips. Both are below every Jetson's.
	assumedThrottle = 85
	assumedCritical = 95
)

var (
	// ErrHot matches the error of a board that is near a trip.
	ErrHot = errors.New("the board is too hot")
	// ErrBlind means that no temperature could be read.
	ErrBlind = errors.New("no temperature can be read")
)

// Watch compares each zone with one kind of trip.
type Watch struct {
	kind    string
	zones   []tegra.Zone
	trips   []float64 // 0 where a zone shows none
	assumed float64   // the trip of a zone that shows none
	sampler *tegra.Sampler
}

// BeforeThrottle watches the trips at which the kernel cuts clocks.
func BeforeThrottle(board *tegra.Board) *Watch {
	return newWatch(board, "throttle", assumedThrottle, func(z tegra.Zone) float64 { return z.Throttle })
}

// BeforeShutdown watches the critical trips.
func BeforeShutdown(board *tegra.Board) *Watch {
	return newWatch(board, "shutdown", assumedCritical, func(z tegra.Zone) float64 { return z.Critical })
}

func newWatch(board *tegra.Board, kind string, assumed float64, trip func(tegra.Zone) float64) *Watch {
	w := &Watch{kind: kind, zones: board.Zones()}
	var sensors []tegra.Sensor
	var highest float64
	for _, zone := range w.zones {
		sensors = append(sensors, zone.Sensor)
		w.trips = append(w.trips, trip(zone))
		highest = max(highest, trip(zone))
	}
	w.assumed = cmp.Or(highest, assumed)
	w.sampler = tegra.NewSampler(sensors)
	return w
}

// HasZones reports whether the board has anything to watch.
func (w *Watch) HasZones() bool { return len(w.zones) > 0 }

// Check returns an error that matches [ErrHot] or [ErrBlind], or nil if the board is known to be cool enough.
func (w *Watch) Check() error {
	readings := w.sampler.Sample(2 * Interval)
	for i, zone := range w.zones {
		trip := w.trips[i]
		verb := "is"
		if trip == 0 {
			trip = min(w.assumed, cmp.Or(zone.Critical, w.assumed))
			verb = "is taken to be"
		}
		if celsius, ok := readings[zone.Sensor.Name]; ok && celsius >= trip-margin {
			return fmt.Errorf("%w: zone %s is at %.1f C, and its %s trip %s %g C",
				ErrHot, zone.Name, celsius, w.kind, verb, trip)
		}
	}
	if len(readings) == 0 {
		return ErrBlind
	}
	return nil
}
