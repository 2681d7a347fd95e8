package sweep

import (
	"fmt"
	"time"

	"jetlag/internal/measure/sweep/search"
	"jetlag/internal/record"
)

// A countdown estimates what is left of a search. That falls with each round, until the search has to change its plan.
type countdown struct {
	sweep         *sweep
	screeningEnds int          // after this round of the sweep, by the plan
	chances       int          // to pass, that were given so far
	confirming    search.Trial // the latest round of a candidate
	isConfirming  bool         // until the search turns to another setting
	references    int          // measured since that round
}

// next returns the time that is left before a trial. If the plan has just grown, it also says why.
func (c *countdown) next(t search.Trial) (left time.Duration, whyLonger string) {
	s := c.sweep
	if t.Stage == record.StageReference {
		c.references++
		const each = 2
		return s.confirming(t.RoundsLeft-1, c.confirming.Frames) + s.takes(each+1-c.references, s.of(t)), ""
	}
	candidate := s.profileOf(c.confirming.Setting).Name
	if t.Stage == record.StageScreen && c.chances > 0 && s.Standing(candidate).Passed {
		return s.takes(1, s.of(t)), "" // The pick is made, and a clock is varied to see what bounds the work.
	}
	givesUp := c.isConfirming && (t.Stage == record.StageScreen || t.Setting != c.confirming.Setting)
	if givesUp {
		whyLonger = candidate + " did not pass, so the search takes longer: it goes on to a dearer setting"
		c.isConfirming = false
		c.screeningEnds = s.done + s.screenings()
	}
	if t.Stage == record.StageScreen {
		if s.done >= c.screeningEnds {
			whyLonger = "the search takes longer, since it needs more screenings than usual"
			c.screeningEnds = s.done + s.screenings()
		}
		return s.searching(c.screeningEnds-s.done, c.chances+1), whyLonger
	}
	if t.RoundsLeft == s.Rounds {
		c.chances++
		if c.isConfirming {
			r := s.Standing(candidate)
			whyLonger = fmt.Sprintf("confirming %s takes longer: with %d of %d frames missed, it needs more to tell",
				candidate, r.Bad, r.Frames)
		}
	}
	c.confirming = t
	c.isConfirming = true
	c.references = 0
	return s.confirming(t.RoundsLeft, t.Frames), whyLonger
}
