package tegra

import (
	"fmt"
	"regexp"
	"strings"

	"jetlag/internal/sys/sensorname"
)

// Zone is a thermal zone. Its trips are in °C, and 0 where they are not known.
type Zone struct {
	Name     string // alike on every JetPack: "gpu", "cpu", "tj"
	Sensor   Sensor
	Throttle float64 // the lowest trip at which clocks are cut
	Critical float64 // the trip at which the board shuts down
}

const (
	hotSurfaceTrip = 70   // °C; on an Orin it is passive, like the throttle trip, but only warns
	coldestReading = -100 // °C; a zone that is powered off shows -256
)

var zoneSuffix = regexp.MustCompile(`[-_](therm|thermal|tegra)$`)

// Zones finds the thermal zones anew.
func (b *Board) Zones() []Zone {
	var zones []Zone
	names := uniqueNames{}
	for _, dir := range b.numbered(thermalDir, "thermal_zone", "") {
		name := zoneSuffix.ReplaceAllString(strings.ToLower(b.read.optional(dir.path+"/type")), "")
		if name == "" || name == "pmic-die" { // the PMIC's reading is a constant
			continue
		}
		zone := Zone{Name: names.claim(name)}
		zone.Sensor = b.temperature(sensorname.TemperaturePrefix+zone.Name, dir.path+"/temp")
		zone.Throttle, zone.Critical = b.trips(dir.path)
		zones = append(zones, zone)
	}
	return zones
}

func (b *Board) temperature(name, file string) Sensor {
	return b.newSensor(name, "C", file, 1000).knownAbove(coldestReading)
}

// boundTrips says, for each trip that has cooling devices, whether one of them cuts clocks.
func (b *Board) boundTrips(zone string) map[int64]bool {
	cutting := map[int64]bool{}
	for _, binding := range b.numbered(zone, "cdev", "_trip_point") {
		device := b.read.optional(fmt.Sprintf("%s/cdev%d/type", zone, binding.number))
		if trip, err := b.read.number(binding.path); err == nil && device != "" {
			cutting[trip] = cutting[trip] || cutsClocks.MatchString(device)
		}
	}
	return cutting
}

// trips goes by a trip's cooling devices, and by its type only where it shows none.
func (b *Board) trips(zone string) (throttle, critical float64) {
	cutting := b.boundTrips(zone)
	for _, trip := range b.numbered(zone, "trip_point_", "_temp") {
		millidegrees, err := b.read.number(trip.path)
		if err != nil || millidegrees <= 0 {
			continue
		}
		degrees := float64(millidegrees) / 1000
		kind := b.read.optional(fmt.Sprintf("%s/trip_point_%d_type", zone, trip.number))
		cuts, bound := cutting[int64(trip.number)]
		if !bound {
			cuts = (kind == "passive" || kind == "hot") && degrees != hotSurfaceTrip
		}
		if kind == "critical" {
			critical = lowestKnown(critical, degrees)
		} else if cuts {
			throttle = lowestKnown(throttle, degrees)
		}
	}
	return throttle, critical
}

// lowestKnown takes a first value of 0 as unknown.
func lowestKnown[T float64 | Hertz](sofar, next T) T {
	if sofar == 0 {
		return next
	}
	return min(sofar, next)
}
