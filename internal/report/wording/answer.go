package wording

import (
	"fmt"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/report/block"
	"jetlag/internal/sys/termtext"
)

// RunAnswer says whether the budget held. It has one headline, which follows the [Warnings].
// A doubt is the headline, unless the run has failed in spite of it.
func RunAnswer(n termtext.Notation, s *analysis.Summary) []block.Block {
	l := list(Warnings(s.Integrity))
	if s.TelemetryOnly() && len(s.Doubts) == 0 {
		l.add(telemetryOnly(s.Conditions)...)
		l.add(coverage(s)...)
		l.add(verdict(s)...)
		return l
	}
	inDoubt := len(s.Doubts) > 0 && s.Verdict != analysis.Fail
	sentences := []string{missSentence(n, s) + whereItMissed(s)}
	if isJudgedApart(s) {
		sentences = budgetSentences(n, s)
	}
	switch {
	case inDoubt:
		l.headline("INCONCLUSIVE: %s.", s.Doubts[0].Text)
		l.paragraph("%s", sentences[0])
	case len(s.Doubts) > 0:
		l.headline("%s Also, %s.", sentences[0], s.Doubts[0].Text)
	default:
		l.headline("%s", sentences[0])
	}
	for _, sentence := range sentences[1:] {
		l.paragraph("%s", sentence)
	}
	l.add(coverage(s)...)
	if s.AsRecorded != nil {
		l.add(asRecordedDetails(n, s)...)
	}
	if s.Kind == record.WatchRun && s.Late > 0 {
		l.paragraph("%s took too long, and %s began late.", counted(s.Slow, "frame"), termtext.Count(s.Late))
	}
	if !inDoubt {
		l.add(verdict(s)...)
	}
	l.add(laterDoubts(s.Doubts)...)
	l.add(notJudged(s)...)
	return l
}

func verdict(s *analysis.Summary) []block.Block {
	var l list
	if s.Gate != nil {
		l.paragraph("%s: %s.", strings.ToUpper(string(s.Verdict)), s.Gate.Reason)
	}
	return l
}

// nextStep says what to do about the first doubt, in a report that has no [Step]s.
func nextStep(doubts []analysis.Doubt) []block.Block {
	var l list
	if len(doubts) > 0 {
		l.paragraph("Next: %s", doubts[0].Next)
	}
	return l
}

// laterDoubts gives those after the first. JSON has them all.
func laterDoubts(doubts []analysis.Doubt) []block.Block {
	const most = 5
	var l list
	for i, d := range doubts {
		if i == most {
			l.paragraph("The JSON report lists %s.", counted(int64(len(doubts)-most), "more doubt"))
			break
		}
		if i > 0 {
			l.paragraph("Also, %s.", d.Text)
		}
	}
	return l
}

// missSentence says how many frames missed, and how many never came.
func missSentence(n termtext.Notation, s *analysis.Summary) string {
	if s.AsRecorded != nil {
		return asRecordedSentence(n, s)
	}
	budget := budgetName(n, s.Manifest)
	frames := counted(s.Frames, "frame")
	missing := s.MissingFrames()
	absent := periodsWithNoFrame(missing, s.Frames)
	andAbsent := markIf(missing > 0, ", and "+absent)
	switch {
	case s.Frames == 0 && hasChains(s):
		return "There are only chains, and they have no budget to miss: give --budgets."
	case s.Frames == 0:
		return "No frames were recorded" + andAbsent + "."
	case s.Manifest != nil && s.Manifest.BudgetUS == 0:
		return frames + andAbsent + ". There is no budget to miss: give --budget."
	case s.Misses > 0:
		return fmt.Sprintf("The %s was missed in %s of %s (%.3g%%), at most %s in a row%s.", budget,
			termtext.Count(s.Misses), frames, percent(s.Misses, s.Frames), termtext.Count(s.LongestMissRun), andAbsent)
	case missing > 0:
		return fmt.Sprintf("%s. The %s that came met the %s.", absent, frames, budget)
	case isTroubled(s):
		return fmt.Sprintf("The %s on record met the %s.", frames, budget)
	case s.Recording && len(s.Problems) == 0:
		return fmt.Sprintf("The %s has held so far: no miss in %s.", budget, frames)
	case !s.Complete:
		return fmt.Sprintf("The %s held in the %s on record.", budget, frames)
	}
	return fmt.Sprintf("The %s held: no miss in %s.", budget, frames)
}

func hasChains(s *analysis.Summary) bool { return s.Kind == record.WatchRun && len(s.Chains) > 0 }

// isTroubled reports whether something went wrong that the count of misses does not show.
// The budget of such a run is never said to have held.
func isTroubled(s *analysis.Summary) bool {
	lostCalls := s.Kind == record.WatchRun && s.Dropped > 0
	return len(s.Doubts) > 0 || s.Wrong > 0 || s.Failed || s.ProgramFailed() || lostCalls
}

func periodsWithNoFrame(missing, frames int64) string {
	periods := missing + frames
	return fmt.Sprintf("%s of %s had no frame (%.3g%%)",
		termtext.Count(missing), counted(periods, "period"), percent(missing, periods))
}
