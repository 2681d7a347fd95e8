package top

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"jetlag/internal/sys/sensorname"
)

var unknown = inked(faint, "unknown")

// hardwareLines has the loads and clocks on the left, and power and heat on the right or, if it is narrow, beneath.
func (c canvas) hardwareLines(h *Hardware) (lines []line) {
	const leastWidth, labelWidth, figuresWidth = 76, 4, 25
	column := c.width
	if c.width >= leastWidth {
		column = min(c.width*5/9, 70)
	}
	barWidth := column - labelWidth - figuresWidth
	load := func(label string, share float64, known bool, figure string, clock line) line {
		bar := c.left(join(spaces(1), unknown), barWidth+8)
		if known {
			bar = join(c.gauge(share, barWidth, inkOf(share)), c.right(inked(bold, figure), 8))
		}
		return join(c.left(inked(cyan, label), labelWidth), bar, spaces(2), clock)
	}
	gpu, hasGPU := h.Readings[sensorname.GPULoad]
	cpu, hasCPU := h.Readings[cpuLoad]
	total, hasMemory := h.Readings[memoryTotal]
	used := total - h.Readings[sensorname.MemoryAvailable]
	memoryClock := h.clock("emc", sensorname.ClockSuffix)
	busy, hasBusy := h.Readings[sensorname.MemoryLoad]
	var traffic []line
	if hasBusy {
		traffic = []line{load("EMC", busy/100, true, fmt.Sprintf("%.0f%%", busy), memoryClock)}
		memoryClock = nil
	}
	loads := []line{
		load("GPU", gpu/100, hasGPU, fmt.Sprintf("%.0f%%", gpu), h.clock("gpu", sensorname.ClockSuffix)),
		load("CPU", cpu/100, hasCPU, fmt.Sprintf("%.0f%%", cpu),
			h.clock(h.fastestCluster(), sensorname.RequestedSuffix)),
		load("RAM", used/max(total, 1), hasMemory, gigabytes(used), memoryClock),
	}
	others := []line{labelled("power", h.power()), labelled("heat", h.heat()), labelled("fan", h.fan())}
	if c.width < leastWidth {
		return slices.Concat(loads, traffic, others)
	}
	for i := range loads {
		lines = append(lines, join(c.left(loads[i], column), others[i]))
	}
	return append(lines, traffic...)
}

func gigabytes(megabytes float64) string {
	if megabytes >= 99_950 {
		return fmt.Sprintf("%.0f GB", megabytes/1000)
	}
	return fmt.Sprintf("%.1f GB", megabytes/1000)
}

func labelled(label string, value line) line {
	if len(value) == 0 {
		value = unknown
	}
	return join(inked(cyan, fmt.Sprintf("%-6s", label)), value)
}

// clock gives a clock beside its limit. That of a CPU is only what was asked for.
func (h *Hardware) clock(name, suffix string) line {
	now, known := h.Readings[name+suffix]
	if !known {
		return inked(faint, "clock unknown")
	}
	l := inked(plain, fmt.Sprintf("%4.0f", now))
	if limit, ok := h.Readings[name+sensorname.LimitSuffix]; ok {
		l = append(l, stroke{faint, fmt.Sprintf("/%.0f", limit)})
	}
	return append(l, stroke{faint, " MHz"})
}

// named returns, in order, the names of the readings that begin and end like this.
func (h *Hardware) named(prefix, suffix string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(h.Readings)), func(name string) bool {
		return !strings.HasPrefix(name, prefix) || !strings.HasSuffix(name, suffix)
	})
}

// highest is empty if there are no such readings.
func (h *Hardware) highest(prefix, suffix string) string {
	names := h.named(prefix, suffix)
	if len(names) == 0 {
		return ""
	}
	return slices.MaxFunc(names, func(x, y string) int { return cmp.Compare(h.Readings[x], h.Readings[y]) })
}

func (h *Hardware) fastestCluster() string {
	return strings.TrimSuffix(h.highest("cpu", sensorname.RequestedSuffix), sensorname.RequestedSuffix)
}

// add puts a reading at the end of a line, if it is known.
func (h *Hardware) add(l line, i ink, name, format string) line {
	value, known := h.Readings[name]
	if !known {
		return l
	}
	if len(l) > 0 {
		l = append(l, stroke{plain, ", "})
	}
	return append(l, stroke{i, fmt.Sprintf(format, value)})
}

func (h *Hardware) power() line {
	l := h.add(nil, bold, sensorname.TotalPower, "%.1f W")
	l = h.add(l, plain, sensorname.SupplyVoltage, "%.2f V")
	var events float64
	for _, name := range h.named(sensorname.OverCurrentPrefix, "") {
		events += h.Readings[name]
	}
	if h.OverCurrent {
		return append(l, stroke{plain, " "}, stroke{alarm, "OVER-CURRENT"})
	}
	if events > 0 {
		l = append(l, stroke{faint, fmt.Sprintf(" %.0f OC events", events)})
	}
	return l
}

func (h *Hardware) inkOfZone(name string) ink {
	const near, warm = 5, 15 // °C below the trip
	trip, known := h.Trips[name]
	switch left := trip - h.Readings[name]; {
	case !known:
		return plain
	case left <= near:
		return red
	case left <= warm:
		return yellow
	}
	return green
}

func (h *Hardware) heat() line {
	hottest := h.highest(sensorname.TemperaturePrefix, "")
	l := h.add(nil, h.inkOfZone(hottest), hottest, "%.1f C")
	if len(l) > 0 {
		l = append(l, stroke{plain, " " + strings.TrimPrefix(hottest, sensorname.TemperaturePrefix)})
	}
	if h.Readings[h.highest(sensorname.ThrottlePrefix, "")] > 0 {
		return append(l, stroke{plain, " "}, stroke{alarm, "THROTTLED"})
	}
	if trip, known := h.Trips[hottest]; known {
		l = append(l, stroke{faint, fmt.Sprintf(", throttles at %.0f", trip)})
	}
	return l
}

func (h *Hardware) fan() line {
	return h.add(h.add(nil, plain, sensorname.FanDrive, "%.0f%%"), plain, sensorname.FanSpeed, "%.0f rpm")
}

// detailLines has each cluster, zone, rail and running engine, for a screen with room to spare.
func (c canvas) detailLines(h *Hardware) (lines []line) {
	list := func(label, prefix, suffix, format string, inkOf func(string) ink) {
		var items []line
		for _, name := range h.named(prefix, suffix) {
			if name != sensorname.TotalPower {
				short := strings.TrimSuffix(name[strings.LastIndex(prefix, ".")+1:], suffix)
				items = append(items, join(inked(faint, short+" "), h.add(nil, inkOf(name), name, format)))
			}
		}
		lines = append(lines, c.wrap(label, items)...)
	}
	uncoloured := func(string) ink { return plain }
	if len(h.named("cpu", sensorname.RequestedSuffix)) > 1 {
		list("cores", "cpu", sensorname.RequestedSuffix, "%.0f MHz", uncoloured)
	}
	list("zones", sensorname.TemperaturePrefix, "", "%.1f C", h.inkOfZone)
	list("rails", sensorname.PowerPrefix, "", "%.2f W", uncoloured)
	list("units", sensorname.EnginePrefix, "", "%.0f MHz", uncoloured)
	return lines
}

// wrap sets items side by side, on as many lines as they need.
func (c canvas) wrap(label string, items []line) (lines []line) {
	for _, item := range items {
		if n := len(lines); n > 0 && c.widthOf(lines[n-1])+2+c.widthOf(item) <= c.width {
			lines[n-1] = join(lines[n-1], spaces(2), item)
		} else {
			lines = append(lines, labelled(label, item))
			label = ""
		}
	}
	return lines
}
