package selftest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"jetlag/profiles"
	"jetlag/tegra"
)

// trials move one kind of knob at a time. None lowers the memory clock, which can stall a board.
var trials = []profiles.Profile{
	{Name: "gpu min", GPU: profiles.Pin(profiles.Lowest)},
	{Name: "gpu max", GPU: profiles.Pin(profiles.Highest)},
	{Name: "emc max", EMC: profiles.Pin(profiles.Highest)},
	{Name: "cpu min", CPU: profiles.Pin(profiles.Lowest)},
	{Name: "cpu max", CPU: profiles.Pin(profiles.Highest)},
	{Name: "governor", Governor: "performance"},
	{Name: "rail gating", RailGating: new(false)},
	{Name: "cpu idle", CPUIdle: new(false)},
}

// NoKnobs stands for [Knobs] where that was not asked for.
var NoKnobs = Check{
	Area:   areaKnob,
	Name:   "every knob",
	Result: Skipped,
	Detail: "sudo jetlag selftest --knobs applies and restores each",
}

// Knobs applies each trial through the journal, restores it, and compares every knob with what it was.
// The error says why it could not go on. It stops at a trial that is not undone.
func Knobs(ctx context.Context, c profiles.Controller) (checks []Check, _ error) {
	for _, trial := range trials {
		if ctx.Err() != nil {
			return checks, errors.New("interrupted; the clocks are as they were")
		}
		session, err := c.Begin()
		if err != nil {
			return checks, err
		}
		check := Check{Area: areaKnob, Name: trial.Name}
		before := settings(c.Board())
		// A trial that the board cannot take is refused before any write.
		plan, refusal := session.Check(trial)
		if refusal == nil {
			plan, err = session.Apply(trial)
		}
		undoErr := errors.Join(session.Close(), changedSince(before, c.Board()))
		switch {
		case undoErr != nil:
			check = check.with(Failed, fmt.Sprintf("%v: run sudo jetlag clocks restore, or reboot", undoErr))
			return append(checks, check), nil
		case errors.Is(refusal, fs.ErrPermission):
			return checks, refusal
		case refusal != nil:
			check = check.with(Skipped, refusal.Error())
		case err != nil:
			check = check.with(Failed, err.Error())
		case len(plan.Changes) == 0:
			check = check.with(Skipped, strings.Join(append(plan.Notes, "nothing to set"), "; "))
		default:
			check = check.with(Passed, describe(plan.Changes))
		}
		checks = append(checks, check)
	}
	return checks, nil
}

func describe(changes []profiles.Change) string {
	var moves []string
	for _, change := range changes {
		moves = append(moves, fmt.Sprintf("%s from %s to %s", change.Knob.Name, change.From, change.To))
	}
	return strings.Join(moves, ", ")
}

func settings(board *tegra.Board) map[string]tegra.Setting {
	knobs, _ := board.Knobs() // a trial that needs a hidden knob reports it
	all := map[string]tegra.Setting{}
	for _, k := range knobs {
		// The kernel parks cores and throttles by itself.
		if now, err := k.Read(); err == nil && k.Kind != tegra.CoreParking && !k.Throttled() {
			all[k.Name] = now
		}
	}
	return all
}

func changedSince(before map[string]tegra.Setting, board *tegra.Board) error {
	var left []string
	for name, now := range settings(board) {
		if was, known := before[name]; known && now != was {
			left = append(left, fmt.Sprintf("%s was %s, and is %s", name, was, now))
		}
	}
	slices.Sort(left)
	if len(left) > 0 {
		return errors.New(strings.Join(left, "; "))
	}
	return nil
}
