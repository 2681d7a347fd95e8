package telemetry

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"jetlag/internal/record"
	"jetlag/profiles"
	"jetlag/tegra"
)

// Describe puts the board, and the state that it is in, into a manifest.
func (o Options) Describe(m *record.Manifest) {
	m.TelemetryUS, m.Profile = record.Microseconds(o.Interval), o.Profile
	if o.Board == nil {
		return
	}
	id := o.Board.Identity()
	board := record.Board{Model: id.Model, Family: id.Family, L4T: id.L4T, JetPack: id.JetPack}
	if mode, ok := o.Board.PowerMode(); ok {
		board.PowerMode = cmp.Or(mode.Name, fmt.Sprint(mode.ID))
	}
	if board != (record.Board{}) {
		m.Board = &board
	}
	knobs, _ := o.Board.Knobs()
	m.Clocks = settings(knobs)
}

// settings gives the CPU's many knobs one key for each kind, with their distinct settings.
func settings(knobs []*tegra.Knob) map[string]string {
	keys := map[tegra.Kind]string{tegra.CPUClock: "cpu", tegra.Governor: "cpu.governor", tegra.CPUIdle: "cpu.idle"}
	distinct := map[string][]string{}
	for _, k := range knobs {
		key := cmp.Or(keys[k.Kind], k.Name)
		if now, err := k.Read(); err == nil && k.Kind != tegra.CoreParking && !slices.Contains(distinct[key], now.String()) {
			distinct[key] = append(distinct[key], now.String())
		}
	}
	words := map[string]string{}
	for key, list := range distinct {
		words[key] = strings.Join(list, " and ")
	}
	return words
}

// Profile returns a profile, and what it came to on the board, in the run file's terms.
func Profile(p profiles.Profile, plan profiles.Plan) *record.Profile {
	described := &record.Profile{Name: p.Name, TOML: string(p.TOML()), Knobs: len(plan.Changes)}
	for _, c := range plan.Changes {
		if c.To.Choice == "" {
			described.Requests = append(described.Requests, record.Request{Clock: c.Knob.Name, MinMHz: c.To.Min.MHz(), MaxMHz: c.To.Max.MHz()})
		}
	}
	return described
}
