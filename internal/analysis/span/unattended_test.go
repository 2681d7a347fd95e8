package span

import (
	"slices"
	"testing"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
)

func TestASpanOfTheAgentsRunDoesNotPassOverWhatWasNotMeasured(t *testing.T) {
	run := runIn(t, fileOf(t, recordtest.Robot{Length: 60 * s, Warmup: 5 * s, Unattended: true}, nil))
	got := judged(t, run, 0, 40*s)
	if got.Verdict != analysis.Inconclusive || !slices.Contains(doubtIDs(got), DoubtLateStart) {
		t.Errorf("with its first seconds: %s, %v", got.Verdict, got.Doubts)
	}
	if got := judged(t, run, 5*s, 40*s); got.Verdict != analysis.Pass {
		t.Errorf("without them: %s, %v", got.Verdict, got.Doubts)
	}
}

func TestALaterDoubtSpoilsNoEarlierSpanOfTheAgentsRun(t *testing.T) {
	robot := recordtest.Robot{Length: 660 * s, Unattended: true}
	run := runIn(t, fileOf(t, robot, func(at time.Duration, b *record.Batch) bool {
		if b.Chain != nil && at > 30*s {
			b.Chain.Unlinked = 200
			b.Chain.Doubts = []record.Doubt{{ID: record.DoubtUnlinked, Text: "unseen"}}
		}
		return true
	}))
	if got := judged(t, run, 0, 20*s); got.Verdict != analysis.Pass {
		t.Errorf("before it: %s, %v", got.Verdict, got.Doubts)
	}
	if got := judged(t, run, 590*s, 650*s); got.Verdict != analysis.Inconclusive {
		t.Errorf("with it: %s", got.Verdict)
	}
}

func TestASpanOfAWatchThatHasNotEndedDoesNotPass(t *testing.T) {
	run := runIn(t, fileOf(t, recordtest.Robot{Length: 300 * s, Killed: true}, nil))
	if got := judged(t, run, 100*s, 150*s); got.Verdict != analysis.Inconclusive {
		t.Errorf("%s: %s", got.Verdict, got.Gate.Reason)
	}
}
