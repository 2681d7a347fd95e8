package doctor

import (
	"fmt"
	"slices"
	"strings"

	"jetlag/internal/analysis/causes"
	"jetlag/internal/sys/inventory"
	"jetlag/internal/sys/sensorname"
	"jetlag/internal/sys/termtext"
	"jetlag/tegra"
)

// Level says how bad a finding is.
type Level string

// The levels.
const (
	Fail Level = "fail"
	Warn Level = "warn"
	Note Level = "note"
)

var rank = map[Level]int{Fail: 0, Warn: 1, Note: 2}

// Finding is something wrong, and what to do.
type Finding struct {
	Code  int    `json:"code"` // to read over the phone; it never changes its meaning
	Level Level  `json:"level"`
	Text  string `json:"text"`
	Fix   string `json:"fix"`
}

// nearTrip is in °C.
const nearTrip = 5

const (
	fixSupply  = "Check the cable and the supply."
	fixCurrent = "Choose a lower power mode, or use a stronger supply."
	fixHeat    = "Check the fan and the airflow, or choose a lower power mode."
	fixClocks  = "Run sudo jetlag clocks restore."
)

// sensors returns those with such a name, also if they have no reading.
func (r *Report) sensors(prefix string) []inventory.Sensor {
	if r.Board == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Board.Sensors), func(s inventory.Sensor) bool { return !strings.HasPrefix(s.Name, prefix) })
}

func (r *Report) readings(prefix string) []inventory.Sensor {
	return slices.DeleteFunc(r.sensors(prefix), func(s inventory.Sensor) bool { return s.Value == nil })
}

func (r *Report) value(name string) (float64, bool) {
	if r.Board == nil {
		return 0, false
	}
	return r.Board.Value(name)
}

func (r *Report) silentParts() []Finding {
	var parts []string
	for part, silent := range map[string]bool{"the board's files": r.Board == nil, "the disks": r.Storage == nil, "the spool": r.Recorded == nil} {
		if silent {
			parts = append(parts, part)
		}
	}
	slices.Sort(parts)
	if len(parts) == 0 {
		return nil
	}
	return []Finding{{90, Fail, "No answer came from " + strings.Join(parts, ", or from ") + ".", "See dmesg for a stuck bus or disk."}}
}

func (r *Report) overCurrents() (events float64, known bool) {
	for _, s := range r.readings(sensorname.OverCurrentPrefix) {
		events = events + *s.Value
		known = true
	}
	return events, known
}

func (r *Report) ofSupply() (found []Finding) {
	if volts, ok := r.value(sensorname.SupplyVoltage); ok && causes.IsUnderVoltage(volts, volts) {
		found = append(found, Finding{30, Fail, fmt.Sprintf("The supply is at only %.2f V.", volts), fixSupply})
	}
	if events, _ := r.overCurrents(); events > 0 {
		found = append(found, Finding{31, Warn, fmt.Sprintf("Over-current has cut the clocks in this boot; the count is %.0f.", events), fixCurrent})
	}
	return found
}

func (r *Report) ofHeat() (found []Finding) {
	zones := r.readings(sensorname.TemperaturePrefix)
	near := func(trip func(inventory.Sensor) float64) int {
		return slices.IndexFunc(zones, func(z inventory.Sensor) bool { return trip(z) > 0 && *z.Value >= trip(z)-nearTrip })
	}
	reads := func(i int) string {
		return fmt.Sprintf("The %s is at %.1f C", strings.TrimPrefix(zones[i].Name, sensorname.TemperaturePrefix), *zones[i].Value)
	}
	if i := near(func(z inventory.Sensor) float64 { return z.Critical }); i >= 0 {
		found = append(found, Finding{20, Fail, fmt.Sprintf("%s, and the board shuts down at %g C.", reads(i), zones[i].Critical), fixHeat})
	} else if slices.ContainsFunc(r.readings(sensorname.ThrottlePrefix), func(s inventory.Sensor) bool { return *s.Value > 0 }) {
		found = append(found, Finding{21, Fail, "A cooling device is cutting the clocks now.", fixHeat})
	} else if i := near(func(z inventory.Sensor) float64 { return z.Throttle }); i >= 0 {
		found = append(found, Finding{22, Warn, fmt.Sprintf("%s, and the clocks are cut at %g C.", reads(i), zones[i].Throttle), fixHeat})
	}
	const surelyTurns = 40 // percent
	drive, _ := r.value(sensorname.FanDrive)
	if speed, known := r.value(sensorname.FanSpeed); known && speed == 0 && drive >= surelyTurns {
		found = append(found, Finding{23, Warn, fmt.Sprintf("The fan is driven at %.0f%%, and reports no speed.", drive), "Check that it turns, and its plug."})
	}
	return found
}

func (r *Report) ofClocks() (found []Finding) {
	if r.Board == nil {
		return nil
	}
	switch c := r.Board.Changed; {
	case c == nil:
		return r.ofLimits()
	case c.Unknown:
		return []Finding{{13, Warn, "It is not known whether jetlag has changed the clocks.", "Run sudo jetlag clocks show."}}
	case c.Unguarded:
		return []Finding{{10, Fail, "A clock override ignores the thermal caps, and its guard has died.", fixClocks}}
	case c.Unfinished:
		return []Finding{{11, Warn, "jetlag is changing the clocks now, or was killed while it did.", "If none is running, run sudo jetlag clocks restore."}}
	case len(c.Profiles) > 0:
		return []Finding{{12, Warn, "The clock profile " + strings.Join(c.Profiles, ", then ") + " is still applied.", fixClocks}}
	}
	return []Finding{{12, Warn, "jetlag has settings left to restore.", fixClocks}}
}

// ofLimits finds a clock that something other than heat or the power mode holds down.
func (r *Report) ofLimits() []Finding {
	for _, k := range r.Board.Knobs {
		if k.Setting == nil || k.Lock || k.Throttled || k.Kind != tegra.GPUClock && k.Kind != tegra.CPUClock {
			continue
		}
		if slices.ContainsFunc(k.Steps, func(step tegra.Hertz) bool { return step > k.Setting.Max && step <= k.Cap }) {
			return []Finding{{14, Warn, fmt.Sprintf("The %s is limited to %s, and the power mode allows %s.", k.Name, k.Setting.Max, k.Cap),
				"Unless that is meant, set the mode again with sudo nvpmodel -m."}}
		}
	}
	return nil
}

func (r *Report) ofFrames() []Finding {
	if r.Recorded == nil || r.Recorded.Frames == nil || r.Recorded.Frames.Misses == 0 {
		return nil
	}
	f := r.Recorded.Frames
	text := fmt.Sprintf("The latest run missed %s of %s frames", termtext.Count(f.Misses), termtext.Count(f.Frames))
	if f.Cause != "" {
		text += "; top cause: " + f.Cause
	}
	return []Finding{{70, Warn, text + ".", fmt.Sprintf("Take it with jetlag dump --run %.8s --max 20k, and run jetlag why.", f.Run)}}
}

func (r *Report) ofSetup() (found []Finding) {
	switch c := r.Recorded; {
	case c == nil:
	case c.Error != "":
		found = append(found, Finding{81, Warn, "The agent's record cannot be read:", c.Error + "."})
	case c.Boot == 0 || c.AgentStopped:
		found = append(found, Finding{80, Note, "No agent is recording, so a crash would leave no trace.", "Run sudo systemctl enable --now jetlag-agent."})
	}
	if r.Date.Year() < 2025 {
		found = append(found, Finding{82, Note, "The date is wrong: " + r.Date.Format("2006-01-02") + ".", "Set it for TLS and logs; jetlag's records do not depend on it."})
	}
	if r.Board != nil && len(r.Board.Problems) > 0 {
		found = append(found, Finding{83, Note, "Some clocks cannot be seen:", r.Board.Problems[0] + "."})
	}
	return found
}
