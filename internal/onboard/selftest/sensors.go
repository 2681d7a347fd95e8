package selftest

import (
	"fmt"
	"time"

	"jetlag/tegra"
)

// plausible bounds what any Jetson can read, by unit. A value outside means that jetlag has the file's unit wrong.
var plausible = map[string][2]float64{"C": {-45, 130}, "V": {3, 60}, "W": {0, 1000}, "MHz": {10, 10_000}, "%": {0, 100}, "rpm": {0, 30_000}}

// Sensors reads each one once, also those that would disturb a measurement.
func Sensors(board *tegra.Board) (checks []Check) {
	sensors := board.Sensors()
	if len(sensors) == 0 {
		return []Check{{areaSensor, "every sensor", Skipped, "this machine has no sensor that jetlag knows"}}
	}
	values := tegra.NewSampler(sensors).Sample(2 * time.Second)
	for _, s := range sensors {
		value, known := values[s.Name]
		c := Check{areaSensor, s.Name, Passed, fmt.Sprintf("%g %s", value, s.Unit)}
		if bounds, bounded := plausible[s.Unit]; !known {
			c.Result = Skipped
			c.Detail = "no reading: it is powered off, stuck, or needs root"
		} else if bounded && (value < bounds[0] || value > bounds[1]) {
			c.Result = Failed
			c.Detail = c.Detail + " is not plausible"
		}
		checks = append(checks, c)
	}
	return checks
}
