package doctor

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/sensorname"
	"jetlag/internal/sys/usual"
)

// keepFinal keeps the readings of the last seconds, and returns the time of the very last.
func (b *LastBoot) keepFinal(all []record.Readings) (lastUS int64) {
	for _, s := range all {
		for at := range s.All() {
			lastUS = max(lastUS, at)
		}
	}
	b.Final = map[string][]Reading{}
	b.earlier = map[string][]Reading{}
	for _, s := range all {
		for at, value := range s.All() {
			reading := Reading{BeforeS: float64(lastUS-at) / 1e6, Value: value}
			if reading.BeforeS <= finalSpan.Seconds() {
				b.Final[s.Name] = append(b.Final[s.Name], reading)
			} else {
				b.earlier[s.Name] = append(b.earlier[s.Name], reading)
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

func lastValue(readings []Reading) float64 { return readings[len(readings)-1].Value }

func finalVoltage(b *LastBoot) []Finding {
	var supply usual.Supply
	for _, volts := range b.earlier[sensorname.SupplyVoltage] {
		supply.Add(volts.Value)
	}
	var lowest *Reading
	for _, volts := range b.Final[sensorname.SupplyVoltage] {
		level := supply.Add(volts.Value)
		fell := usual.IsLow(volts.Value) || usual.HasSagged(volts.Value, level)
		if fell && (lowest == nil || volts.Value < lowest.Value) {
			lowest = &volts
		}
	}
	if lowest == nil {
		return nil
	}
	text := fmt.Sprintf("The supply fell to %.2f V, %.0f s before boot %d ended uncleanly.",
		lowest.Value, lowest.BeforeS, b.Boot)
	return []Finding{failure(41, text, fixSupply)}
}

func finalOverCurrent(b *LastBoot) []Finding {
	var events float64
	for name, counts := range b.Final {
		if !strings.HasPrefix(name, sensorname.OverCurrentPrefix) {
			continue
		}
		var counter usual.Counter
		for _, count := range slices.Concat(b.earlier[name], counts) {
			counter.Add(-time.Duration(count.BeforeS*float64(time.Second)), count.Value)
		}
		if alarm, raised := counter.Alarm(); raised && alarm.At >= -finalSpan {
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
