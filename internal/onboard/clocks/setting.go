// Package clocks carries out what the command line asks of a board's clocks, and says what came of it.
// Package profiles does the writing, and keeps the journal.
package clocks

import (
	"errors"

	"jetlag/internal/sys/clockgrid"
	"jetlag/profiles"
)

// Setting says which board a command works on, and which clocks it gives it.
type Setting struct {
	profiles.Controller
	Grid   clockgrid.Grid
	DryRun bool // print the writes, and make none
	// Persist has [Apply] also set the clocks at each boot.
	Persist bool
}

// Profile returns the one profile that the setting names. It is empty and has no name if the setting names none.
func (s Setting) Profile() (profiles.Profile, error) {
	all, err := s.Grid.Expand(s.Controller)
	if err != nil {
		return profiles.Profile{}, err
	}
	if len(all) > 1 {
		return profiles.Profile{},
			errors.New("give one profile, and one frequency for each clock; jetlag sweep takes several")
	}
	return all[0], nil
}

// Hold has control of the clocks while it calls use, and then undoes whatever use did not keep.
func (s Setting) Hold(warn func(...string), use func(*profiles.Session) error) error {
	session, err := s.Begin()
	if err != nil {
		return err
	}
	warn(session.Notes()...)
	err = use(session)
	closeErr := session.Close()
	warn(session.Notes()...)
	return errors.Join(err, closeErr)
}
