package wording

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/report/block"
	"jetlag/internal/sys/sensorname"
	"jetlag/internal/sys/termtext"
)

func conditions(c analysis.Conditions) []block.Block {
	var l list
	var clocks []string
	for _, name := range slices.SortedStableFunc(maps.Keys(c.Clocks), compareClockNames) {
		clocks = append(clocks, describeClock(name, c.Clocks[name]))
	}
	if len(clocks) > 0 {
		l.field("clocks", "%s", strings.Join(clocks, "; "))
	}
	var sensors []string
	if power, ok := c.Telemetry[sensorname.TotalPower]; ok {
		sensors = append(sensors, fmt.Sprintf("%.2f W", power.Mean))
	}
	if celsius, ok := c.Hottest(); ok {
		sensors = append(sensors, fmt.Sprintf("up to %.1f C", celsius))
	}
	if len(sensors) > 0 {
		l.field("sensors", "%s", strings.Join(sensors, ", "))
	}
	if len(c.Throttled) > 0 {
		l.field("THROTTLED", "%s", strings.Join(c.Throttled, "; "))
	}
	return l
}

// compareClockNames gives the order gpu, emc, cpu0, cpu4, cpu10: the kinds backwards, and each kind by its number.
func compareClockNames(a, b string) int {
	kind := func(name string) string { return strings.TrimRight(name, "0123456789") }
	return cmp.Or(cmp.Compare(kind(b), kind(a)), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

func describeClock(name string, c analysis.Clock) string {
	if c.Achieved == nil {
		return fmt.Sprintf("%s set to %s MHz (not measured)", name, between(c.Requested.Min, c.Requested.Max))
	}
	achieved := fmt.Sprintf("%s %s MHz", name, between(c.Achieved.Min, c.Achieved.Max))
	if c.Reached != nil && !*c.Reached {
		return achieved + ", NOT the requested " + between(c.Requested.Min, c.Requested.Max)
	}
	return achieved
}

func between(low, high float64) string {
	if low == high {
		return plain(low)
	}
	return plain(low) + "-" + plain(high)
}

// Sensors is a table of their ranges, or nothing.
func Sensors(c analysis.Conditions) []block.Block {
	if len(c.Telemetry) == 0 {
		return nil
	}
	t := block.Table{Head: []string{"sensor", "unit", "min", "mean", "max", "readings"}}
	for _, name := range slices.Sorted(maps.Keys(c.Telemetry)) {
		r := c.Telemetry[name]
		t.Add(name, r.Unit, plain(r.Min), plain(r.Mean), plain(r.Max), termtext.Count(r.Count))
	}
	return list{t}
}
