package tegra

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
)

// limits is a clock that a governor moves between two bounds: devfreq and cpufreq.
type limits struct {
	minFile, maxFile string
	unit             Hertz
}

func (l limits) paths() []string { return []string{l.minFile, l.maxFile} }

func (l limits) read(k *Knob) (Setting, error) {
	// Both files are read in any case, so that an inventory shows what each of them holds.
	low, lowErr := k.board.read.hertz(l.minFile, l.unit)
	high, highErr := k.board.read.hertz(l.maxFile, l.unit)
	if lowErr != nil {
		return Setting{}, lowErr
	}
	if highErr != nil {
		return Setting{}, highErr
	}
	// An old devfreq shows "no limit" as 0.
	high = cmp.Or(high, k.Highest)
	if high == 0 {
		return Setting{}, fmt.Errorf("%s holds 0, and the clock has no table to tell its highest rate", l.maxFile)
	}
	return Setting{Min: min(low, high), Max: high}, nil
}

// writes always has both limits: what reads right may be a thermal cap that hides another request.
func (l limits) writes(k *Knob, to Setting) ([]Write, error) {
	if to.Choice != "" || to.Min < 0 || to.Max < max(to.Min, l.unit) {
		return nil, fmt.Errorf("%s cannot be set to %s: it takes a lower and an upper limit, in that order", k.Name, to)
	}
	// Before Linux 5.10, limits that cross even for a moment are refused.
	low := l.write(l.minFile, to.Min)
	high := l.write(l.maxFile, to.Max)
	now, err := l.read(k) // Limits that cannot be read are written all the same, since this may be an undo.
	switch {
	case err == nil && to.Min <= now.Max:
		return []Write{low, high}, nil
	case err == nil && now.Min == now.Max && k.Throttled():
		// The cap may hide a requested minimum above the new maximum.
		return []Write{l.write(l.minFile, now.Min), high, low}, nil
	}
	return []Write{high, low}, nil
}

func (l limits) write(file string, rate Hertz) Write {
	return Write{file, strconv.FormatInt(int64(rate/l.unit), 10)}
}

func (l limits) set(k *Knob, to Setting) error {
	low := to.Min - to.Min%l.unit
	high := to.Max - to.Max%l.unit
	return k.writeAndConfirm(to, func(got Setting) bool {
		if k.roundsTo(high, got.Max) {
			return k.roundsTo(low, got.Min)
		}
		return got.Max < high && k.roundsTo(min(low, got.Max), got.Min) && k.Throttled()
	})
}

// roundsTo reports whether a kernel that took the limit may show it as got: as it was written,
// clamped to the hardware's range, or as a step next to it.
func (k *Knob) roundsTo(limit, got Hertz) bool {
	if got == limit || got == k.clamp(limit) || limit == 0 && k.Lowest == 0 {
		return true
	}
	above, onTable := slices.BinarySearch(k.Steps, limit)
	betweenSteps := !onTable && above > 0 && above < len(k.Steps)
	return betweenSteps && (got == k.Steps[above-1] || got == k.Steps[above])
}

func (k *Knob) clamp(rate Hertz) Hertz { return max(k.Lowest, min(rate, cmp.Or(k.Highest, rate))) }
