package web

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"jetlag/internal/analysis/compare"
	"jetlag/internal/hub/fleet"
)

// The verdicts on a change. It is no worse only if all that ran before could be compared.
const (
	gotWorse   = "worse"
	noWorse    = "no_worse"
	cannotTell = "inconclusive"
)

// An answer says whether a change made things worse.
type answer struct {
	Verdict string `json:"verdict"`
	// Findings are what got worse over all boards. Gaps are what could not be compared, or not be told from chance.
	Findings []string `json:"findings"`
	Gaps     []string `json:"gaps"`
}

// answerTo also takes the boards that have the later value now, since one that fails under it may send no frames.
func answerTo(change *fleet.Change, updated fleet.Group) answer {
	a := answer{Verdict: noWorse, Findings: []string{}, Gaps: []string{}}
	if change.Uncompared > 0 {
		a.gap("On %s, nothing could be compared: a side has too few frames, lacks batches, "+
			"or was measured by a jetlag that defines a frame differently.", boardCount(change.Uncompared))
	}
	a.judgeDoubts(change.Doubts)
	if updated.InDoubt > len(change.Doubts) {
		a.gap("On %s with the later value, a run is in doubt.", boardCount(updated.InDoubt))
	}
	if updated.Silent > 0 {
		a.gap("%s with the later value fell silent.", boardCount(updated.Silent))
	}
	a.judgeSubjects(change)
	switch {
	case len(change.Worse) > 0 || len(a.Findings) > 0:
		a.Verdict = gotWorse
	case len(a.Gaps) > 0:
		a.Verdict = cannotTell
	}
	return a
}

func (a *answer) gap(format string, values ...any) {
	a.Gaps = append(a.Gaps, fmt.Sprintf(format, values...))
}

func (a *answer) find(format string, values ...any) {
	a.Findings = append(a.Findings, fmt.Sprintf(format, values...))
}

// judgeDoubts names a board, since the list marks none that has since run well or gone back to the earlier value.
func (a *answer) judgeDoubts(doubts map[fleet.ID]string) {
	if len(doubts) == 0 {
		return
	}
	first := slices.MinFunc(slices.Collect(maps.Keys(doubts)), func(x, y fleet.ID) int {
		return cmp.Or(cmp.Compare(x.Name, y.Name), cmp.Compare(x.Twin, y.Twin))
	})
	a.gap("On %s, a run with the later value was in doubt. On %s, %s.",
		boardCount(len(doubts)), first.Name, doubts[first])
}

// judgeSubjects names a value that nothing has, since that is more likely mistyped than all pipelines are gone.
func (a *answer) judgeSubjects(change *fleet.Change) {
	ranBefore := slices.ContainsFunc(change.Subjects, func(c fleet.SubjectChange) bool { return c.Before != nil })
	ranAfter := slices.ContainsFunc(change.Subjects, func(c fleet.SubjectChange) bool { return c.After != nil })
	const absent = "No frames have come with the value %q: check its spelling, and that its programs run."
	if !ranBefore {
		a.gap(absent, change.Before)
	}
	if !ranAfter {
		a.gap(absent, change.After)
	}
	if !ranBefore || !ranAfter {
		return
	}
	for i := range change.Subjects {
		a.judge(&change.Subjects[i])
	}
}

func (a *answer) judge(c *fleet.SubjectChange) {
	name := c.Name
	if c.Kind == fleet.Chain {
		name = "chain " + name
	}
	switch {
	case c.After == nil:
		a.gap("%s ran only before: check that it still runs, and under that name.", name)
		return
	case c.Before == nil:
		a.gap("%s ran only after, so there is nothing to hold it against.", name)
		return
	case c.Gone > 0:
		a.gap("%s ran before and not after on %s: check that it still runs there.", name, boardCount(c.Gone))
	}
	if c.Before.Received != nil || c.After.Received != nil {
		a.gap("Some batches of %s have not arrived, and those with misses come first: wait for the rest.", name)
	}
	a.judgeMisses(name, &c.Before.Figures, &c.After.Figures)
	if c.P50 == nil {
		a.gap("%s has no interval, which takes two boards with 20 frames on each side, measured alike.", name)
		return
	}
	a.judgeShift("The median of "+name, c.P50, compare.DefaultMargins.Median, c.Both)
	if c.P99 == nil {
		a.gap("The p99 of %s has no interval, which takes two boards with 1,000 frames on each side.", name)
		return
	}
	a.judgeShift("The p99 of "+name, c.P99, compare.DefaultMargins.Tail, c.Both)
}

// judgeShift takes its margin in percent. An interval that is open only towards faster leaves no gap.
func (a *answer) judgeShift(what string, s *fleet.Shift, margin float64, both int) {
	const widestWorthGiving = 10
	switch {
	case s.Verdict == string(compare.Slower):
		a.find("%s is %.0f%% slower on the average board.", what, 100*(s.Ratio-1))
	case s.High > widestWorthGiving:
		a.gap("%s varies too much between so few boards to bound its change: more boards would tell.", what)
	case s.High >= 1+margin/100:
		a.gap("%s may be up to %.0f%% slower: more boards would tell.", what, 100*(s.High-1))
	}
	if s.Paired && s.Boards < both {
		a.gap("%s could be compared on only %d of %s.", what, s.Boards, boardCount(both))
	}
}

// judgeMisses finds what no board is named for, as where the two sides have different boards. Misses come in bursts, so
// it takes many to be sure.
func (a *answer) judgeMisses(name string, before, after *fleet.Figures) {
	const fewest, leastRise = 20, 0.001
	none := new(0.0)
	old := *cmp.Or(before.MissShare, none)
	fresh := *cmp.Or(after.MissShare, none)
	if fresh <= old+leastRise {
		return
	}
	luck := 3 / float64(before.Frames+before.Missing)
	isKnown := before.MissShare != nil && before.Received == nil && after.Received == nil
	if isKnown && after.Misses+after.Missing >= fewest && fresh > 2*old+max(leastRise, luck) {
		a.find("The misses of %s rose from %.3g%% to %.3g%%.", name, 100*old, 100*fresh)
		return
	}
	a.gap("%s now misses %.3g%%, and there is too little to tell whether that is more.", name, 100*fresh)
}

func boardCount(n int) string {
	if n == 1 {
		return "1 board"
	}
	return fmt.Sprint(n, " boards")
}
