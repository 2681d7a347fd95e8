package profiles

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"jetlag/internal/sys/files"
	"jetlag/tegra"
)

const journalVersion = 1

// A journal holds what is needed to undo jetlag's changes. It names knobs and not paths,
// so that a forged one cannot make root write anywhere else.
type journal struct {
	Version int               `json:"jetlag_journal"`
	Boot    string            `json:"boot_id"`
	Knobs   map[string]*entry `json:"knobs"`
	// Profiles are those that were kept, in order.
	Profiles []string `json:"profiles,omitempty"`
	// Session is the profile of a session that has not ended.
	Session string `json:"session,omitempty"`
	// Released says why the guard let go of an override.
	Released string `json:"released,omitempty"`

	path    string
	foreign bool // the file is another user's, so it does not prove that an override needs no guard
}

type entry struct {
	// Original is the setting before jetlag's first change.
	Original tegra.Setting `json:"original"`
	// Before is the setting at the start of a session that has not ended.
	Before *tegra.Setting `json:"before,omitempty"`
	// Kept says that a change outlasts its session, until it is restored.
	Kept bool `json:"kept,omitempty"`
	// Profile is the last kept one to have set the knob, and Applied is what it asked for.
	Profile string         `json:"profile,omitempty"`
	Applied *tegra.Setting `json:"applied,omitempty"`

	// The settings above hold under this power mode.
	Mode    int         `json:"power_mode"`
	ModeCap tegra.Hertz `json:"mode_cap_hz,omitempty"`
	Ceiling tegra.Hertz `json:"ceiling_hz,omitempty"`
}

// moveToMode keeps the old settings within another power mode.
// A limit that was only the old mode's cap becomes the new one's.
func (e *entry) moveToMode(mode int, k *knob) {
	limit := k.modeCap
	if k.hasLimits() {
		limit = cmp.Or(limit, k.found.Max) // nvpmodel has just written that limit.
	}
	k.ceiling = cmp.Or(limit, e.Ceiling)
	for _, s := range []*tegra.Setting{&e.Original, e.Before} {
		if s == nil || limit == 0 || s.Max == 0 {
			continue
		}
		if k.Lock {
			s.Max = min(s.Max, k.top())
		} else {
			s.Min = max(s.Min, k.floor)
			if s.Max > limit || s.Max >= e.ModeCap {
				s.Max = limit
			}
		}
		s.Min = min(s.Min, s.Max, k.top())
	}
	e.Mode = mode
	e.ModeCap = k.modeCap
	e.Ceiling = k.ceiling
}

// unfinished reports whether a session has changes that it has neither undone nor kept.
func (j *journal) unfinished() bool {
	for _, e := range j.Knobs {
		if e.Before != nil {
			return true
		}
	}
	return false
}

// loadJournal returns an empty journal if there is none. stale says that there is one from an earlier boot.
func loadJournal(path, boot string) (j *journal, stale bool, err error) {
	j = &journal{Version: journalVersion, Boot: boot, Knobs: map[string]*entry{}, path: path}
	text, foreign, err := readPlain(path)
	if errors.Is(err, fs.ErrNotExist) {
		return j, false, nil
	}
	if err != nil {
		return nil, false, fmt.Errorf("reading the journal of clock changes: %w", err)
	}
	stored, err := parseJournal(text)
	switch {
	case err != nil:
		return nil, false, fmt.Errorf("the journal %s %w", path, err)
	case stored.Boot != boot:
		j.foreign = foreign
		return j, true, nil
	}
	stored.path = path
	stored.foreign = foreign
	return stored, false, nil
}

func parseJournal(text []byte) (*journal, error) {
	j := new(journal)
	err := json.Unmarshal(text, j)
	if j.Version > journalVersion {
		return nil, fmt.Errorf("has format %d, and this jetlag reads up to %d: upgrade jetlag",
			j.Version, journalVersion)
	}
	whole := err == nil && j.Version > 0 && j.Knobs != nil
	for _, e := range j.Knobs {
		whole = whole && e != nil && (e.Kept || e.Before != nil)
	}
	if !whole {
		return nil, errors.New("is damaged, so the old clocks are not known: reboot to reset them, and delete it")
	}
	return j, nil
}

func (j *journal) save() error {
	text, err := json.MarshalIndent(j, "", "  ")
	if err != nil {
		return err
	}
	// The folder is not synced, because the loss of power that could lose the new name also resets the clocks.
	return files.Replace(j.path, append(text, '\n'))
}
