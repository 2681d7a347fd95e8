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
func (v *View) conditions(s *analysis.Summary) []row {
	present := map[string]float64{}
	for name, r := range v.readings {
		if s.Manifest == nil || v.readAt-r.at <= staleAfter+time.Duration(s.Manifest.TelemetryUS)*time.Microsecond {
			present[name] = r.value
		}
	}
	var rows []row
	add := func(rank int, c colour, label string, parts []string) {
		if len(parts) > 0 {
			rows = append(rows, field(rank, c, label, strings.Join(parts, ", ")))
		}
	}
	add(rankSensors, plain, "clocks, MHz", clocks(present))
	add(rankSensors, plain, "sensors", heatAndPower(present))
	add(rankFirstCause, red, "THROTTLED", s.Throttled)
	return rows
}

// clocks lists the measured clocks in reverse order of name, which puts the GPU's first, and then the requested ones.
func clocks(present map[string]float64) []string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(present)) {
		clock, _, _ := strings.Cut(name, ".")
		switch name {
		case clock + sensorname.ClockSuffix:
			parts = slices.Insert(parts, 0, fmt.Sprintf("%s %.0f", clock, present[name]))
		case clock + sensorname.RequestedSuffix:
			parts = append(parts, fmt.Sprintf("%s asked %.0f", clock, present[name]))
		}
	}
	return parts
}

func heatAndPower(present map[string]float64) []string {
	hottest := ""
	for _, name := range slices.Sorted(maps.Keys(present)) {
		isTemperature := strings.HasPrefix(name, sensorname.TemperaturePrefix)
		if isTemperature && (hottest == "" || present[name] > present[hottest]) {
			hottest = name
		}
	}
	var parts []string
	if zone, ok := strings.CutPrefix(hottest, sensorname.TemperaturePrefix); ok {
		parts = append(parts, fmt.Sprintf("%.1f C (%s)", present[hottest], zone))
	}
	if watts, ok := present[sensorname.TotalPower]; ok {
		parts = append(parts, fmt.Sprintf("%.2f W", watts))
	}
	return parts
}
