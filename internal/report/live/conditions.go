package live

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/sys/sensorname"
)

// conditions returns the rows on the board's present state.
func (v *View) conditions(s *analysis.Summary) (rows []row) {
	present := map[string]float64{}
	for name, r := range v.readings {
		if s.Manifest == nil || v.readAt-r.at <= staleAfter+time.Duration(s.Manifest.TelemetryUS)*time.Microsecond {
			present[name] = r.value
		}
	}
	var clocks, sensors []string
	hottest := ""
	for _, name := range slices.Sorted(maps.Keys(present)) {
		switch part, kind, _ := strings.Cut(name, "."); {
		case kind == "clock":
			clocks = slices.Insert(clocks, 0, fmt.Sprintf("%s %.0f", part, present[name])) // the GPU's comes first
		case kind == "requested":
			clocks = append(clocks, fmt.Sprintf("%s asked %.0f", part, present[name]))
		case part == "temp" && (hottest == "" || present[name] > present[hottest]):
			hottest = name
		}
	}
	if hottest != "" {
		sensors = append(sensors, fmt.Sprintf("%.1f C (%s)", present[hottest], strings.TrimPrefix(hottest, sensorname.TemperaturePrefix)))
	}
	if watts, ok := present[sensorname.TotalPower]; ok {
		sensors = append(sensors, fmt.Sprintf("%.2f W", watts))
	}
	add := func(need int, c colour, label string, parts []string) {
		if len(parts) > 0 {
			rows = append(rows, field(need, c, label, strings.Join(parts, ", ")))
		}
	}
	add(needSensors, plain, "clocks, MHz", clocks)
	add(needSensors, plain, "sensors", sensors)
	add(needFirstCause, red, "THROTTLED", s.Throttled)
	return rows
}
