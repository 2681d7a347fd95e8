package profiles

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"jetlag/internal/sys/lockfile"
	"jetlag/tegra"
)

// DefaultStateDir is where the journal goes.
const DefaultStateDir = "/var/lib/jetlag"

// Controller changes one board's clocks. The zero value is for this machine.
type Controller struct {
	Root     string // where the board's /sys, /proc, /etc, /var and /run are; the default is /
	StateDir string // the default is [DefaultStateDir]
	// Files replaces the kernel's files under Root. No other process can reach it, so there is no guard.
	Files tegra.Files
}

func (c Controller) files() tegra.Files {
	if c.Files != nil {
		return c.Files
	}
	return tegra.Dir(cmp.Or(c.Root, "/"))
}

// Board returns the board that is controlled.
func (c Controller) Board() *tegra.Board { return tegra.Open(c.files()) }

// inspect surveys the board without a lock, and changes nothing.
func (c Controller) inspect() (store, *journal, *survey, error) {
	s, err := c.findStore()
	if err != nil {
		return store{}, nil, nil, err
	}
	j, err := s.load()
	if err != nil {
		return store{}, nil, nil, err
	}
	found, _ := takeSurvey(c.Board(), j)
	return s, j, found, nil
}

// Plan returns what applying the profile would do now.
func (c Controller) Plan(p Profile) (Plan, error) {
	_, _, found, err := c.inspect()
	if err != nil {
		return Plan{}, err
	}
	return found.plan(p)
}

// Steps returns the frequencies that a profile may give the named clock, lowest first.
func (c Controller) Steps(name string) ([]tegra.Hertz, error) {
	_, _, found, err := c.inspect()
	if err != nil {
		return nil, err
	}
	switch k := found.knob(name); {
	case k == nil:
		return nil, found.lacks(name + " clock")
	case k.unknown != nil:
		return nil, k.unknown
	case len(k.allowed()) == 0:
		return nil, errors.New("the kernel lists no steps for " + name + ": name the frequencies")
	default:
		return k.allowed(), nil
	}
}

// Status is what jetlag has changed on a board, and not undone.
type Status struct {
	Profiles []string // those that were kept, in order
	// Unfinished says that a session is going on, or that it died with its guard.
	Unfinished bool
	Unguarded  bool     // an override is in force, and its guard has died
	Released   string   // why the guard let go of the overrides, if it did
	Restore    []Change // what [Controller.Restore] would do, in order
	Journal    string   // its path; empty if there is none
}

// Status needs no root, but without it some knobs are hidden.
func (c Controller) Status() (Status, error) {
	s, j, found, err := c.inspect()
	if err != nil || len(j.Knobs) == 0 {
		return Status{}, err
	}
	status := Status{
		Profiles:   j.Profiles,
		Unfinished: j.unfinished(),
		Released:   j.Released,
		Restore:    found.undoChanges(j, originals),
		Journal:    j.path,
	}
	isInForce := func(k *knob) bool { return k.IgnoresHeat && j.Knobs[k.Name] != nil && k.found != tegra.Setting{} }
	if slices.ContainsFunc(found.knobs, isInForce) {
		status.Unguarded = s.unguarded()
		status.Released = "" // The end of a session may have put a released override back.
	}
	return status, nil
}

// Restore returns the board to its state before jetlag's first change, within the present power mode.
// It also ends a profile that was persisted. What cannot be restored stays in the journal for another try.
func (c Controller) Restore() (Plan, error) {
	s, err := c.open(lockTimeout)
	if err != nil {
		return Plan{}, err
	}
	defer lockfile.Release(s.locks...)
	if s.denied != nil {
		j, err := s.store.load()
		if err == nil && (len(j.Knobs) > 0 || isThere(s.store.standingPath())) {
			err = fmt.Errorf("restoring the clocks needs root: %w", s.denied)
		}
		return Plan{Notes: s.notes}, err
	}
	// This comes first, so that a reboot is a way out of a restore that fails.
	forgetErr := s.store.forget()
	plan, err := s.store.undo(s.board, originals)
	plan.Notes = append(s.notes, plan.Notes...)
	return plan, errors.Join(forgetErr, err)
}
