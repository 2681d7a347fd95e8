package textreport

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/sys/sensorname"
	"jetlag/internal/sys/termtext"
)

func boardName(b *record.Board) string {
	labelled := func(label, value string) string {
		if value == "" {
			return ""
		}
		return label + " " + value
	}
	return joinKnown(cmp.Or(b.Model, b.Family), labelled("JetPack", b.JetPack), labelled("L4T", b.L4T), labelled("power mode", b.PowerMode))
}

// plain gives a number with no needless digit.
func plain(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

func between(low, high float64) string {
	if low == high {
		return plain(low)
	}
	return plain(low) + "-" + plain(high)
}

func describeClock(name string, c analysis.Clock) string {
	switch {
	case c.Achieved == nil:
		return fmt.Sprintf("%s set to %s MHz (not measured)", name, between(c.Requested.Min, c.Requested.Max))
	case c.Reached != nil && !*c.Reached:
		return fmt.Sprintf("%s %s MHz, NOT the requested %s", name, between(c.Achieved.Min, c.Achieved.Max), between(c.Requested.Min, c.Requested.Max))
	}
	return fmt.Sprintf("%s %s MHz", name, between(c.Achieved.Min, c.Achieved.Max))
}

func writeConditions(p *page, c analysis.Conditions) {
	var clocks, sensors []string
	gpuFirst := func(a, b string) int {
		kind := func(name string) string { return strings.TrimRight(name, "0123456789") }
		return cmp.Or(cmp.Compare(kind(b), kind(a)), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	}
	for _, name := range slices.SortedStableFunc(maps.Keys(c.Clocks), gpuFirst) {
		clocks = append(clocks, describeClock(name, c.Clocks[name]))
	}
	if len(clocks) > 0 {
		p.field("clocks", "%s", strings.Join(clocks, "; "))
	}
	if power, ok := c.Telemetry[sensorname.TotalPower]; ok {
		sensors = append(sensors, fmt.Sprintf("%.2f W", power.Mean))
	}
	if celsius, ok := c.Hottest(); ok {
		sensors = append(sensors, fmt.Sprintf("up to %.1f C", celsius))
	}
	if len(sensors) > 0 {
		p.field("sensors", "%s", joinKnown(sensors...))
	}
	if len(c.Throttled) > 0 {
		p.field("THROTTLED", "%s", strings.Join(c.Throttled, "; "))
	}
}

func writeTelemetry(p *page, telemetry map[string]analysis.Readings) {
	if len(telemetry) == 0 {
		return
	}
	rows := [][]string{{"sensor", "unit", "min", "mean", "max", "readings"}}
	for _, name := range slices.Sorted(maps.Keys(telemetry)) {
		r := telemetry[name]
		rows = append(rows, []string{name, r.Unit, plain(r.Min), plain(r.Mean), plain(r.Max), termtext.Count(r.Count)})
	}
	p.blank()
	p.table("", rows)
}
