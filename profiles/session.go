package profiles

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"jetlag/internal/sys/heat"
	"jetlag/internal/sys/lockfile"
	"jetlag/tegra"
)

// Session has a board's clocks to itself. Its changes are undone when it is closed or its
// process dies, unless they were kept. It belongs to one goroutine.
type Session struct {
	board   *tegra.Board
	store   store
	locks   []*os.File
	denied  error // why this process may not lock the board; it can then only look at it
	start   *survey
	guarded bool
	guard   *supervisor // nil until the first change
	applied Profile
	moved   []Change // what that profile changed
	notes   []string

	journalCopy []byte // kept while there are changes to undo, in case the file is lost
	oldRelease  string // what the journal said of the guard at the last Apply
}

// Begin starts a session, which must be closed. It first undoes what an earlier one left unfinished.
// If another is going on, the error is [ErrBusy].
func (c Controller) Begin() (*Session, error) {
	s, err := c.open(lockTimeout)
	if err != nil {
		return nil, err
	}
	if err := s.store.update(s.takeOver); err != nil {
		lockfile.Release(s.locks...)
		return nil, err
	}
	return s, nil
}

// takeOver undoes what an earlier session left unfinished, and surveys the board as this one starts with it.
func (s *Session) takeOver(j *journal) error {
	if err := s.undoEarlier(j); err != nil {
		return err
	}
	var notes []string
	s.start, notes = takeSurvey(s.board, j)
	if len(notes) == 0 {
		return nil
	}
	s.notes = append(s.notes, notes...)
	return s.store.save(j)
}

// undoEarlier undoes what an earlier session left unfinished.
func (s *Session) undoEarlier(j *journal) error {
	if s.denied != nil && j.unfinished() {
		return fmt.Errorf("another jetlag has changed the clocks, and this one cannot tell if it is still running: %w",
			s.denied)
	}
	undone, err := s.store.undoJournal(s.board, j, sessionStart)
	s.notes = append(s.notes, undone.Notes...)
	if len(undone.Changes) > 0 && err == nil {
		s.notes = append(s.notes, "an earlier jetlag died with the clocks changed, so they were restored first")
	}
	return err
}

// open waits up to the timeout for the board's locks. A process with no right to them gets a session that is denied.
func (c Controller) open(timeout time.Duration) (s *Session, err error) {
	s = &Session{board: c.Board(), guarded: c.Files == nil}
	s.locks, err = lockBoard(cmp.Or(c.Root, "/"), timeout)
	if isDenied(err) {
		s.denied = fmt.Errorf("%w; use sudo, and in a container mount the board's /run writable", err)
	} else if err != nil {
		return nil, err
	}
	if s.store, err = c.findStore(); err != nil {
		lockfile.Release(s.locks...)
		return nil, err
	}
	if empty, stale, _ := loadJournal(s.store.Journal, s.store.Boot); stale {
		if !isThere(s.store.standingPath()) { // A persisted profile leaves a journal in every boot.
			s.notes = append(s.notes, "the board has rebooted since jetlag changed its clocks, which reset them; "+
				"the old journal was not replayed")
		}
		_ = s.store.save(empty) // Without root the old journal stays, and does no harm.
	}
	return s, nil
}

// Notes returns what a user should know and has not been returned before.
func (s *Session) Notes() []string {
	notes := s.notes
	s.notes = nil
	return notes
}

// Check returns what the profile comes to, and whether this process may do that. It changes nothing.
func (s *Session) Check(p Profile) (Plan, error) {
	plan, err := s.start.plan(p)
	if err == nil {
		err = s.mayChange(plan)
	} else if errors.Is(err, fs.ErrPermission) {
		err = needsRoot(err)
	}
	if err != nil {
		return Plan{}, err
	}
	return plan, nil
}

// mayChange says why this process may not carry a plan out, if it may not.
func (s *Session) mayChange(plan Plan) error {
	for _, c := range plan.Changes {
		if err := c.Knob.Writable(); errors.Is(err, fs.ErrPermission) {
			return needsRoot(err)
		} else if err != nil {
			return err
		}
	}
	if s.denied != nil && len(plan.Changes) > 0 {
		return fmt.Errorf("the clocks cannot be locked, so nothing was changed: %w", s.denied)
	}
	return nil
}

func needsRoot(cause error) error {
	return fmt.Errorf("changing clocks needs root, so nothing was changed: run it with sudo (%w)", cause)
}

// ErrHot matches the error for an override that was refused, because the board is near its throttle trip.
var ErrHot = heat.ErrHot

// Apply makes the board as the session found it, plus the profile.
// If a write fails, all the session's changes are undone.
func (s *Session) Apply(p Profile) (Plan, error) {
	plan, err := s.Check(p)
	if err == nil && s.start.mustWakeFor(p) {
		if err = s.wakeGPU(); err == nil {
			plan, err = s.Check(p)
		}
	}
	if err != nil {
		return Plan{}, err
	}
	if err := s.checkBoard(&plan); err != nil {
		return Plan{}, err
	}
	if len(plan.Changes)+len(s.moved) > 0 {
		if err := s.ensureGuard(); err != nil {
			return Plan{}, err
		}
	}
	return plan, s.update(func(j *journal) error {
		if err := s.record(j, plan, p.Name); err != nil {
			return err
		}
		if err := s.move(plan); err != nil {
			return s.rollBack(j, err)
		}
		s.applied = p
		s.moved = plan.Changes
		return nil
	})
}

// ensureGuard starts the session's first guard, or says why the last one could not be replaced.
func (s *Session) ensureGuard() (err error) {
	switch {
	case !s.guarded:
	case s.guard == nil:
		s.guard, err = supervise(guardName, s.store, s.locks)
	default:
		err = s.guard.err()
	}
	if err != nil {
		return fmt.Errorf("no clock is changed without a guard to restore it after a crash, and none started: %w", err)
	}
	return nil
}

// rollBack undoes all the session's changes after a failed write, and returns the error to report.
func (s *Session) rollBack(j *journal, cause error) error {
	if err := s.undoAll(j); err != nil {
		return errors.Join(cause, err)
	}
	return fmt.Errorf("%w; all changes were rolled back", cause)
}

// undoAll makes the board as the session found it.
func (s *Session) undoAll(j *journal) error {
	s.applied = Profile{}
	s.moved = nil
	s.journalCopy = nil
	_, err := s.store.undoJournal(s.board, j, sessionStart)
	return err
}

// checkBoard refuses a plan that the board's present state rules out.
func (s *Session) checkBoard(plan *Plan) error {
	if powerMode(s.board).ID != s.start.mode.ID {
		return errors.New("the power mode has changed meanwhile, and the caps with it: start again")
	}
	if !plan.overrides() {
		return nil
	}
	const danger = "an override ignores the kernel's thermal caps"
	watch := heat.BeforeThrottle(s.board)
	if !watch.HasZones() {
		plan.Notes = append(plan.Notes,
			danger+", and this board shows no temperature, so nothing will release it if it gets hot")
		return nil
	}
	// A board that is busy, as while it boots, may not answer in time at first.
	err := watch.Check()
	for tries := 1; tries < 10 && errors.Is(err, heat.ErrBlind); tries++ {
		err = watch.Check()
	}
	if err != nil {
		return fmt.Errorf("%w; %s, so the board must be known to be cooler", err, danger)
	}
	return nil
}

// update is like [store.update], but first brings the journal back if it was deleted or damaged while the session
// had changes in it.
func (s *Session) update(change func(*journal) error) error {
	defer lockfile.Release(s.store.lockJournal())
	j, err := s.store.load()
	if s.journalCopy != nil && (err != nil || len(j.Knobs) == 0) {
		if j, err = parseJournal(s.journalCopy); err == nil {
			j.path = s.store.Journal
			_ = s.store.save(j) // An undo must go ahead even if this fails.
		}
	}
	if err != nil {
		return err
	}
	return change(j)
}

// record puts the old settings on the disk, with the name of the profile that will replace them.
func (s *Session) record(j *journal, plan Plan, name string) error {
	known := len(j.Knobs)
	if len(plan.Changes) == 0 {
		name = ""
	}
	changed := j.Session != name
	j.Session = name
	if plan.overrides() && j.Released != "" {
		j.Released = ""
		changed = true
	}
	for _, c := range plan.Changes {
		k := s.start.knob(c.Knob.Name)
		if j.Knobs[k.Name] == nil {
			j.Knobs[k.Name] = &entry{Original: k.found, Mode: s.start.mode.ID, ModeCap: k.modeCap, Ceiling: k.ceiling}
		}
		if e := j.Knobs[k.Name]; e.Before == nil {
			e.Before = new(k.found)
			changed = true
		}
	}
	s.oldRelease = j.Released
	if !changed {
		return nil
	}
	if err := s.store.save(j); err != nil {
		if known == 0 {
			_ = os.Remove(j.path) // The journal may have been written, and not its claim.
		}
		return err
	}
	var err error
	s.journalCopy, err = json.Marshal(j)
	return err
}

// move takes back what only the previous profile changed, and then applies the plan.
func (s *Session) move(plan Plan) error {
	for _, old := range slices.Backward(s.moved) {
		if !slices.ContainsFunc(plan.Changes, func(c Change) bool { return c.Knob == old.Knob }) {
			if err := old.Knob.Set(old.From); err != nil {
				return err
			}
		}
	}
	for _, c := range plan.Changes {
		if err := s.start.knob(c.Knob.Name).set(c.To); err != nil {
			return err
		}
	}
	return nil
}

// Released says why the guard has let go of an override since the last [Session.Apply], if it has.
func (s *Session) Released() string {
	j, err := s.store.load()
	if err != nil || j.Released == s.oldRelease {
		return ""
	}
	return j.Released
}

// Keep makes the applied profile outlast the session, until [Controller.Restore] or a reboot. Only Close may follow.
func (s *Session) Keep() error {
	return s.update(func(j *journal) error {
		if len(s.moved) == 0 {
			return nil
		}
		for _, c := range s.moved {
			e := j.Knobs[c.Knob.Name]
			if e == nil {
				return fmt.Errorf("the journal %s has lost %s: reboot to reset the clocks", j.path, c.Knob.Name)
			}
			e.Kept = true
			e.Before = nil
			e.Profile = s.applied.Name
			e.Applied = new(c.To)
		}
		j.Profiles = moveToEnd(j.Profiles, s.applied.Name)
		j.Session = ""
		return s.store.save(j)
	})
}

// Close undoes what was not kept, and lets others have the clocks. See [Session.Notes] afterwards.
func (s *Session) Close() error {
	if s.locks == nil {
		return nil // It is closed already, or was denied and has changed nothing.
	}
	err := s.update(func(j *journal) error {
		undone, err := s.store.undoJournal(s.board, j, sessionStart)
		s.notes = append(s.notes, undone.Notes...)
		return err
	})
	s.guard.dismiss()
	lockfile.Release(s.locks...)
	s.locks = nil
	return err
}
