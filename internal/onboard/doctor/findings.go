package doctor

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"jetlag/internal/sys/inventory"
	"jetlag/internal/sys/sensorname"
	"jetlag/profiles"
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

func failure(code int, text, fix string) Finding {
	return Finding{Code: code, Level: Fail, Text: text, Fix: fix}
}

func warning(code int, text, fix string) Finding {
	return Finding{Code: code, Level: Warn, Text: text, Fix: fix}
}

func note(code int, text, fix string) Finding {
	return Finding{Code: code, Level: Note, Text: text, Fix: fix}
}

// nearTrip is how close to a trip point, in °C, a zone must be for a finding.
const nearTrip = 5

const (
	fixSupply  = "Check the cable and the supply."
	fixCurrent = "Choose a lower power mode, or use a stronger supply."
	fixHeat    = "Check the fan and the airflow, or choose a lower power mode."
	fixClocks  = "Run sudo jetlag clocks restore."

	fixWithheld   = "Check the supply, then apply it again with --persist, or run sudo jetlag clocks restore."
	fixNotApplied = "See journalctl -u jetlag-clocks; sudo jetlag clocks boot tries again."
)

// sensors returns those whose names begin with the prefix, even if they have no reading.
func (r *Report) sensors(prefix string) []inventory.Sensor {
	if r.Board == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Board.Sensors), func(s inventory.Sensor) bool {
		return !strings.HasPrefix(s.Name, prefix)
	})
}

// readings is like [Report.sensors], but leaves out those with no reading.
func (r *Report) readings(prefix string) []inventory.Sensor {
	return slices.DeleteFunc(r.sensors(prefix), func(s inventory.Sensor) bool { return s.Value == nil })
}

func (r *Report) value(name string) (float64, bool) {
	if r.Board == nil {
		return 0, false
	}
	return r.Board.Value(name)
}

func (r *Report) ofSilentParts() []Finding {
	var parts []string
	if r.Board == nil {
		parts = append(parts, "the board's files")
	}
	if r.Storage == nil {
		parts = append(parts, "the disks")
	}
	if r.Recorded == nil {
		parts = append(parts, "the spool")
	}
	if len(parts) == 0 {
		return nil
	}
	text := "No answer came from " + strings.Join(parts, ", or from ") + "."
	return []Finding{failure(90, text, "See dmesg for a stuck bus or disk.")}
}

func isNearTrip(celsius, trip float64) bool { return trip > 0 && celsius >= trip-nearTrip }

func zoneName(sensor string) string { return strings.TrimPrefix(sensor, sensorname.TemperaturePrefix) }

// ofHeat gives only the worst finding that applies.
func (r *Report) ofHeat() []Finding {
	zones := r.readings(sensorname.TemperaturePrefix)
	for _, z := range zones {
		if isNearTrip(*z.Value, z.Critical) {
			text := fmt.Sprintf("The %s is at %.1f C, and the board shuts down at %g C.",
				zoneName(z.Name), *z.Value, z.Critical)
			return []Finding{failure(20, text, fixHeat)}
		}
	}
	for _, device := range r.readings(sensorname.ThrottlePrefix) {
		if *device.Value > 0 {
			return []Finding{failure(21, "A cooling device is cutting the clocks now.", fixHeat)}
		}
	}
	for _, z := range zones {
		if isNearTrip(*z.Value, z.Throttle) {
			text := fmt.Sprintf("The %s is at %.1f C, and the clocks are cut at %g C.",
				zoneName(z.Name), *z.Value, z.Throttle)
			return []Finding{warning(22, text, fixHeat)}
		}
	}
	return nil
}

func (r *Report) ofFan() []Finding {
	const leastDrive = 40 // the percentage at which any fan turns
	drive, _ := r.value(sensorname.FanDrive)
	speed, known := r.value(sensorname.FanSpeed)
	if known && speed == 0 && drive >= leastDrive {
		text := fmt.Sprintf("The fan is driven at %.0f%%, and reports no speed.", drive)
		return []Finding{warning(23, text, "Check that it turns, and its plug.")}
	}
	return nil
}

func (r *Report) ofClocks() []Finding {
	if r.Board == nil {
		return nil
	}
	found := ofPersisted(r.Board.Persisted)
	if r.Board.Changed == nil {
		return append(found, r.ofLimits()...)
	}
	change := ofChange(r.Board.Changed, r.Board.Persisted)
	if change.Level == Note && isAllPersisted(r.Board) {
		return nil
	}
	return append(found, change)
}

// isAllPersisted reports whether the profiles in force are those that the owner has chosen for every boot.
func isAllPersisted(inv *inventory.Inventory) bool {
	p := inv.Persisted
	applied := strings.Join(inv.Changed.Profiles, "+")
	// Earlier profiles that the persisted ones have replaced are still named in the journal.
	return p != nil && p.NotApplied == "" && (applied == p.Name() || strings.HasSuffix(applied, "+"+p.Name()))
}

// ofPersisted tells of a profile that this boot should have applied, and has not.
func ofPersisted(p *profiles.Persisted) []Finding {
	if p == nil || p.NotApplied == "" {
		return nil
	}
	if p.Withheld {
		text := "The persisted profile " + p.Name() + " is no longer applied: " + p.NotApplied + "."
		return []Finding{warning(17, text, fixWithheld)}
	}
	text := "The persisted profile " + p.Name() + " was not applied in this boot: " + p.NotApplied + "."
	return []Finding{warning(18, text, fixNotApplied)}
}

// ofChange tells of what jetlag has changed and not restored.
func ofChange(c *inventory.Changed, persisted *profiles.Persisted) Finding {
	switch {
	case c.Unknown:
		return warning(13, "It is not known whether jetlag has changed the clocks.", "Run sudo jetlag clocks show.")
	case c.Unguarded:
		return failure(10, "A clock override ignores the thermal caps, and nothing watches the heat.", fixClocks)
	case c.Unfinished:
		return warning(11, "jetlag is changing the clocks now, or was killed while it did.",
			"If none is running, run sudo jetlag clocks restore.")
	case c.Released != "":
		return warning(12, "jetlag has ended a clock override, because "+c.Released+".",
			"Apply the profile again, or run sudo jetlag clocks restore.")
	case len(c.Profiles) > 0:
		text := "The clock profile " + strings.Join(c.Profiles, ", then ") + " is still applied."
		if persisted != nil && !persisted.Withheld {
			return note(12, text, "A reboot goes back to "+persisted.Name()+", which is persisted; "+
				"sudo jetlag clocks restore ends both.")
		}
		return note(12, text, "A reboot or sudo jetlag clocks restore ends it.")
	}
	return warning(12, "jetlag has settings left to restore.", fixClocks)
}

// ofShortfalls tells of the first slow cluster only, since the firmware holds all down together.
func (r *Report) ofShortfalls() (found []Finding) {
	if r.Board == nil {
		return nil
	}
	for _, s := range r.Board.Shortfalls {
		f := warning(16, s.Text, s.Fix)
		if s.Kind == tegra.CPUClock {
			f = failure(15, s.Text, s.Fix)
		}
		if !slices.ContainsFunc(found, func(other Finding) bool { return other.Code == f.Code }) {
			found = append(found, f)
		}
	}
	return found
}

// ofLimits finds a clock that something other than heat or the power mode holds down.
func (r *Report) ofLimits() []Finding {
	for _, k := range r.Board.Knobs {
		if k.Setting == nil || k.Lock || k.Throttled || k.Kind != tegra.GPUClock && k.Kind != tegra.CPUClock {
			continue
		}
		if slices.ContainsFunc(k.Steps, func(step tegra.Hertz) bool { return step > k.Setting.Max && step <= k.Cap }) {
			text := fmt.Sprintf("The %s is limited to %s, and the power mode allows %s.", k.Name, k.Setting.Max, k.Cap)
			return []Finding{warning(14, text, "Unless that is meant, set the mode again with sudo nvpmodel -m.")}
		}
	}
	return nil
}

func (r *Report) ofSetup() (found []Finding) {
	switch c := r.Recorded; {
	case c == nil: // ofSilentParts tells of it
	case c.Denied:
		found = append(found, note(84, "You may not read the agent's record, so the last boot and run are unknown.",
			"Run sudo jetlag doctor."))
	case c.Error != "":
		found = append(found, warning(81, "The agent's record cannot be read:", c.Error+"."))
	case c.Boot == 0 || c.AgentStopped:
		found = append(found, note(80, "No agent is recording, so a crash would leave no trace.",
			"Run sudo systemctl enable --now jetlag-agent."))
	}
	if r.Date.Year() < 2025 {
		found = append(found, note(82, "The date is wrong: "+r.Date.Format(time.DateOnly)+".",
			"Set it for TLS and logs; jetlag's records do not depend on it."))
	}
	if r.Board != nil && len(r.Board.Problems) > 0 {
		found = append(found, note(83, "Some clocks cannot be seen:", r.Board.Problems[0]+"."))
	}
	return found
}
