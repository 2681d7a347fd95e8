package compare

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"jetlag/internal/record"
)

// incidental keys differ between runs of one setup, or repeat what "clocks" says.
var incidental = []string{
	"started", "origin_ns", "origin_unix_ns", "host.boot_id", "gpu.timer_step_ns", "gpu.timer_tick_ns",
	"profile.toml", "profile.requests", "profile.knobs",
}

// Settings returns its manifest's values by their dotted JSON keys, less the incidental ones.
// Each is a string, a bool or a json.Number.
// The frame rule, the period and the budget are those that held for it, whether flags or a budgets file gave them.
func (r *Run) Settings() map[string]any {
	m := r.Summary.Manifest
	if m.Budgets() != nil {
		m = new(*m)
		m.Watch = new(*m.Watch)
		m.Watch.Frame, m.PeriodUS = r.Summary.Manifest.CutOf(r.cutAs.name, r.cutAs.owner)
		m.BudgetUS = r.BudgetUS
	}
	text, _ := json.Marshal(m) // Only a forged NaN fails, and that leaves no settings.
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var tree any
	_ = decoder.Decode(&tree)
	settings := map[string]any{}
	flatten(settings, "", tree)
	return settings
}

func flatten(settings map[string]any, prefix string, tree any) {
	key := strings.TrimSuffix(prefix, ".")
	if tree == nil || slices.Contains(incidental, key) {
		return
	}
	switch tree := tree.(type) {
	case map[string]any:
		for name, branch := range tree {
			flatten(settings, prefix+name+".", branch)
		}
	case []any:
		for i, branch := range tree {
			flatten(settings, prefix+strconv.Itoa(i)+".", branch)
		}
	default:
		settings[key] = tree
	}
}

// Difference is a manifest key on which the runs do not all agree. Each side lists the values that
// its runs have, with nil for a run that lacks the key.
type Difference struct {
	Key string `json:"key"`
	Old []any  `json:"old"`
	New []any  `json:"new"`
}

// differences finds none if a run has lost its manifest.
func differences(before, after []*Run) (found []Difference) {
	keys := map[string]any{}
	var settings []map[string]any
	for _, run := range slices.Concat(before, after) {
		if run.Summary.Manifest == nil {
			return nil
		}
		settings = append(settings, run.Settings())
		maps.Copy(keys, settings[len(settings)-1])
	}
	old, later := settings[:len(before)], settings[len(before):]
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if len(distinct(settings, key)) > 1 {
			found = append(found, Difference{Key: key, Old: distinct(old, key), New: distinct(later, key)})
		}
	}
	return found
}

func distinct(settings []map[string]any, key string) (values []any) {
	for _, s := range settings {
		if !slices.Contains(values, s[key]) {
			values = append(values, s[key])
		}
	}
	return values
}

func differ(found []Difference, key string) bool {
	return slices.ContainsFunc(found, func(d Difference) bool { return d.Key == key })
}

// jobWarnings warns of the differences that change the job itself, rather than how it is done.
func jobWarnings(found []Difference, old *record.Manifest) (warnings []string) {
	ofInput := "the runs differ in input, so they did not do the same job"
	// A watched run's input is its command, which differs also between two builds of one program.
	if old != nil && old.Watch != nil {
		ofInput = "the runs differ in their commands, so check that they did the same job"
	}
	for _, job := range []struct{ key, warning string }{
		{"boundary", "the runs do not measure from and to the same points"},
		{"input.sha256", ofInput},
		{"watch.frame", "the runs were cut into frames by different rules"},
		{"period_us", "the runs differ in period, so they did not do the same job"},
		{"work", "the runs differ in work, so they did not do the same job"},
	} {
		if differ(found, job.key) {
			warnings = append(warnings, job.warning)
		}
	}
	return warnings
}

// outdatedRun returns a watched run whose definition of a frame is older than another's, or nil if all have one.
func outdatedRun(runs []*Run) *Run {
	watched := slices.DeleteFunc(slices.Clone(runs), func(r *Run) bool {
		return r.Summary.Manifest == nil || r.Summary.Manifest.Watch == nil
	})
	definition := func(r *Run) int { return max(r.Summary.Manifest.Watch.Definition, 1) }
	for _, run := range watched {
		if slices.ContainsFunc(watched, func(other *Run) bool { return definition(other) > definition(run) }) {
			return run
		}
	}
	return nil
}
