package profiles

import (
	"time"

	"jetlag/internal/sys/lockfile"
	"jetlag/internal/sys/mono"
)

const (
	trialName = "clock-trial"
	trialPoll = time.Second
)

// TrialLength is how long a board must outlive the applying of a persisted profile, unless it is shut down in order.
// It covers a robot's start, when its load first meets the clocks. A power cut after it is not held against the
// profile, since that is how many robots are switched off.
const TrialLength = 5 * time.Minute

// runTrial ends a persisted profile's trial once the board has outlived it, or when an orderly shutdown sends SIGTERM.
// If the board dies first, the trial stays on the disk, and later boots withhold the profile.
func runTrial(o orders, parent parentLink) error {
	parent.sayReady()
	for terminated := false; !o.tendTrial(terminated) && !terminated; {
		select {
		case <-parent.terminated:
			terminated = true
		case <-time.After(trialPoll):
		}
	}
	return nil
}

// tendTrial ends this boot's trial if it is due, or early, and reports whether none is going on any more.
func (s store) tendTrial(early bool) (isOver bool) {
	// The first look takes no lock, since most find nothing to do.
	if order := s.onTrial(); order == nil || !early && int64(mono.Now()) < order.TrialEnds {
		return order == nil
	}
	defer lockfile.Release(s.lockJournal())
	order := s.onTrial()
	if order == nil || !early && int64(mono.Now()) < order.TrialEnds {
		return order == nil
	}
	order.TrialEnds = 0
	return s.saveStanding(order) == nil
}

// onTrial returns the order if its trial is going on in this boot.
func (s store) onTrial() *standingOrder {
	if order, _ := s.loadStanding(); order != nil && order.Boot == s.Boot && order.TrialEnds != 0 {
		return order
	}
	return nil
}
