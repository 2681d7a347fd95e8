// Package compare tells whether runs differ by more than chance. docs/reference/compare.md gives the method.
package compare

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"jetlag/internal/record"
	"jetlag/internal/sys/stats"
)

// Margins are the largest changes that count as none, in percent.
type Margins struct {
	Median float64 `json:"margin_percent"`
	Tail   float64 `json:"tail_margin_percent"`
	// Gate wants proof that nothing is worse by more than its margin, also before new is called faster.
	Gate bool `json:"gate,omitempty"`
}

// DefaultMargins are about what identical runs differ by on a quiet machine.
var DefaultMargins = Margins{Median: 5, Tail: 25}

// Result holds each new side against the old one. Its JSON keys are a contract.
type Result struct {
	Change Change `json:"change"` // the worst of the comparisons' verdicts
	Margins
	Resampled   string        `json:"resampled"`
	Old         Side          `json:"old"`
	Comparisons []*Comparison `json:"comparisons"`
	Turns       *Turns        `json:"turns,omitempty"`

	// Of runs with several pipelines or chains, the figures above are those of one: it has the worst verdict.
	Name    string `json:"name,omitempty"`
	IsChain bool   `json:"chain,omitempty"`
	// NotJudged says that it has no budget where others have, so that its verdict is only shown.
	NotJudged bool      `json:"not_judged,omitempty"`
	Each      []*Result `json:"each,omitempty"`      // of those that every run has
	Unmatched []string  `json:"unmatched,omitempty"` // the names of the others
	// Of those, these are in no new run, and in no old one.
	OnlyOld []string `json:"only_old,omitempty"`
	OnlyNew []string `json:"only_new,omitempty"`
	// LacksPart says that the verdict is inconclusive because one of those others would have counted.
	LacksPart bool `json:"-"`
}

// Runs returns those that its figures are of, side by side.
func (r *Result) Runs() [][]*Run {
	sides := [][]*Run{r.Old.runs}
	for _, c := range r.Comparisons {
		sides = append(sides, c.New.runs)
	}
	return sides
}

// What may be resampled. Only whole runs show how one process differs from the next.
const (
	Blocks = "blocks"
	Runs   = "runs"
	Pairs  = "pairs" // of runs that were made in turns
)

// Comparison is one new side against the old one.
type Comparison struct {
	Change Change `json:"change"`
	Reason string `json:"reason"`
	// So many frames in each run, or runs on each side, may settle it, if they go on like these.
	FramesNeeded int64 `json:"frames_needed,omitempty"`
	RunsNeeded   int   `json:"runs_needed,omitempty"`

	New         Side             `json:"new"`
	Stages      map[string]Stage `json:"stages"` // those that every run has
	Differences []Difference     `json:"differences,omitempty"`
	Warnings    []string         `json:"warnings,omitempty"`
	Measures

	misses missTrend
}

// Stage is how one figure moved.
type Stage struct {
	P50  Shift `json:"p50"`
	P99  Shift `json:"p99"`
	P999 Shift `json:"p999"`
}

// Sides compares each later side with the first. Every side has one run, or every side has several.
func Sides(sides [][]*Run, margins Margins) (*Result, error) {
	return method{Margins: margins, risk: oneSidedRisk}.among(len(sides) - 1).compare(sides)
}

func (m method) compare(sides [][]*Run) (*Result, error) {
	if err := check(sides); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(slices.Concat(sides...), func(run *Run) bool { return run.Parts != nil }) {
		return m.eachPart(sides)
	}
	return m.result(sides), nil
}

func gravityOf(c Change) int { return slices.Index([]Change{Same, Faster, Inconclusive, Slower}, c) }

func (m method) result(sides [][]*Run) *Result {
	r := &Result{Change: Same, Margins: m.Margins, Resampled: Blocks, Old: newSide(sides[0])}
	if m.paired {
		r.Resampled = Pairs
	} else if len(sides[0]) > 1 {
		r.Resampled = Runs
	}
	for _, runs := range sides[1:] {
		c := m.comparison(r.Old, newSide(runs))
		r.Comparisons = append(r.Comparisons, c)
		if gravityOf(c.Change) > gravityOf(r.Change) {
			r.Change = c.Change
		}
	}
	return r
}

func check(sides [][]*Run) error {
	paths := map[string]string{}
	for _, runs := range sides {
		if (len(runs) == 1) != (len(sides[0]) == 1) {
			return errors.New("one run cannot show how runs vary: give several runs on each side, or one on each")
		}
		for _, run := range runs {
			if path, seen := paths[run.id]; seen {
				return fmt.Errorf("%s and %s are the same run: give each run once; "+
					"to see how identical runs compare, record another", path, run.Path)
			}
			paths[run.id] = run.Path
		}
	}
	return nil
}

func (m method) comparison(before, after Side) *Comparison {
	c := &Comparison{New: after, Stages: map[string]Stage{}, Differences: differences(before.runs, after.runs)}
	ofJob := jobWarnings(c.Differences, before.runs[0].Summary.Manifest)
	c.Warnings = slices.Concat(ofJob, before.flaws(), after.flaws())
	if !haveOneBudget(before, after) {
		c.Warnings = slices.Insert(c.Warnings, 0, "the runs differ in budget, so their miss rates do not compare")
	}
	// One input gives different loads to runs of different lengths.
	if from, to := before.eventsPerFrame, after.eventsPerFrame; math.Abs(to-from) > 0.02*from {
		warning := fmt.Sprintf("the runs differ in load: %.0f events a frame in the old, and %.0f in the new", from, to)
		c.Warnings = append(c.Warnings, warning)
	}
	// The blocked figure is only of the frames that blocked, so its percentiles do not show how many those are.
	if from, to := before.blockedPercent(), after.blockedPercent(); math.Abs(to-from) > 1 {
		warning := fmt.Sprintf("%.3g%% of the old frames blocked, and %.3g%% of the new", from, to)
		c.Warnings = append(c.Warnings, warning)
	}
	brief := m.tooShort(before, after)
	for figure := range record.FigureCount {
		if from, to := samplesOf(before.runs, figure), samplesOf(after.runs, figure); from != nil && to != nil {
			c.Stages[figure.String()] = Stage{
				P50:  m.shift(from, to, stats.P50, m.Median, brief),
				P99:  m.shift(from, to, stats.P99, m.Tail, brief),
				P999: m.shift(from, to, stats.P999, m.Tail, brief),
			}
		}
	}
	c.allowForTheHostsPace(before)
	c.Measures = m.measures(before, after)
	c.judge(before, m)
	return c
}
