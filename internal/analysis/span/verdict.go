package span

import (
	"cmp"
	"fmt"
	"slices"

	"jetlag/internal/analysis"
)

// BadShare returns the highest share of misses and missing frames in any of its pipelines and chains.
func (r *RunSummary) BadShare() (most float64) {
	for _, own := range r.Subjects() {
		most = max(most, badShare(own))
	}
	return most
}

func badShare(s analysis.Subject) float64 {
	if s.Series != nil && s.Series.NotJudged {
		return 0
	}
	return float64(s.Misses+s.Missing()) / float64(max(s.Frames+s.Missing(), 1))
}

// WorstSubject returns the pipeline or chain that has the [RunSummary.BadShare]. The run must have one.
func (r *RunSummary) WorstSubject() analysis.Subject {
	byBadShare := func(x, y analysis.Subject) int { return cmp.Compare(badShare(x), badShare(y)) }
	return slices.MaxFunc(r.Subjects(), byBadShare)
}

// worstFirst puts a run that failed first, then those that missed most, then those in doubt, and then the latest.
func worstFirst(x, y *RunSummary) int {
	first := func(holds func(*RunSummary) bool) int {
		switch {
		case holds(x) == holds(y):
			return 0
		case holds(x):
			return -1
		}
		return 1
	}
	return cmp.Or(
		first(func(r *RunSummary) bool { return r.Wrong > 0 }),
		first(func(r *RunSummary) bool { return r.Verdict == analysis.Fail }),
		cmp.Compare(y.BadShare(), x.BadShare()),
		first(func(r *RunSummary) bool { return len(r.Doubts) > 0 }),
		first(func(r *RunSummary) bool { return len(r.Problems) > 0 }),
		y.Began.Compare(x.Began),
	)
}

// Judge gives the span the worst of its runs' verdicts, if there is a limit. It passes only if it is all on record.
func (s *Summary) Judge(maxMiss *float64) {
	isLimited := maxMiss != nil
	for _, r := range s.Runs {
		if r.Manifest == nil || r.Manifest.HasBudget() {
			r.JudgeIfLimited(maxMiss)
		}
		isLimited = isLimited || r.Gate != nil
	}
	slices.SortStableFunc(s.Runs, worstFirst)
	if isLimited {
		s.Verdict, s.Reason = s.verdict()
	}
}

func (s *Summary) verdict() (analysis.Verdict, string) {
	of := func(r *RunSummary) (analysis.Verdict, string) {
		if r.Gate == nil {
			return analysis.Inconclusive, fmt.Sprintf("run %.8s has no budget, or no limit on misses", r.ID)
		}
		return r.Verdict, fmt.Sprintf("%s (run %.8s)", r.Gate.Reason, r.ID)
	}
	doubtful := slices.IndexFunc(s.Runs, func(r *RunSummary) bool { return r.Verdict != analysis.Pass })
	switch {
	case len(s.Runs) > 0 && s.Runs[0].Verdict == analysis.Fail:
		return of(s.Runs[0])
	case s.Thinned:
		return analysis.Inconclusive, "a span that has been thinned never passes"
	case len(s.Runs) == 0:
		return analysis.Inconclusive, "a span with no frames never passes"
	case len(s.Gaps) > 0:
		return analysis.Inconclusive, "a span with a gap never passes"
	case doubtful >= 0:
		return of(s.Runs[doubtful])
	case len(s.Idle) > 0:
		return analysis.Inconclusive, "no program was recorded in a part of the span; narrow it, or give --run"
	case len(s.Runs) == 1:
		return of(s.Runs[0])
	}
	return analysis.Pass, fmt.Sprintf("all %d runs are within their limits", len(s.Runs))
}
