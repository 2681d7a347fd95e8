package profiles

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"jetlag/internal/sys/files"
	"jetlag/internal/sys/lockfile"
	"jetlag/internal/sys/mono"
	"jetlag/tegra"
)

const (
	standingVersion = 1
	// standingFile is under the board's root whatever the state folder, since the board's own boot must find it.
	standingFile = DefaultStateDir + "/persist.json"
)

// A standingOrder is the profile to apply at each boot, and what came of that the last time.
// Like the journal, it holds no paths.
type standingOrder struct {
	Version  int      `json:"jetlag_persist"`
	Profiles []string `json:"profiles"` // in the order of applying
	TOML     string   `json:"toml"`     // all of them in one

	Boot string `json:"boot_id"` // the last in which it was applied, or tried
	// TrialEnds is on that boot's monotonic clock. It is cleared then, or at an orderly shutdown before then.
	// A later boot that finds it set knows that this one ended uncleanly, and leaves the order as it is.
	TrialEnds int64  `json:"trial_ends_ns,omitempty"`
	Failure   string `json:"failure,omitempty"` // why it could not be applied in that boot
}

// Persisted tells of the profiles that are applied at each boot. Its JSON keys are a contract.
type Persisted struct {
	Profiles []string `json:"profiles"`
	// Withheld says that a boot ended uncleanly soon after they were applied, so that they no longer are.
	Withheld bool `json:"withheld,omitempty"`
	// NotApplied says why they were not applied in this boot, if they were not.
	NotApplied string `json:"not_applied,omitempty"`
}

// Name joins the profiles' names, as a run records them.
func (p *Persisted) Name() string { return strings.Join(p.Profiles, "+") }

func (o *standingOrder) describe(boot string) *Persisted {
	p := &Persisted{Profiles: o.Profiles}
	switch {
	case o.Boot == boot:
		p.NotApplied = o.Failure
	case o.TrialEnds != 0:
		p.Withheld = true
		p.NotApplied = fmt.Sprintf("a boot ended uncleanly within %.0f minutes of applying it", TrialLength.Minutes())
	default:
		p.NotApplied = Unit + " has not run"
	}
	return p
}

func (s store) standingPath() string { return filepath.Join(s.Root, standingFile) }

// loadStanding returns nil if nothing is persisted.
func (s store) loadStanding() (*standingOrder, error) {
	text, foreign, err := readPlain(s.standingPath())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading the persisted profile: %w", err)
	case foreign:
		return nil, fmt.Errorf("%s belongs to another user, so it is not applied: run sudo jetlag clocks restore",
			s.standingPath())
	}
	o, err := parseStanding(text)
	if err != nil {
		return nil, fmt.Errorf("%s %w", s.standingPath(), err)
	}
	return o, nil
}

func parseStanding(text []byte) (*standingOrder, error) {
	o := new(standingOrder)
	err := json.Unmarshal(text, o)
	if o.Version > standingVersion {
		return nil, fmt.Errorf("has format %d, and this jetlag reads up to %d: upgrade jetlag",
			o.Version, standingVersion)
	}
	if err == nil {
		_, err = o.profile()
	}
	if err != nil || o.Version < 1 || len(o.Profiles) == 0 {
		return nil, errors.New("is damaged, so no profile is applied at boot: " +
			"run sudo jetlag clocks restore, and apply it again")
	}
	return o, nil
}

func (o *standingOrder) profile() (Profile, error) {
	p, err := Read(strings.NewReader(o.TOML))
	p.Name = strings.Join(o.Profiles, "+")
	return p, err
}

// saveStanding returns once the order would outlast a power cut.
func (s store) saveStanding(o *standingOrder) error {
	text, _ := json.MarshalIndent(o, "", "  ") // These types always encode.
	return replaceForGood(s.standingPath(), append(text, '\n'))
}

func replaceForGood(path string, content []byte) error {
	folder, err := files.OpenState(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := files.Replace(path, content); err != nil {
		return err
	}
	return syncFolder(folder)
}

// removeForGood removes a file or a link, if it is there, so that no power cut brings it back.
func removeForGood(path string) error {
	if !isThere(path) {
		return nil
	}
	folder, err := files.OpenState(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := folder.Remove(filepath.Base(path)); err != nil {
		return err
	}
	return syncFolder(folder)
}

// isThere does not follow a link.
func isThere(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func syncFolder(folder *os.Root) error {
	opened, err := folder.Open(".")
	if err != nil {
		return err
	}
	defer opened.Close()
	return opened.Sync()
}

// forget ends the standing order, even a damaged one.
func (s store) forget() error {
	defer lockfile.Release(s.lockJournal())
	if err := errors.Join(removeForGood(s.standingPath()), s.removeUnit()); err != nil {
		return fmt.Errorf("THE PROFILE IS STILL APPLIED AT EACH BOOT; run sudo jetlag clocks restore: %w", err)
	}
	return nil
}

// Persisted returns nil if no profile is known to be applied at boot. It needs no root.
func (c Controller) Persisted() (*Persisted, error) {
	s, err := c.findStore()
	if err != nil {
		return nil, err
	}
	o, err := s.loadStanding()
	if errors.Is(err, fs.ErrPermission) {
		return nil, nil // The owner has closed the folder, which is no sign that anything is in it.
	}
	if o == nil {
		return nil, err
	}
	return o.describe(s.Boot), nil
}

// Persist is like [Session.Keep], and also has systemd apply the profile at each boot, until [Controller.Restore].
// It adds to the profiles that were persisted before, if those are in force. The unit runs "jetlag clocks boot".
func (s *Session) Persist() error {
	if len(s.moved) == 0 {
		return fmt.Errorf("profile %s changes nothing, so there is nothing to persist; "+
			"sudo jetlag clocks restore ends what was persisted before", s.applied.Name)
	}
	earlier, err := s.store.loadStanding()
	if err != nil {
		return err
	}
	order, err := s.addTo(earlier)
	if err != nil {
		return err
	}
	notes, err := s.store.installUnit()
	if err == nil {
		err = s.beginTrial(order)
	}
	if err == nil {
		err = s.Keep()
	}
	if err != nil {
		return errors.Join(fmt.Errorf("persisting the profile: %w", err), s.store.revertTo(earlier))
	}
	s.notes = append(s.notes, notes...)
	return nil
}

func (s store) revertTo(earlier *standingOrder) error {
	if earlier == nil {
		return s.forget()
	}
	defer lockfile.Release(s.lockJournal())
	return s.saveStanding(earlier)
}

// addTo returns the order that has the applied profile on top of an earlier order, which may be nil.
func (s *Session) addTo(earlier *standingOrder) (*standingOrder, error) {
	var under Profile
	var names []string
	if earlier != nil && earlier.describe(s.store.Boot).NotApplied == "" {
		under, _ = earlier.profile() // It was checked when it was loaded.
		names = earlier.Profiles
	}
	both := overlay(under, s.applied, s.moved)
	if _, err := s.start.plan(both); err != nil {
		return nil, fmt.Errorf("what was persisted before would fail at the next boot: %w; "+
			"run sudo jetlag clocks restore first", err)
	}
	// A profile that leaves nothing of the earlier ones is not named after them.
	if bytes.Equal(both.TOML(), overlay(Profile{}, s.applied, s.moved).TOML()) {
		names = nil
	}
	return &standingOrder{
		Version:  standingVersion,
		Profiles: moveToEnd(names, s.applied.Name),
		TOML:     string(both.TOML()),
	}, nil
}

func moveToEnd(names []string, name string) []string {
	return append(slices.DeleteFunc(slices.Clone(names), func(other string) bool { return other == name }), name)
}

// overlay returns one profile that does what two do in turn. The changes are those that the second has made.
func overlay(first, second Profile, changes []Change) Profile {
	both := first
	both.Description = ""
	if second.Mode != "" {
		both.Mode = second.Mode
	}
	for _, c := range changes {
		// Where the second's power mode has made the change, this empties the clock and so leaves it to that mode.
		switch c.Knob.Kind {
		case tegra.GPUClock:
			both.GPU = second.GPU
		case tegra.VideoClock:
			both.Video = second.Video
		case tegra.MemoryClock:
			both.EMC = second.EMC
		case tegra.CPUClock:
			both.CPU = second.CPU
		case tegra.Governor:
			both.Governor = second.Governor
		case tegra.RailGating:
			both.RailGating = second.RailGating
		case tegra.CPUIdle, tegra.Hotplug:
			both.CPUIdle = second.CPUIdle
		}
	}
	return both
}

// ApplyPersisted applies and keeps the persisted profile, as each boot does. It leaves one alone that is withheld, or
// that has been applied in this boot. It returns nil if none is persisted. Only Close may follow.
func (s *Session) ApplyPersisted() (*Persisted, Plan, error) {
	order, err := s.store.loadStanding()
	if order == nil {
		return nil, Plan{}, err
	}
	if p := order.describe(s.store.Boot); p.Withheld || p.NotApplied == "" {
		return p, Plan{}, nil
	}
	if s.denied != nil {
		return nil, Plan{}, needsRoot(s.denied)
	}
	// The trial is on the disk before the first write, which may be the board's last.
	order.Failure = "jetlag is applying it now, or was killed while it did"
	plan, err := s.tryOut(order)
	order.Failure = ""
	if err != nil {
		order.Failure = err.Error()
		order.TrialEnds = 0
	}
	defer lockfile.Release(s.store.lockJournal())
	return order.describe(s.store.Boot), plan, errors.Join(err, s.store.saveStanding(order))
}

func (s *Session) tryOut(order *standingOrder) (Plan, error) {
	if err := s.beginTrial(order); err != nil {
		return Plan{}, err
	}
	p, _ := order.profile() // It was checked when it was loaded.
	plan, err := s.Apply(p)
	if err != nil {
		return Plan{}, err
	}
	return plan, s.Keep()
}

// beginTrial saves an order as applied in this boot, and starts the process that will end its trial.
func (s *Session) beginTrial(order *standingOrder) error {
	defer lockfile.Release(s.store.lockJournal())
	order.Boot = s.store.Boot
	order.TrialEnds = int64(mono.Now() + TrialLength)
	if err := s.store.saveStanding(order); err != nil || !s.guarded {
		return err
	}
	witness, err := startCompanion(trialName, s.store, nil)
	if err != nil {
		return fmt.Errorf("starting %s: %w", trialName, err)
	}
	witness.dismiss() // It needs nothing more of this process.
	return nil
}
