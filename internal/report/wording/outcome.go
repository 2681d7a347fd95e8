package wording

import (
	"fmt"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/probestats"
	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// Outcome is how a run went, in a word or two. Code tells outcomes apart by value, never by their words.
type Outcome int

// The outcomes. The first three are verdicts against a limit on misses.
const (
	Passed Outcome = iota
	Failed
	Inconclusive
	WrongResults
	Missed
	Throttled
	TelemetryOnly
	Incomplete
	FramesMissing
	NoBudget
	Held
	Probed
	StillRecording
)

var outcomeWords = [...]string{
	Passed:         string(analysis.Pass),
	Failed:         string(analysis.Fail),
	Inconclusive:   string(analysis.Inconclusive),
	WrongResults:   "wrong results",
	Missed:         "missed",
	Throttled:      "throttled",
	TelemetryOnly:  "telemetry",
	Incomplete:     "incomplete",
	FramesMissing:  "frames missing",
	NoBudget:       "no budget",
	Held:           "held",
	Probed:         "probe",
	StillRecording: "recording",
}

func (o Outcome) String() string { return outcomeWords[o] }

// RunOutcome returns the gravest thing that is true of a run.
func RunOutcome(s *analysis.Summary) Outcome {
	misses, missing := judgedCounts(s)
	switch {
	case s.Wrong > 0:
		return WrongResults
	case s.Verdict == analysis.Pass:
		return Passed
	case s.Verdict == analysis.Fail:
		return Failed
	case s.Verdict == analysis.Inconclusive || len(s.Doubts) > 0:
		return Inconclusive
	case misses > 0 || s.AsRecorded != nil && s.AsRecorded.HasMiss():
		return Missed
	case missing > 0 || s.AsRecorded != nil && s.AsRecorded.Missing > 0:
		return FramesMissing
	case s.TelemetryOnly() && len(s.Throttled) > 0:
		return Throttled
	case s.TelemetryOnly():
		return TelemetryOnly
	case s.Recording && len(s.Problems) == 0:
		return StillRecording
	case !isWhole(s) || s.Frames == 0 && !hasChains(s) || s.ProgramFailed():
		return Incomplete
	case !s.Manifest.HasBudget() || s.Kind == record.WatchRun && len(s.Budgeted()) == 0:
		return NoBudget
	}
	return Held
}

// judgedCounts adds the messages of the chains that have a budget to the frames.
func judgedCounts(s *analysis.Summary) (misses, missing int64) {
	misses = s.Misses
	missing = s.MissingFrames()
	if s.Kind != record.WatchRun {
		return misses, missing
	}
	for _, b := range s.Budgeted() {
		if b.Chain != nil {
			misses += b.Misses
			missing += b.Missing()
		}
	}
	return misses, missing
}

// ProbeOutcome is like [RunOutcome].
func ProbeOutcome(s *probestats.Summary) Outcome {
	switch {
	case s.Wrong > 0:
		return WrongResults
	case s.Recording && len(s.Problems) == 0:
		return StillRecording
	case !s.Complete:
		return Incomplete
	}
	return Probed
}

// Step is something to do next.
type Step struct {
	Text    string
	Because string
	File    string // the contents of a file to save
	Command string // it holds nothing from the run's file, so it is safe to paste
}

// RunSteps gives the remedies of the first doubt, the top cause and the top finding, or else what suits the outcome.
func RunSteps(n termtext.Notation, s *analysis.Summary) []Step {
	steps := remedies(n, s)
	outcome := RunOutcome(s)
	var text string
	switch {
	case s.ExcerptAsSent:
		text = "For more of the run, give jetlag dump a larger --max, or fetch it whole with jetlag remote."
		return append(steps, Step{Text: text})
	case s.AsRecorded != nil:
		text = "For every frame, let the rest arrive, or fetch the board's own file if it still has that."
		return append(steps, Step{Text: text})
	case outcome == Throttled:
		text = "Find the time in the charts below, and see whether heat or the supply went with it. " +
			"jetlag doctor checks both on the board."
	case len(steps) > 0 || outcome == WrongResults:
		return steps
	case s.Misses > 0:
		text = "Zoom in on the worst frames below, and see which stage grew."
	case s.MissingFrames() > 0:
		text = "Find the periods with no frame in the chart below, and see whether the pipeline's input came then."
	case outcome == Incomplete || outcome == Inconclusive:
		text = "Record a longer run, and let it reach its end."
	case outcome == NoBudget:
		text = "Give --budget, or a file that jetlag budgets drafts, to see which frames miss and why."
	case outcome == Held:
		text = "No miss is not yet proof. Give --max-miss to see whether the run was long enough to show your limit."
	case outcome == Passed:
		text = "Nothing needs fixing. To see whether cheaper clocks hold the budget too, use jetlag sweep."
	default:
		return nil
	}
	return []Step{{Text: text}}
}

func remedies(n termtext.Notation, s *analysis.Summary) []Step {
	var steps []Step
	if len(s.Doubts) > 0 {
		steps = append(steps, Step{Text: s.Doubts[0].Next})
	}
	steps = append(steps, chainRemedy(s)...)
	if len(s.Causes) > 0 {
		c := s.Causes[0]
		because := fmt.Sprintf("%s of %s: %s. %s",
			termtext.Count(c.Total()), Cost(CostOfAll(s)), c.Cause, Evidence(c))
		steps = append(steps, Step{Text: c.Remedy, Because: because})
	}
	if finding, found := lumpFinding(n, s); found {
		steps = append(steps, finding)
	}
	if s.Kind == record.WatchRun && len(s.Findings) > 0 {
		f := s.Findings[0]
		found := describeFinding(n, ShortenKernels(kernelsNear(s.Findings)...), f.Finding)
		steps = append(steps, Step{Text: f.Change, Because: "In " + f.Series + ", " + found})
	}
	return steps
}
