package profiles

import (
	"errors"
	"os"
	"slices"

	"jetlag/tegra"
)

// overrides are a board's knobs that ignore the thermal caps, with the journal that says which of them jetlag has set.
type overrides struct {
	store store
	knobs []*tegra.Knob
}

func findOverrides(s store) overrides { return overrides{store: s, knobs: s.board().Overrides()} }

// held returns the overrides that jetlag made and that are in force. If the journal is nil or another user's, any may
// be jetlag's. One that cannot be read counts as in force, unless its file has gone.
func (o overrides) held(j *journal) []*tegra.Knob {
	return slices.DeleteFunc(slices.Clone(o.knobs), func(k *tegra.Knob) bool {
		if j != nil && !j.foreign && j.Knobs[k.Name] == nil {
			return true
		}
		now, err := k.Read()
		released := err == nil && now == tegra.Setting{}
		return released || errors.Is(err, os.ErrNotExist)
	})
}

// inForce reports whether any override of jetlag's is.
func (o overrides) inForce() bool {
	j, _ := o.store.load()
	return len(o.held(j)) > 0
}

// unguarded reports whether an override of jetlag's is in force while no guard lives.
// The overrides are read last, since a guard may just have released them and left.
func (s store) unguarded() bool { return s.hasNoGuard() && findOverrides(s).inForce() }

// release releases the overrides first, and notes that in the journal afterwards. It does so even if the journal
// cannot be loaded. What fails is for the caller's next try.
func (o overrides) release(reason string) {
	loaded := false
	_ = o.store.update(func(j *journal) error {
		loaded = true
		if !o.releaseHeld(j) {
			return nil
		}
		j.Released = reason
		return o.store.save(j)
	})
	if !loaded {
		o.releaseHeld(nil)
	}
}

// releaseHeld tries every override that is held, and reports whether it released any.
func (o overrides) releaseHeld(j *journal) (released bool) {
	for _, k := range o.held(j) {
		if err := k.Set(tegra.Setting{}); err == nil {
			released = true
		}
	}
	return released
}
