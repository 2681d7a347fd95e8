package selftest

import (
	"fmt"
	"time"

	"jetlag/tegra"
)

// plausible bounds what any Jetson can read, by unit. A value outside means that jetlag has the file's unit wrong.
var plausible = map[string]struct{ least, most float64 }{
	"C":   {-45, 130},
	"V":   {3, 60},
	"W":   {0, 1000},
	"MHz": {10, 10_000},
	"%":   {0, 100},
	"rpm": {0, 30_000},
}

// Sensors reads each one once, even those that would disturb a measurement.
func Sensors(board *tegra.Board) (checks []Check) {
	sensors := board.Sensors()
	if len(sensors) == 0 {
		every := Check{Area: areaSensor, Name: "every sensor"}
		return []Check{every.with(Skipped, "this machine has no sensor that jetlag knows")}
	}
	values := tegra.NewSampler(sensors).Sample(2 * time.Second)
	for _, s := range sensors {
		checks = append(checks, checkSensor(s.Name, s.Unit, values))
	}
	return checks
}

func checkSensor(name, unit string, values map[string]float64) Check {
	c := Check{Area: areaSensor, Name: name}
	value, known := values[name]
	if !known {
		return c.with(Skipped, "no reading: it is powered off, stuck, or needs root")
	}
	reading := fmt.Sprintf("%g %s", value, unit)
	if bounds, bounded := plausible[unit]; bounded && (value < bounds.least || value > bounds.most) {
		return c.with(Failed, reading+" is not plausible")
	}
	return c.with(Passed, reading)
}
