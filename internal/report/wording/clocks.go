package wording

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"jetlag/internal/record"
	"jetlag/internal/report/block"
	"jetlag/internal/sys/inventory"
	"jetlag/internal/sys/sensorname"
	"jetlag/internal/sys/termtext"
	"jetlag/profiles"
	"jetlag/tegra"
)

// Inventory gives a board's knobs and sensors.
func Inventory(inv *inventory.Inventory) []block.Block {
	board := record.Board{
		Model:     inv.Board.Model,
		Family:    inv.Board.Family,
		L4T:       inv.Board.L4T,
		JetPack:   inv.Board.JetPack,
		PowerMode: inv.PowerMode,
	}
	var l list
	l.field("board", "%s", cmp.Or(boardName(&board), "not a Jetson"))
	l.add(changedByJetlag(inv.Changed)...)
	switch p := inv.Persisted; {
	case p == nil:
	case p.NotApplied != "":
		l.field("persisted", "%s, but NOT APPLIED in this boot: %s", p.Name(), p.NotApplied)
	default:
		l.field("persisted", "%s, which each boot applies", p.Name())
	}
	for _, problem := range inv.Problems {
		l.field("problem", "%s", problem)
	}
	for _, s := range inv.Shortfalls {
		l.field("SLOW", "%s %s", s.Text, s.Fix)
	}
	l.addApart(knobTable(inv))
	l.addApart(presentReadings(inv)...)
	return l
}

func changedByJetlag(c *inventory.Changed) []block.Block {
	const undo = "sudo jetlag clocks restore undoes that"
	var l list
	switch {
	case c == nil:
		l.field("jetlag", "has changed nothing")
		return l
	case c.Unknown:
		l.field("jetlag", "cannot tell what it has changed")
	case c.Unfinished:
		l.field("jetlag", "is changing the clocks now, or was killed while it did; %s", undo)
	case len(c.Profiles) > 0:
		l.field("jetlag", "has applied %s; %s", strings.Join(c.Profiles, ", then "), undo)
	default:
		l.field("jetlag", "has settings left to restore; run sudo jetlag clocks restore")
	}
	if c.Unguarded {
		l.field("UNGUARDED", "an override ignores the thermal caps, and nothing watches the heat: "+
			"restore the clocks, or apply them again")
	}
	if c.Released != "" {
		l.field("RELEASED", "jetlag ended the override, because %s", c.Released)
	}
	return l
}

// knobTable counts the CPUs' many idle states in one row.
func knobTable(inv *inventory.Inventory) block.Block {
	t := block.Table{Head: []string{"knob", "setting", "runs at", "mode's cap", ""}}
	idleStates := map[string]int{} // by setting
	for _, k := range inv.Knobs {
		setting := "unknown"
		if k.Setting != nil {
			setting = k.Setting.String()
		}
		if k.Kind == tegra.CPUIdle {
			idleStates[setting]++
			continue
		}
		mhz, measured := inv.Value(k.Name + sensorname.ClockSuffix)
		t.Add(k.Name, setting, markIf(measured, plain(mhz)+"MHz"), markIf(k.Cap > 0, k.Cap.String()),
			markIf(k.Throttled, "THROTTLED"))
	}
	if len(idleStates) > 0 {
		t.Add("cpu idle states", fmt.Sprintf("%d on, %d off", idleStates[tegra.On], idleStates[tegra.Off]))
	}
	if len(t.Rows) == 0 {
		return block.Line("This machine has no clock that jetlag can set.")
	}
	return t
}

// presentReadings leaves out the clocks and the power mode, which are shown above it, and coolers at rest.
func presentReadings(inv *inventory.Inventory) []block.Block {
	t := block.Table{Head: []string{"sensor", "reads", "throttles at", "shuts down at"}}
	trip := func(celsius float64) string { return markIf(celsius > 0, plain(celsius)+" C") }
	for _, s := range inv.Sensors {
		atRest := strings.HasPrefix(s.Name, sensorname.ThrottlePrefix) && s.Value != nil && *s.Value == 0
		isRunningEngine := strings.HasPrefix(s.Name, sensorname.EnginePrefix) && s.Value != nil
		if s.Unit == "MHz" && !isRunningEngine || s.Disturbs || s.Name == sensorname.PowerMode || atRest {
			continue
		}
		reads := "unknown"
		if s.Value != nil {
			reads = plain(math.Round(*s.Value*100)/100) + " " + s.Unit
		}
		t.Add(s.Name, reads, trip(s.Throttle), trip(s.Critical))
	}
	if len(t.Rows) == 0 {
		return nil
	}
	return list{t}
}

// Choices gives the profiles that can be named, and each clock's steps.
func Choices(known []profiles.Profile, inv *inventory.Inventory) []block.Block {
	var l list
	var modes []string
	for _, profile := range known {
		if strings.HasPrefix(profile.Name, profiles.ModePrefix) {
			modes = append(modes, profile.Name)
		} else {
			l.field(profile.Name, "%s", profile.Description)
		}
	}
	if len(modes) > 0 {
		l.field(profiles.ModePrefix+"NAME", "a power mode's clock caps, if they lie within the present mode: %s",
			strings.Join(modes, ", "))
	}
	l.add(block.Gap{})
	capped := false
	for _, k := range inv.Knobs {
		var steps []string
		for _, step := range k.Steps {
			mhz := plain(step.MHz())
			if k.Cap > 0 && step > k.Cap {
				mhz = "(" + mhz + ")"
				capped = true
			}
			steps = append(steps, mhz)
		}
		if len(steps) > 0 {
			l.field(k.Name, "%s MHz", strings.Join(steps, " "))
		} else if k.Highest > 0 {
			l.field(k.Name, "%s to %s; the kernel lists no steps", k.Lowest, cmp.Or(k.Cap, k.Highest))
		}
	}
	if capped {
		l.paragraph("Steps in brackets are above the caps of %s.", strings.TrimSpace("the power mode "+inv.PowerMode))
	}
	for _, problem := range inv.Problems {
		l.field("problem", "%s", problem)
	}
	return l
}

// Change is a move of one knob, also in JSON. Only a dry run has the writes.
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

// Changes says what a profile did, or would do. It has a line for each write if there are any,
// and else one for each knob that moved.
func Changes(n termtext.Notation, heading string, changes []Change) []block.Block {
	var lines list
	var idleStates int64
	for _, c := range changes {
		for _, write := range c.Writes {
			lines.line("%s > %s", write.Text, write.Path)
		}
		switch {
		case c.Writes != nil || c.From == c.To:
		case strings.Contains(c.Knob, ".idle"):
			idleStates++
		default:
			lines.add(block.Line(n.Sprintf("%-14s %s {->} %s", c.Knob, c.From, c.To)))
		}
	}
	if idleStates > 0 {
		lines.line("and %s", counted(idleStates, "CPU idle state"))
	}
	return list{block.Headline(heading), block.Details(lines)}
}
