package wording_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/causes"
	"jetlag/internal/analysis/compare"
	"jetlag/internal/analysis/probestats"
	"jetlag/internal/analysis/sweepstats"
	"jetlag/internal/record"
	"jetlag/internal/report/block"
	"jetlag/internal/report/wording"
	"jetlag/internal/sys/termtext"
)

const ascii = termtext.ASCIISigns

func expect(t *testing.T, got []block.Block, want ...block.Block) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// heldRun is a complete run with no miss.
func heldRun() *analysis.Summary {
	return &analysis.Summary{
		Kind:      record.PlainRun,
		Manifest:  &record.Manifest{BudgetUS: 500},
		Frames:    2000,
		Integrity: analysis.Integrity{Complete: true},
	}
}

func becomeAgents(s *analysis.Summary) {
	s.Kind = record.AgentRun
	s.Manifest.Command = "agent"
	s.Frames = 0
	s.Telemetry = map[string]analysis.Readings{"temp.gpu": {}}
}

func TestWarningsComeBeforeTheHeadline(t *testing.T) {
	s := heldRun()
	s.Misses = 3
	s.LongestMissRun = 2
	s.Integrity = analysis.Integrity{Wrong: 1, Problems: []string{"it was cut"}, Interrupted: true}
	s.Verdict = analysis.Fail
	s.Gate = &analysis.Gate{Reason: "too many"}
	expect(t, wording.RunAnswer(termtext.UnicodeSigns, s),
		block.Warning("WRONG RESULTS: 1 frame."),
		block.Warning("INCOMPLETE: it was cut."),
		block.Warning("The run was interrupted before its planned end."),
		block.Headline("The 500 µs budget was missed in 3 of 2,000 frames (0.15%), at most 2 in a row."),
		block.Paragraph("FAIL: too many."),
	)
}

func TestThrottlingIsAWarningInTheAgentsRecord(t *testing.T) {
	s := heldRun()
	becomeAgents(s)
	s.Throttled = []string{"hot"}
	expect(t, wording.RunAnswer(ascii, s)[:2],
		block.Headline("The agent read 1 sensor, up to 0s after its start."),
		block.Warning("WARNING: the clocks were cut: hot."),
	)
}

func TestEachOutcomeHasItsHeadlineAndNextStep(t *testing.T) {
	for _, c := range []struct {
		outcome        wording.Outcome
		change         func(*analysis.Summary)
		headline, step string // how they begin
	}{
		{wording.Held, func(*analysis.Summary) {}, "The 500 us budget held: no miss in 2,000 frames.", "No miss is"},
		{wording.Passed, func(s *analysis.Summary) { s.Verdict = analysis.Pass }, "The 500 us", "Nothing needs"},
		{wording.Failed, func(s *analysis.Summary) { s.Verdict = analysis.Fail }, "The 500 us", ""},
		{wording.Inconclusive, func(s *analysis.Summary) { s.Verdict = analysis.Inconclusive }, "The", "Record a long"},
		{wording.WrongResults, func(s *analysis.Summary) { s.Wrong = 1 }, "The 2,000 frames on record met", ""},
		{wording.Missed, func(s *analysis.Summary) { s.Misses = 1 }, "The 500 us budget was missed", "Zoom in"},
		{wording.Missed, func(s *analysis.Summary) {
			s.Misses = 1
			s.Causes = []causes.Cause{{Remedy: "Pin the loop."}}
		}, "The 500 us budget was missed", "Pin the loop."},
		{wording.Missed, func(s *analysis.Summary) {
			s.AsRecorded = &record.Standing{Frames: 8000, Misses: 2}
		}, "As recorded, the 500 us budget was missed in 2 of 8,000 frames (0.025%).", "For every frame"},
		{wording.Incomplete, func(s *analysis.Summary) { s.Frames = 0 }, "No frames were recorded.", "Record a long"},
		{wording.Incomplete, func(s *analysis.Summary) {
			s.Complete = false
		}, "The 500 us budget held in the 2,000 frames on record.", "Record a long"},
		{wording.NoBudget, func(s *analysis.Summary) { s.Manifest.BudgetUS = 0 }, "2,000 frames.", "Give --budget"},
		{wording.FramesMissing, func(s *analysis.Summary) {
			s.Kind = record.WatchRun
			s.Watched = &analysis.Watched{Deadlines: analysis.Deadlines{Missing: 4}}
		}, "4 of 2,004 periods had no frame (0.2%).", "Find the periods"},
		{wording.FramesMissing, func(s *analysis.Summary) {
			s.AsRecorded = &record.Standing{Frames: 8000, Missing: 2000}
		}, "As recorded, 2,000 of 10,000 periods had no frame (20%).", "For every frame"},
		{wording.Inconclusive, func(s *analysis.Summary) {
			s.Doubts = []analysis.Doubt{{Doubt: record.Doubt{Text: "lidar crashed", Next: "Mend it."}}}
		}, "INCONCLUSIVE: lidar crashed.", "Mend it."},
		{wording.TelemetryOnly, becomeAgents, "The agent read", ""},
		{wording.Throttled, func(s *analysis.Summary) {
			becomeAgents(s)
			s.Throttled = []string{"hot"}
		}, "The agent read", "Find the time"},
	} {
		s := heldRun()
		c.change(s)
		if got := wording.RunOutcome(s); got != c.outcome {
			t.Errorf("got %s, want %s", got, c.outcome)
		}
		var headlines []string
		for _, b := range wording.RunAnswer(ascii, s) {
			if h, ok := b.(block.Headline); ok {
				headlines = append(headlines, string(h))
			}
		}
		if len(headlines) != 1 || !strings.HasPrefix(headlines[0], c.headline) {
			t.Errorf("%s has the headlines %q", c.outcome, headlines)
		}
		steps := wording.RunSteps(ascii, s)
		if c.step == "" && len(steps) == 0 {
			continue
		}
		if c.step == "" || len(steps) != 1 || !strings.HasPrefix(steps[0].Text, c.step) {
			t.Errorf("%s has the steps %q", c.outcome, steps)
		}
	}
}

func TestUnseenCausesShareTheirReason(t *testing.T) {
	d := causes.Diagnosis{RuledOut: []string{"a", "b"}, Unseen: []causes.Unseen{
		{Cause: "c", Reason: "no sensor"}, {Cause: "d", Reason: "no counter"}, {Cause: "e", Reason: "no sensor"},
	}}
	expect(t, wording.OtherCauses(d),
		block.Field{Label: "ruled out", Text: "a, b"},
		block.Field{Label: "unchecked", Text: "c, e: no sensor"},
		block.Field{Label: "unchecked", Text: "d: no counter"},
	)
}

func TestAnExampleKeepsItsLongestCallsInOrder(t *testing.T) {
	e := record.Example{Omitted: 3}
	var at float64
	for i := range 18 {
		took := 10.0
		if i == 1 || i == 2 {
			took = 1
		}
		e.Calls = append(e.Calls, record.Call{API: string(rune('a' + i)), AtUS: at, TookUS: took})
		at += took
	}
	blocks := wording.Examples(ascii, nil, []record.Example{e, {}})
	var names string
	for _, row := range blocks[2].(block.Details)[0].(block.Table).Rows {
		names += row.Cells[0]
	}
	if names != "a d e f g h i j k l m n o p q r " {
		t.Errorf("got the calls %q", names)
	}
	expect(t, blocks[3:], block.Line("  and 5 other calls"))
}

func TestASweepsTablesMarkThePickAndDropEmptyColumns(t *testing.T) {
	profile := func(name string, p99 sweepstats.Estimate) *sweepstats.Profile {
		return &sweepstats.Profile{
			Name:    name,
			Gate:    &analysis.Gate{},
			Rounds:  make([]sweepstats.Round, 1),
			Figures: map[sweepstats.Figure]sweepstats.Estimate{sweepstats.P99: p99},
		}
	}
	s := &sweepstats.Summary{Pick: &sweepstats.Pick{Name: "eco"}, Profiles: []*sweepstats.Profile{
		profile("max", sweepstats.Estimate{Value: 100, Low: new(20.0), High: new(500.0)}),
		profile("eco", sweepstats.Estimate{Value: 200, Low: new(190.0), High: new(210.0)}),
		{Name: "never ran"},
	}}
	expect(t, wording.SweepProfiles(termtext.UnicodeSigns, s)[:2], block.Gap{}, block.Table{
		Head: []string{"profile", "p99 µs"},
		Rows: []block.Row{{Cells: []string{"max", "100 (wide)"}}, {Cells: []string{"eco", "200 ±5%"}, Chosen: true}},
	})
}

func TestAProbesRowsCarryTheirOwnSpreads(t *testing.T) {
	took := func(described record.Case, p50, p99 float64) *probestats.Case {
		return &probestats.Case{Case: described, Latency: map[string]analysis.Percentiles{"work": {P50: p50, P99: p99}}}
	}
	section := &probestats.Section{
		Name: record.SectionLaunch,
		Cases: []*probestats.Case{
			took(record.Case{Name: "unlisted", Role: record.RoleBehind}, 1, 2),
			took(record.Case{Name: "graph"}, 3, 4),
		},
		Skipped: []record.Skipped{{Name: "a", Reason: "old"}, {Reason: "busy"}, {Name: "b", Reason: "old"}},
	}
	expect(t, wording.ProbeSection(ascii, section, true),
		block.Gap{},
		block.Table{Head: []string{"microseconds", "launch", "wait", "total", "p99"},
			SpreadOf: "work",
			Rows: []block.Row{
				{Cells: []string{"graph", "-", "-", "3.0", "4.0"}, Spread: &block.Spread{P50: 3, P99: 4}},
			}},
		block.Paragraph("Skipped 2 cases: old."),
		block.Paragraph("Skipped: busy."),
	)
}

func TestAComparisonsWarningsAreWarnings(t *testing.T) {
	c := &compare.Comparison{
		New:      compare.Side{Files: []string{"b", "c"}},
		Change:   compare.Slower,
		Reason:   "p50 rose",
		Warnings: []string{"the boards differ"},
		Stages: map[string]compare.Stage{"end_to_end": {
			P50: compare.Shift{Percent: new(12.34)},
			P99: compare.Shift{Percent: new(1900.0)},
		}},
	}
	r := &compare.Result{Old: compare.Side{Files: []string{"a"}}, Comparisons: []*compare.Comparison{c}}
	expect(t, wording.ComparisonAnswer(r),
		block.Headline("SLOWER: 2 runs against a: p50 rose."),
		block.Details{
			block.Paragraph("end_to_end p50 +12.3%, p99 x20, p99.9 ?."),
			block.Warning("WARNING: the boards differ."),
		},
	)
}

func TestProgress(t *testing.T) {
	s := heldRun()
	expectLine := func(want string) {
		t.Helper()
		if got := wording.Progress(s); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	expectLine("warming up")
	s.Latency = map[string]analysis.Percentiles{"end_to_end": {P50: 10, P99: 20, Max: 30}}
	s.Manifest.PlannedFrames = 8000
	s.Manifest.VerifyEvery = 2
	expectLine("2,000 frames (25%)  0 missed  p50 10 us  p99 20 us  max 30 us")
	s.Frames = 8000
	s.Checked = 7
	expectLine("checking results: 7 of 4,000")
}
