package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"jetlag/internal/analysis/causes"
	"jetlag/internal/sys/sensorname"
)

// ofLastBoot names what came just before the end. It does not claim that to be the cause.
func (r *Report) ofLastBoot() (found []Finding) {
	if r.Recorded == nil || r.Recorded.LastBoot == nil {
		return nil
	}
	b := r.Recorded.LastBoot
	// A critical trip makes the kernel shut down in order.
	found = r.finalHeat(b)
	if b.Orderly {
		return found
	}
	found = slices.Concat(finalSupply(b), found, finalMemory(b))
	if len(found) > 0 {
		return found
	}
	return []Finding{{40, Warn, fmt.Sprintf("Boot %d ended uncleanly, with no warning in its last readings.", b.Boot),
		"Unless it was switched off, check the cable and journalctl -b -1."}}
}

func byValue(a, b Reading) int { return cmp.Compare(a.Value, b.Value) }

func finalSupply(b *LastBoot) (found []Finding) {
	if volts := b.Final[sensorname.SupplyVoltage]; len(volts) > 0 {
		sorted := slices.SortedStableFunc(slices.Values(volts), byValue)
		if low, usual := sorted[0], sorted[len(sorted)/2]; causes.IsUnderVoltage(low.Value, usual.Value) {
			found = append(found, Finding{41, Fail,
				fmt.Sprintf("The supply fell to %.2f V, %.0f s before boot %d ended uncleanly.", low.Value, low.BeforeS, b.Boot), fixSupply})
		}
	}
	var events float64
	for name, counts := range b.Final {
		if strings.HasPrefix(name, sensorname.OverCurrentPrefix) {
			events += counts[len(counts)-1].Value - counts[0].Value
		}
	}
	if events > 0 {
		found = append(found, Finding{42, Fail, fmt.Sprintf("Over-current events rose by %.0f just before boot %d ended uncleanly.", events, b.Boot), fixCurrent})
	}
	return found
}

func (r *Report) finalHeat(b *LastBoot) []Finding {
	for _, name := range slices.Sorted(maps.Keys(b.Final)) {
		last := b.Final[name][len(b.Final[name])-1]
		for _, zone := range r.sensors(sensorname.TemperaturePrefix) {
			if zone.Name == name && zone.Critical > 0 && last.Value >= zone.Critical-nearTrip {
				return []Finding{{43, Fail, fmt.Sprintf("Boot %d ended with the %s at %.1f C; the board shuts down at %g C.",
					b.Boot, strings.TrimPrefix(name, sensorname.TemperaturePrefix), last.Value, zone.Critical), fixHeat}}
			}
		}
	}
	return nil
}

func finalMemory(b *LastBoot) []Finding {
	const exhaustedMB = 50
	if available := b.Final[sensorname.MemoryAvailable]; len(available) > 0 && available[len(available)-1].Value < exhaustedMB {
		return []Finding{{44, Fail, fmt.Sprintf("Only %.0f MB of memory was left when boot %d ended uncleanly.", available[len(available)-1].Value, b.Boot),
			"Look for a leak, and for the OOM killer in journalctl -b -1."}}
	}
	return nil
}
