package report_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/sweepstats"
	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
	"jetlag/internal/report"
	"jetlag/internal/report/textreport"
	"jetlag/internal/report/wording"
)

func loopOf(name string, frames, slowEvery int) recordtest.Loop {
	return recordtest.Loop{Series: record.Series{Name: name}, Frames: frames, SlowEvery: slowEvery}
}

func judged(t *testing.T, batches []*record.Batch, maxMiss *float64) (s *analysis.Summary, said string) {
	var a analysis.Analyzer
	for _, b := range batches {
		a.Add(b)
	}
	s = a.Summary()
	report.Judge(s, maxMiss)
	var text strings.Builder
	if err := textreport.Text(&text, s, false); err != nil {
		t.Fatal(err)
	}
	return s, strings.Join(strings.Fields(text.String()), " ")
}

func TestEachPipelineIsJudgedByItselfAndTheRunByTheWorst(t *testing.T) {
	type entries = []record.SeriesBudget
	type loops = []recordtest.Loop
	good := loopOf("good", 4000, 0)
	poor := loopOf("poor", 1000, 10)
	stopped := recordtest.Loop{Series: record.Series{Name: "x", Ceased: true, MissingAtEnd: 500}, Frames: 1000}
	gappy := stopped
	gappy.GapEvery = 5
	crashed := loopOf("x", 1000, 0)
	crashed.Doubts = []record.Doubt{{ID: record.DoubtCrashed, Text: "x crashed"}}
	hung := loopOf("x", 1000, 0)
	hung.Hung = true
	for name, c := range map[string]struct {
		entries   entries // besides that of good, with 5 ms
		top, flag *float64
		fallback  time.Duration
		loops     loops // besides good
		verdict   analysis.Verdict
		says      string
	}{
		"a budget of its own": {
			entries: entries{{Name: "poor", BudgetUS: 9000}}, top: new(1.0), loops: loops{poor},
			verdict: analysis.Pass, says: "The 2 budgets held: no miss in 5,000 frames.",
		},
		"misses that are few among all frames": {
			entries: entries{{Name: "p*", BudgetUS: 5000}}, top: new(5.0), loops: loops{poor},
			verdict: analysis.Fail, says: "poor missed its 5 ms budget in 100 of 1,000 frames (10%)",
		},
		"the flag before the file's limit": {
			entries: entries{{Name: "poor", BudgetUS: 5000}}, top: new(5.0), flag: new(80.0), loops: loops{poor},
			verdict: analysis.Pass, says: "the nearest is poor",
		},
		"an entry's limit before the flag": {
			entries: entries{{Name: "poor", BudgetUS: 5000, MaxMiss: new(5.0)}}, flag: new(80.0), loops: loops{poor},
			verdict: analysis.Fail, says: "above the limit of 5%",
		},
		"no limit but an entry's": {
			entries: entries{{Name: "poor", BudgetUS: 5000, MaxMiss: new(80.0)}}, loops: loops{poor},
			verdict: analysis.Pass,
		},
		"misses where there is no limit": {
			entries: entries{{Name: "x", BudgetUS: 5000, MaxMiss: new(80.0)}}, fallback: 5 * time.Millisecond,
			loops:   loops{poor, loopOf("x", 1000, 0)},
			verdict: analysis.Inconclusive, says: "in poor, there were misses, and it has no limit",
		},
		"too few frames in one": {
			entries: entries{{Name: "x", BudgetUS: 5000}}, top: new(1.0), loops: loops{loopOf("x", 20, 0)},
			verdict: analysis.Inconclusive, says: "INCONCLUSIVE: in x, the miss rate lies between",
		},
		"an absent entry": {
			entries: entries{{Name: "lidar", Line: 7, BudgetUS: 5000}}, top: new(1.0), loops: loops{poor},
			verdict: analysis.Inconclusive,
			says:    `"lidar", on line 7 of the budgets file, made no frame; those that did are: "good", "poor"`,
		},
		"an entry that only started up": {
			entries: entries{{Name: "x", BudgetUS: 5000}}, top: new(1.0), loops: loops{loopOf("x", 0, 0)},
			verdict: analysis.Inconclusive, says: `"x" made no frame`,
		},
		"an absent optional entry": {
			entries: entries{{Name: "lidar", BudgetUS: 5000, Optional: true}}, top: new(1.0), verdict: analysis.Pass,
		},
		"one that stops": {
			entries: entries{{Name: "x", BudgetUS: 5000}}, top: new(90.0), loops: loops{stopped},
			verdict: analysis.Inconclusive, says: "the frames of x ceased early",
		},
		"an optional one that stops": {
			entries: entries{{Name: "x", BudgetUS: 5000, Optional: true}}, top: new(1.0), loops: loops{stopped},
			verdict: analysis.Pass, says: "The 2 budgets held",
		},
		"an optional one with gaps": {
			entries: entries{{Name: "x", BudgetUS: 5000, Optional: true}}, top: new(1.0), loops: loops{gappy},
			verdict: analysis.Fail, says: "In x, 200 of 1,200 periods had no frame",
		},
		"an unjudged one with gaps, which stops": {
			top: new(1.0), loops: loops{gappy}, verdict: analysis.Pass,
			says: "Not judged, for lack of a budget: x.",
		},
		"an unjudged one that crashes": {
			top: new(1.0), loops: loops{crashed}, verdict: analysis.Inconclusive, says: "x crashed",
		},
		"an unjudged one that hangs": {
			top: new(1.0), loops: loops{hung}, verdict: analysis.Inconclusive, says: "x hung",
		},
		"no limit at all": {says: "The 5 ms budget of good held: no miss in 4,000 frames."},
	} {
		all := append(entries{{Name: "good", BudgetUS: 5000}}, c.entries...)
		budgets := &record.Budgets{MaxMiss: c.top, Series: all}
		s, said := judged(t, recordtest.Program(c.fallback, budgets, append(loops{good}, c.loops...)...), c.flag)
		if s.Verdict != c.verdict || !strings.Contains(said, c.says) {
			t.Errorf("%s: %q, want %q and %q in: %.400s", name, s.Verdict, c.verdict, c.says, said)
		}
	}
}

func TestTheGapsOfAnUnjudgedPipelineAreShownWithItAlone(t *testing.T) {
	gappy := recordtest.Loop{Series: record.Series{Name: "x"}, Frames: 1000, GapEvery: 5}
	budgets := &record.Budgets{Series: []record.SeriesBudget{{Name: "good", BudgetUS: 5000}}}
	s, _ := judged(t, recordtest.Program(0, budgets, loopOf("good", 100, 0), gappy), nil)
	own := s.Series[1]
	if s.Missing != 0 || len(s.Causes) > 0 || wording.RunOutcome(s) != wording.Held ||
		own.Missing != 200 || !own.NotJudged || s.Series[0].BudgetUS != 5000 {
		t.Errorf("%d missing with the causes %v, and %+v", s.Missing, s.Causes, own)
	}
}

func TestARunInWhichNothingWasJudgedDoesNotPass(t *testing.T) {
	budgets := &record.Budgets{Series: []record.SeriesBudget{{Name: "lidar", BudgetUS: 5000, Optional: true}}}
	s, said := judged(t, recordtest.Program(0, budgets, loopOf("x", 4000, 0)), new(1.0))
	if s.Verdict != analysis.Inconclusive || !strings.Contains(said, "nothing was judged") {
		t.Errorf("%s: %s", s.Verdict, said)
	}
}

func TestOneBudgetForAllNamesThePipelinesThatMissed(t *testing.T) {
	loops := []recordtest.Loop{loopOf("a", 100, 50), loopOf("b", 100, 0), loopOf("c", 100, 10)}
	_, said := judged(t, recordtest.Program(5*time.Millisecond, nil, loops...), nil)
	if !strings.Contains(said, "12 of 300 frames (4%), at most 1 in a row. That was in c (10), a (2).") {
		t.Error(said)
	}
}

func TestAChainIsJudgedByItself(t *testing.T) {
	slow := func(message, hop int) (extra record.Passage) {
		if message%10 == 5 && hop == recordtest.Planner {
			extra.Queue = 52 * time.Millisecond
		}
		return extra
	}
	ceased := record.Doubt{ID: record.DoubtChainCeased, Text: "its source ceased"}
	for name, c := range map[string]struct {
		stack   recordtest.Stack
		entry   func(*record.ChainBudget)
		chain   func(*record.Chain)
		bare    bool // it has no pipelines
		verdict analysis.Verdict
		says    string
	}{
		"it holds": {
			verdict: analysis.Pass, says: "80 ms budget of camera-to-command held: no miss in 500 messages",
		},
		"it holds with no pipelines": {bare: true, verdict: analysis.Pass},
		"it misses": {
			stack: recordtest.Stack{Extra: slow}, verdict: analysis.Fail, says: "camera-to-command missed",
		},
		"it misses within its own limit": {
			stack: recordtest.Stack{Extra: slow}, verdict: analysis.Pass,
			entry: func(e *record.ChainBudget) { e.MaxMiss = new(80.0) },
		},
		"its messages are lost": {
			stack:   recordtest.Stack{Drops: func(message, _ int) bool { return message%10 == 5 }},
			verdict: analysis.Fail,
		},
		"it has a doubt": {
			chain:   func(c *record.Chain) { c.Doubts = []record.Doubt{ceased} },
			verdict: analysis.Inconclusive, says: "INCONCLUSIVE: its source ceased.",
		},
		"it is optional, and stops": {
			entry: func(e *record.ChainBudget) { e.Optional = true },
			chain: func(c *record.Chain) {
				c.Doubts = []record.Doubt{ceased}
				c.MissingAtEnd = 500
			},
			verdict: analysis.Pass,
		},
		"it has other ends": {
			entry: func(e *record.ChainBudget) {
				e.To = "/brake"
				e.Line = 4
			},
			verdict: analysis.Inconclusive,
			says: "on line 4 of the budgets file, has no message from /camera/image_raw to /brake; " +
				"those that have any are: /camera/image_raw -> /cmd_vel.",
		},
	} {
		batches := c.stack.Batches()
		if c.entry != nil {
			c.entry(&batches[0].Manifest.Watch.Budgets.Chains[0])
		}
		if c.bare {
			isOfSeries := func(b *record.Batch) bool { return b.Series != nil || b.Frames != nil }
			batches = slices.DeleteFunc(batches, isOfSeries)
		}
		for seq, b := range batches {
			b.Seq = uint64(seq)
			if c.bare {
				cmp.Or(b.Tally, new(record.Tally)).Served = 0
			}
			if c.chain != nil && b.Chain != nil {
				c.chain(b.Chain)
			}
		}
		if s, said := judged(t, batches, new(2.0)); s.Verdict != c.verdict || !strings.Contains(said, c.says) {
			t.Errorf("%s: %q, want %q and %q in: %.400s", name, s.Verdict, c.verdict, c.says, said)
		}
	}
}

func TestASweepJudgesEachPipelineByItsOwnEntry(t *testing.T) {
	gappy := recordtest.Loop{Series: record.Series{Name: "unjudged"}, Frames: 1000, GapEvery: 2}
	for verdict, entry := range map[analysis.Verdict]record.SeriesBudget{
		analysis.Pass:         {Name: "poor", BudgetUS: 5000, MaxMiss: new(80.0)},
		analysis.Fail:         {Name: "poor", BudgetUS: 5000},
		analysis.Inconclusive: {Name: "absent", BudgetUS: 5000},
	} {
		budgets := &record.Budgets{MaxMiss: new(1.0), Series: []record.SeriesBudget{entry}}
		round := recordtest.Program(0, budgets, loopOf("poor", 1000, 10), gappy)
		round[0].Manifest.Sweep = &record.Sweep{Profiles: []record.Profile{{Name: "a"}}, Order: []int{0}}
		var a sweepstats.Analyzer
		out := record.NewStream(func(b *record.Batch) error {
			a.Add(b)
			return nil
		})
		out.Send(*round[0])
		for _, b := range round {
			if kept, isKept := record.IntoRound(1, *b); isKept {
				out.Send(kept)
			}
		}
		out.Send(record.Batch{Kind: record.KindEnd, End: new(record.End)})
		if s := report.Sweep(&a, nil); s.Verdict != verdict || s.MaxMiss != 1 {
			t.Errorf("%+v: %s, since %+v", entry, s.Verdict, s.Profiles[0].Gate)
		}
	}
}
