package analysis

import (
	"cmp"
	"fmt"
	"slices"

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

// gravity orders the verdicts. Having none comes last.
var gravity = map[Verdict]int{Pass: 1, Inconclusive: 2, Fail: 3}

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

// Limit returns the limit on the miss rate that holds where no entry has its own: the given one, or else the one on
// the run's command line, or else that of its budgets file. It is nil if there is none.
func Limit(m *record.Manifest, given *float64) *float64 {
	if given != nil || m == nil {
		return given
	}
	if budgets := m.Budgets(); budgets != nil {
		return cmp.Or(m.MaxMiss, budgets.MaxMiss)
	}
	return m.MaxMiss
}

// JudgeIfLimited sets the verdict if there is a [Limit], or if an entry of the budgets file has its own.
func (s *Summary) JudgeIfLimited(given *float64) {
	if limit := Limit(s.Manifest, given); limit != nil {
		s.Judge(*limit)
	} else if s.Kind == record.WatchRun && s.Manifest.Budgets().HasLimit() {
		s.judgeEach(nil)
	}
}

// Judge sets the verdict against a limit on the miss rate, in percent. An entry of a budgets file may have its own.
func (s *Summary) Judge(maxMiss float64) {
	if s.Kind == record.WatchRun && s.Manifest.Budgets() != nil {
		s.judgeEach(&maxMiss)
		return
	}
	s.judge(maxMiss, s.Doubts)
	if s.Kind == record.WatchRun {
		s.judgeSeries(maxMiss)
	}
}

// judge goes by all the frames together.
func (s *Summary) judge(maxMiss float64, doubts []Doubt) {
	g := &Gate{MaxMiss: maxMiss}
	g.Lower, g.Upper = s.MissRate()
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
	case s.flaw(doubts) != "":
		g.Reason = s.flaw(doubts)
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
		switch {
		case own.Verdict == Fail && len(s.Series) > 1:
			s.Verdict = Fail
			s.Gate = new(*own.Gate)
			s.Gate.Reason = "in " + own.Name + ", " + own.Gate.Reason
		case s.Verdict == Pass && own.badPercent() > maxMiss:
			s.Verdict = Inconclusive
			s.Gate.Reason = "in " + own.Name + ", " + own.Gate.Reason
		}
	}
}

// judgeEach judges each series and chain that has a budget by itself, and gives the run the worst of those verdicts.
func (s *Summary) judgeEach(limit *float64) {
	budgets := s.Manifest.Budgets()
	for _, own := range s.Series {
		if own.BudgetUS > 0 && own.periods() > 0 {
			entry := cmp.Or(budgets.For(own.Name, own.Owner), new(record.SeriesBudget))
			own.judgeWithin(cmp.Or(entry.MaxMiss, limit), doubtsAbout(s.Doubts, 0, own.ID))
		}
	}
	for _, c := range s.Chains {
		if c.BudgetUS > 0 && c.periods() > 0 {
			entry := cmp.Or(budgets.ForChain(c.From, c.To), new(record.ChainBudget))
			c.judgeWithin(cmp.Or(entry.MaxMiss, limit), slices.Concat(c.Doubts, doubtsAbout(s.Doubts, 0)))
		}
	}
	s.takeWorstVerdict(*cmp.Or(limit, new(0.0)))
}

// judgeWithin lets what has no limit pass only if nothing in it missed.
func (s *Summary) judgeWithin(limit *float64, doubts []Doubt) {
	s.judge(*cmp.Or(limit, new(100.0)), doubts)
	if limit != nil || s.Verdict != Pass {
		return
	}
	s.Gate.Reason = "there was no miss, and it has no limit of its own"
	if s.badPercent() > 0 {
		s.Verdict = Inconclusive
		s.Gate.Reason = "there were misses, and it has no limit: give max_miss at the top of the budgets file"
	}
}

func (s *Summary) takeWorstVerdict(limit float64) {
	s.Verdict = Inconclusive
	s.Gate = &Gate{MaxMiss: limit, Upper: 100, Reason: "nothing that has a budget made a frame, so nothing was judged"}
	if all := s.Budgeted(); len(all) > 0 {
		worst := slices.MaxFunc(all, byNeedOfAttention)
		s.Verdict = worst.Verdict
		s.Gate = new(*worst.Gate)
		s.Gate.Reason = "in " + worst.Name + ", " + worst.Gate.Reason
		if s.Verdict == Pass && len(all) > 1 {
			s.Gate.Reason = fmt.Sprintf("all %d are within their limits; the nearest is %s, where %s",
				len(all), worst.Name, worst.Gate.Reason)
		}
	}
	if flaw := s.flaw(s.Doubts); flaw != "" && s.Verdict != Fail {
		s.Verdict = Inconclusive
		s.Gate.Reason = flaw
		s.Gate.FramesNeeded = 0
	}
}

// byNeedOfAttention orders what has been judged: by its verdict, and then by how much of its limit it may take.
func byNeedOfAttention(x, y Subject) int {
	share := func(g *Gate, verdict Verdict) float64 {
		if verdict == Fail {
			return g.Lower / g.MaxMiss
		}
		return g.Upper / g.MaxMiss
	}
	byShare := cmp.Compare(share(x.Gate, x.Verdict), share(y.Gate, y.Verdict))
	return cmp.Or(cmp.Compare(gravity[x.Verdict], gravity[y.Verdict]), byShare)
}

// flaw says what rules out a pass, whatever the counts are. It is empty if nothing does.
func (s *Summary) flaw(doubts []Doubt) string {
	switch {
	case len(doubts) > 0:
		return cmp.Or(doubts[0].Text, "the run has a doubt")
	case s.ExcerptAsSent:
		return "an excerpt never passes; judge the whole run"
	case s.unsettled != "" && len(s.Problems) == 0:
		return s.unsettled
	case !s.Complete:
		return "an incomplete run, or one with lost frames, never passes"
	case s.Interrupted:
		return "an interrupted run never passes; let it reach its end"
	}
	return ""
}

// badPercent returns the share of its periods that missed, or had no frame.
func (s *Summary) badPercent() float64 {
	return 100 * float64(s.Misses+s.missing) / float64(max(s.periods(), 1))
}

// periods counts the chances to miss.
func (s *Summary) periods() int64 { return s.Frames + s.missing }

// MissRate returns the bounds of a [Gate], which do not depend on any limit.
func (s *Summary) MissRate() (lower, upper float64) {
	if s.periods() <= 0 {
		return 0, 100
	}
	return s.missRate(s.periods())
}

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
