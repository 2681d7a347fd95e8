package profiles

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"jetlag/tegra"
)

// A depth says how far back to go.
type depth bool

const (
	sessionStart depth = false
	originals    depth = true
)

// target returns nil for a knob that has no need to move.
func (e *entry) target(d depth) *tegra.Setting {
	if d == originals {
		return &e.Original
	}
	return e.Before
}

// undoChanges lists the changes that go back to the depth, in the reverse of the order of applying.
func (s *survey) undoChanges(j *journal, d depth) (changes []Change) {
	for _, k := range slices.Backward(s.knobs) {
		if e := j.Knobs[k.Name]; e != nil && e.target(d) != nil {
			changes = append(changes, Change{Knob: k.Knob, From: k.found, To: *e.target(d)})
		}
	}
	return changes
}

func (s store) undo(board *tegra.Board, d depth) (plan Plan, err error) {
	err = s.update(func(j *journal) (err error) {
		plan, err = s.undoJournal(board, j, d)
		return err
	})
	return plan, err
}

// undoJournal goes on past failures, so that as little as possible stays changed.
func (s store) undoJournal(board *tegra.Board, j *journal, d depth) (plan Plan, err error) {
	if len(j.Knobs) == 0 || d == sessionStart && !j.unfinished() {
		return plan, nil
	}
	found, notes := takeSurvey(board, j)
	plan = Plan{Changes: found.undoChanges(j, d), Notes: notes}
	if len(notes) > 0 {
		// The new caps may be known only from limits that are about to be overwritten.
		// A full disk must not stop the undo.
		_ = s.save(j)
	}
	var failures []error
	for _, name := range slices.Sorted(maps.Keys(j.Knobs)) {
		switch e := j.Knobs[name]; {
		case found.knob(name) != nil || e.target(d) == nil:
			// The knob is restored below, or has no need to be.
		case strings.HasPrefix(name, "cpu"):
			e.Kept = true
			e.Before = nil
			plan.Notes = append(plan.Notes,
				name+" is offline and cannot be restored now: run jetlag clocks restore once it is online")
		default:
			failures = append(failures, found.lacks(name))
		}
	}
	for _, c := range plan.Changes {
		if err := putBack(found.knob(c.Knob.Name), c.To); err != nil {
			failures = append(failures, err)
			continue
		}
		e := j.Knobs[c.Knob.Name]
		e.Before = nil
		if d == originals || !e.Kept {
			delete(j.Knobs, c.Knob.Name)
		}
	}
	if !j.unfinished() {
		j.Session = ""
	}
	if d == originals && len(failures) == 0 {
		j.Profiles = nil
	}
	saveErr := s.save(j)
	switch err := errors.Join(failures...); {
	case errors.Is(err, fs.ErrPermission):
		return plan, fmt.Errorf("restoring the clocks needs root: %w; run sudo jetlag clocks restore", failures[0])
	case err != nil:
		return plan, fmt.Errorf("SOME CLOCKS ARE STILL CHANGED; run sudo jetlag clocks restore, or reboot:\n%w", err)
	}
	return plan, saveErr
}

// putBack tries three times, since a busy driver may refuse a write once.
func putBack(k *knob, to tegra.Setting) (err error) {
	for try := range 3 {
		time.Sleep(time.Duration(try*try) * 5 * time.Millisecond)
		err = k.set(to)
		if err == nil || errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	// A knob that refuses every write was never changed.
	if now, readErr := k.Read(); readErr == nil && now == to && !k.Throttled() {
		return nil
	}
	return err
}
