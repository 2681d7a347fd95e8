package textreport

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"

	"jetlag/internal/record"
	"jetlag/internal/sys/inventory"
	"jetlag/internal/sys/sensorname"
	"jetlag/profiles"
	"jetlag/tegra"
)

// Inventory writes a board's knobs and sensors.
func Inventory(w io.Writer, inv *inventory.Inventory) error {
	var p page
	id := inv.Board
	p.field("board", "%s", cmp.Or(boardName(&record.Board{Model: id.Model, Family: id.Family, L4T: id.L4T, JetPack: id.JetPack, PowerMode: inv.PowerMode}),
		"not a Jetson"))
	writeChanged(&p, inv.Changed)
	for _, problem := range inv.Problems {
		p.field("problem", "%s", problem)
	}
	p.blank()
	writeKnobs(&p, inv)

	rows := [][]string{{"sensor", "reads", "throttles at", "shuts down at"}}
	trip := func(celsius float64) string { return either(celsius > 0, plain(celsius)+" C", "") }
	for _, s := range inv.Sensors {
		kind, _, _ := strings.Cut(s.Name, ".")
		if s.Unit == "MHz" || s.Disturbs || s.Name == "power_mode" || kind == "throttle" && s.Value != nil && *s.Value == 0 {
			continue
		}
		reads := "unknown"
		if s.Value != nil {
			reads = plain(math.Round(*s.Value*100)/100) + " " + s.Unit
		}
		rows = append(rows, []string{s.Name, reads, trip(s.Throttle), trip(s.Critical)})
	}
	if len(rows) > 1 {
		p.blank()
		p.table("", rows)
	}
	return p.writeTo(w)
}

func writeChanged(p *page, c *inventory.Changed) {
	switch {
	case c == nil:
		p.field("jetlag", "has changed nothing")
		return
	case c.Unknown:
		p.field("jetlag", "cannot tell what it has changed")
	case c.Unfinished:
		p.field("jetlag", "is changing the clocks now, or was killed while it did; sudo jetlag clocks restore undoes that")
	case len(c.Profiles) > 0:
		p.field("jetlag", "has applied %s; sudo jetlag clocks restore undoes that", strings.Join(c.Profiles, ", then "))
	default:
		p.field("jetlag", "has settings left to restore; run sudo jetlag clocks restore")
	}
	if c.Unguarded {
		p.field("UNGUARDED", "an override ignores the thermal caps, and its guard has died: restore the clocks, or apply them again")
	}
	if c.Released != "" {
		p.field("RELEASED", "the guard let go of the override, because %s", c.Released)
	}
}

func writeKnobs(p *page, inv *inventory.Inventory) {
	rows := [][]string{{"knob", "setting", "runs at", "mode's cap", ""}}
	idle := map[string]int{}
	for _, k := range inv.Knobs {
		setting := "unknown"
		running := ""
		limit := ""
		if k.Setting != nil {
			setting = k.Setting.String()
		}
		if k.Kind == tegra.CPUIdle {
			idle[setting]++
			continue
		}
		if mhz, ok := inv.Value(k.Name + sensorname.ClockSuffix); ok {
			running = plain(mhz) + "MHz"
		}
		if k.Cap > 0 {
			limit = k.Cap.String()
		}
		rows = append(rows, []string{k.Name, setting, running, limit, either(k.Throttled, "THROTTLED", "")})
	}
	if len(idle) > 0 {
		rows = append(rows, []string{"cpu idle states", fmt.Sprintf("%d on, %d off", idle[tegra.On], idle[tegra.Off])})
	}
	if len(rows) == 1 {
		p.line("This machine has no clock that jetlag can set.")
		return
	}
	p.table("", rows)
}

// Choices writes the profiles that can be named, and each clock's steps.
func Choices(w io.Writer, known []profiles.Profile, inv *inventory.Inventory) error {
	var p page
	for _, profile := range known {
		p.wrap(fmt.Sprintf("%-9s ", profile.Name), strings.Repeat(" ", 10), profile.Description)
	}
	p.blank()
	capped := false
	for _, k := range inv.Knobs {
		var words []string
		for _, step := range k.Steps {
			if word := plain(step.MHz()); k.Cap > 0 && step > k.Cap {
				words = append(words, "("+word+")")
				capped = true
			} else {
				words = append(words, word)
			}
		}
		if len(words) > 0 {
			p.field(k.Name, "%s MHz", strings.Join(words, " "))
		} else if k.Highest > 0 {
			p.field(k.Name, "%s to %s; the kernel lists no steps", k.Lowest, cmp.Or(k.Cap, k.Highest))
		}
	}
	if capped {
		p.paragraph("Steps in brackets are above the caps of %s.", strings.TrimSpace("the power mode "+inv.PowerMode))
	}
	for _, problem := range inv.Problems {
		p.field("problem", "%s", problem)
	}
	return p.writeTo(w)
}

// Change is a move of one knob, in JSON. Only a dry run has the writes.
type Change struct {
	Knob   string        `json:"knob"`
	From   tegra.Setting `json:"from"`
	To     tegra.Setting `json:"to"`
	Writes []Write       `json:"writes,omitempty"`
}

// Write is one write to a kernel file.
type Write struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

// Changes writes what a profile did, or would do: a line for each write if there are any, and else one for each knob that moved.
func Changes(w io.Writer, heading string, changes []Change) error {
	var p page
	p.paragraph("%s", heading)
	idle := 0
	for _, c := range changes {
		for _, write := range c.Writes {
			p.line("  %s > %s", write.Text, write.Path)
		}
		switch {
		case c.Writes != nil || c.From == c.To:
		case strings.Contains(c.Knob, ".idle"):
			idle++
		default:
			p.line("  %-14s %s -> %s", c.Knob, c.From, c.To)
		}
	}
	if idle > 0 {
		p.line("  and %s", counted(int64(idle), "CPU idle state"))
	}
	return p.writeTo(w)
}
