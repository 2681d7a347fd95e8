package profiles

import (
	"errors"

	"jetlag/tegra"
)

// gpuIsCold reports whether the GPU's clock is absent, and may appear if the GPU is woken.
func (s *survey) gpuIsCold() bool {
	return s.knob("gpu") == nil && len(s.wakeSwitches) > 0 && !s.wakeTried
}

func (s *survey) mustWakeFor(p Profile) bool {
	return (p.GPU != Clock{} || p.Mode != "") && s.gpuIsCold()
}

// WakeGPU powers up a GPU that has not yet done so in this boot, so that its clock's steps are known.
// It leaves every knob as it was. [Session.Apply] does this by itself.
func (c Controller) WakeGPU() error {
	if _, _, found, err := c.inspect(); err != nil || !found.gpuIsCold() {
		return err
	}
	s, err := c.Begin()
	if err != nil {
		return err
	}
	return errors.Join(s.wakeGPU(), s.Close())
}

// wakeGPU powers the GPU up, and surveys the board anew. The switches that this takes go through the journal like any
// change, and are put back at once, along with all else that the session has changed.
func (s *Session) wakeGPU() error {
	var plan Plan
	for _, k := range s.start.wakeSwitches {
		if k.unknown != nil {
			return k.unknown
		}
		plan.Changes = append(plan.Changes, Change{Knob: k.Knob, From: k.found, To: tegra.Setting{Choice: tegra.Off}})
	}
	if err := s.mayChange(plan); err != nil {
		return err
	}
	if err := s.ensureGuard(); err != nil {
		return err
	}
	return s.update(func(j *journal) error {
		if err := s.record(j, plan, ""); err != nil {
			return err
		}
		wakeErr := s.board.WakeGPU()
		if err := s.undoAll(j); err != nil {
			return errors.Join(wakeErr, err)
		}
		s.start, _ = takeSurvey(s.board, j)
		s.start.wakeTried = true
		if wakeErr != nil {
			s.start.problems = append(s.start.problems, wakeErr)
		}
		return nil
	})
}
