package analysis

import (
	"fmt"

	"jetlag/internal/record"
)

// Verdict says whether a run's miss rate is within a limit.
type Verdict string

// The verdicts.
const (
	Pass         Verdict = "pass"
	Fail         Verdict = "fail"
	Inconclusive Verdict = "inconclusive"
)

// Gate gives the grounds for a verdict. Rates are in percent.
type Gate struct {
	MaxMiss float64 `json:"max_miss_percent"`
	// The miss rate is above Lower, and below Upper, each with 95% confidence.
	Lower  float64 `json:"lower_percent"`
	Upper  float64 `json:"upper_percent"`
	Reason string  `json:"reason"`
	// FramesNeeded would settle it, if the misses went on as in this run.
	FramesNeeded int64 `json:"frames_needed,omitempty"`
}

// Judge sets the verdict against a limit on the miss rate, in percent.
func (s *Summary) Judge(maxMiss float64) {
	s.judge(maxMiss, s.Doubts)
	if s.Kind == record.WatchRun {
		s.judgeSeries(maxMiss)
	}
}

// judge goes by all the frames together.
func (s *Summary) judge(maxMiss float64, doubts []Doubt) {
	g := &Gate{MaxMiss: maxMiss, Upper: 100}
	if s.periods() > 0 {
		g.Lower, g.Upper = s.missRate(s.periods())
	}
	s.Gate = g
	s.Verdict = Inconclusive
	// Lost frames count in the run's favour for a fail, and rule out a pass.
	lowest := g.Lower * float64(s.periods()) / float64(max(s.periods()+max(s.Lost, s.absent), 1))
	switch {
	case s.Wrong > 0:
		s.Verdict = Fail
		g.Reason = fmt.Sprintf("%d of %d checked frames gave a wrong result", s.Wrong, s.Checked)
	case lowest > maxMiss:
		s.Verdict = Fail
		g.Reason = fmt.Sprintf("the miss rate is at least %.3g%% (95%% confidence), above the limit of %g%%",
			lowest, maxMiss)
	case len(doubts) > 0:
		g.Reason = doubts[0].Text
	case !s.Complete:
		g.Reason = "an incomplete run, or one with lost frames, never passes"
	case s.Interrupted:
		g.Reason = "an interrupted run never passes; let it reach its end"
	case s.Frames == 0:
		g.Reason = "a run with no frames never passes"
	case s.ExcessEvents > 0:
		g.Reason = "some frames had more events than fit, so they did less than their work; use a shorter --period"
	case g.Upper <= maxMiss:
		s.Verdict = Pass
		g.Reason = fmt.Sprintf("the miss rate is at most %.3g%% (95%% confidence), within the limit of %g%%",
			g.Upper, maxMiss)
	case s.forLower.misses < s.forUpper.misses:
		g.Reason = "jetlag could not decode the input in time, which may have caused misses; " +
			"use a binary recording, leave out --verify, or free a core"
	case maxMiss == 0:
		g.Reason = "no number of frames can show a miss rate of exactly 0; give a small limit, such as 0.01"
	default:
		g.Reason = fmt.Sprintf("the miss rate lies between %.3g%% and %.3g%%, and the limit is %g%%",
			g.Lower, g.Upper, maxMiss)
		if !s.addFramesNeeded() {
			g.Reason += "; the rate is too near the limit for any run to settle it"
		}
	}
}

// judgeSeries keeps a fast series' many frames from hiding a slow one's misses.
func (s *Summary) judgeSeries(maxMiss float64) {
	for _, own := range s.Series {
		own.judge(maxMiss, doubtsAbout(s.Doubts, 0, own.ID))
		rate := 100 * float64(own.Misses+own.Missing) / float64(max(own.periods(), 1))
		switch {
		case own.Verdict == Fail && len(s.Series) > 1:
			s.Verdict = Fail
			s.Gate = new(*own.Gate)
			s.Gate.Reason = "in " + own.Name + ", " + own.Gate.Reason
		case s.Verdict == Pass && rate > maxMiss:
			s.Verdict = Inconclusive
			s.Gate.Reason = "in " + own.Name + ", " + own.Gate.Reason
		}
	}
}

// periods counts the chances to miss.
func (s *Summary) periods() int64 { return s.Frames + s.missing }

// missRate bounds the miss rate of a run like this one, with so many frames.
func (s *Summary) missRate(frames int64) (lower, upper float64) {
	scale := float64(frames) / float64(max(s.periods(), 1))
	lower = s.forLower.lowerBound(s.periods(), scale)
	upper = s.forUpper.upperBound(scale)
	return 100 * lower / float64(frames), min(100*upper/float64(frames), 100)
}

// addFramesNeeded looks for the shortest run, no shorter than this one, that would pass or fail.
func (s *Summary) addFramesNeeded() bool {
	const longest = 1e13 // centuries at 1 kHz
	for frames := max(s.periods(), 1); frames < longest; frames = nextRound(frames) {
		if lower, upper := s.missRate(frames); upper <= s.Gate.MaxMiss || lower > s.Gate.MaxMiss {
			s.Gate.FramesNeeded = frames
			s.Gate.Reason += fmt.Sprintf("; about %d frames would settle it", frames)
			return true
		}
	}
	return false
}

// nextRound returns the next number that has at most two significant digits.
func nextRound(n int64) int64 {
	unit := int64(1)
	for n/unit >= 100 {
		unit *= 10
	}
	return (n/unit + 1) * unit
}
