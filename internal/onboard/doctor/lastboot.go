package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"jetlag/internal/analysis/causes"
	"jetlag/internal/record"
	"jetlag/internal/sys/sensorname"
	"jetlag/internal/sys/stats"
)

// keepFinal keeps the readings of the last seconds, and returns the time of the very last.
func (b *LastBoot) keepFinal(all []record.Readings) (lastUS int64) {
	for _, s := range all {
		for at := range s.All() {
			lastUS = max(lastUS, at)
		}
	}
	b.Final = map[string][]Reading{}
	for _, s := range all {
		for at, value := range s.All() {
			if before := float64(lastUS-at) / 1e6; before <= finalSpan.Seconds() {
				b.Final[s.Name] = append(b.Final[s.Name], Reading{BeforeS: before, Value: value})
			}
		}
	}
	return lastUS
}

// LastSeconds returns the screen's table for the end of any readings. It has no row if they lack its sensors.
func LastSeconds(all []record.Readings) []string {
	var b LastBoot
	b.keepFinal(all)
	return b.table()
}

// ofLastBoot names what came just before the last boot's end. It does not claim that to be the cause.
func (r *Report) ofLastBoot() []Finding {
	if r.Recorded == nil || r.Recorded.LastBoot == nil {
		return nil
	}
	b := r.Recorded.LastBoot
	// Heat counts even after an orderly end, since a critical trip makes the kernel shut down in order.
	heat := r.finalHeat(b)
	if b.Orderly {
		return heat
	}
	if found := slices.Concat(finalVoltage(b), finalOverCurrent(b), heat, finalMemory(b)); len(found) > 0 {
		return found
	}
	text := fmt.Sprintf("Boot %d ended uncleanly or its agent was killed, with no warning in its last readings.",
		b.Boot)
	return []Finding{warning(40, text, "Unless it was switched off, check the cable and journalctl -b -1.")}
}

func byValue(a, b Reading) int { return cmp.Compare(a.Value, b.Value) }

func lastValue(readings []Reading) float64 { return readings[len(readings)-1].Value }

func finalVoltage(b *LastBoot) []Finding {
	volts := slices.SortedStableFunc(slices.Values(b.Final[sensorname.SupplyVoltage]), byValue)
	if len(volts) == 0 {
		return nil
	}
	lowest := volts[0]
	median := stats.Median(volts)
	if !causes.IsUnderVoltage(lowest.Value, median.Value) {
		return nil
	}
	text := fmt.Sprintf("The supply fell to %.2f V, %.0f s before boot %d ended uncleanly.",
		lowest.Value, lowest.BeforeS, b.Boot)
	return []Finding{failure(41, text, fixSupply)}
}

func finalOverCurrent(b *LastBoot) []Finding {
	var events float64
	for name, counts := range b.Final {
		if strings.HasPrefix(name, sensorname.OverCurrentPrefix) {
			events += lastValue(counts) - counts[0].Value
		}
	}
	if events > 0 {
		text := fmt.Sprintf("Over-current events rose by %.0f just before boot %d ended uncleanly.", events, b.Boot)
		return []Finding{failure(42, text, fixCurrent)}
	}
	return nil
}

func (r *Report) finalHeat(b *LastBoot) []Finding {
	for _, name := range slices.Sorted(maps.Keys(b.Final)) {
		celsius := lastValue(b.Final[name])
		for _, zone := range r.sensors(sensorname.TemperaturePrefix) {
			if zone.Name == name && isNearTrip(celsius, zone.Critical) {
				text := fmt.Sprintf("Boot %d ended with the %s at %.1f C; the board shuts down at %g C.",
					b.Boot, zoneName(name), celsius, zone.Critical)
				return []Finding{failure(43, text, fixHeat)}
			}
		}
	}
	return nil
}

func finalMemory(b *LastBoot) []Finding {
	const exhaustedMB = 50
	available := b.Final[sensorname.MemoryAvailable]
	if len(available) > 0 && lastValue(available) < exhaustedMB {
		text := fmt.Sprintf("Only %.0f MB of memory was left when boot %d ended uncleanly.",
			lastValue(available), b.Boot)
		return []Finding{failure(44, text, "Look for a leak, and for the OOM killer in journalctl -b -1.")}
	}
	return nil
}
