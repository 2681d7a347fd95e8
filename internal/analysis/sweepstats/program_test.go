package sweepstats_test

import (
	"strings"
	"testing"
	"time"

	"jetlag/internal/analysis/sweepstats"
	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
	"jetlag/internal/report/textreport"
)

// A part is what one series does in a round.
type part struct {
	record.Series
	frames, misses int
}

// rankProgram sweeps one profile in two like rounds, against a limit of 1%.
func rankProgram(parts ...part) *sweepstats.Summary {
	var a sweepstats.Analyzer
	out := record.NewStream(func(b *record.Batch) error {
		a.Add(b)
		return nil
	})
	m := &record.Manifest{
		BudgetUS: 1000,
		Watch:    new(record.Watch),
		Sweep:    &record.Sweep{Profiles: []record.Profile{{Name: "a"}}, Order: []int{0, 0}},
	}
	out.Send(record.Batch{Manifest: m})
	for round := 1; round <= 2; round++ {
		for i, s := range parts {
			s.ID = i + 1
			columns := record.NewColumns(time.Microsecond)
			for n := range s.frames {
				f := record.Frame{Series: s.ID, Index: int64(n), Due: time.Duration(n) * time.Millisecond}
				if n%25 == 0 && n/25 < s.misses {
					f.Flags = record.Miss
				}
				if n%10 == 0 {
					f.Flags |= record.Timed
					f.SyncCost = 105 * time.Microsecond
				}
				columns.Append(&f)
			}
			out.Send(record.Batch{InRound: round, Frames: columns})
			out.Send(record.Batch{InRound: round, Series: &s.Series})
		}
		out.Send(record.Batch{InRound: round, Round: new(record.Round)})
	}
	out.Send(record.Batch{End: new(record.End)})
	return a.Summary(1)
}

func TestAProgramHoldsOnlyIfEachSeriesDoes(t *testing.T) {
	camera := part{record.Series{Name: "camera"}, 4000, 0}
	crash := record.Doubt{ID: record.DoubtCrashed, Text: "it crashed", Next: "Mend it."}
	for _, c := range []struct {
		lidar         part
		verdict, text string
	}{
		{part{frames: 250}, "pass", "PICK"},
		// These misses are 4% of its own frames, and 0.24% of all.
		{part{frames: 250, misses: 10}, "fail", "in lidar, the miss rate is at least"},
		{part{record.Series{MissingAtEnd: 1600}, 250, 0}, "fail", "3,200"},
		{part{record.Series{Hung: true}, 2500, 0}, "inconclusive", "lidar hung"},
		{part{record.Series{Ceased: true}, 0, 0}, "inconclusive", "the frames of lidar ceased early"},
		{part{record.Series{Doubts: []record.Doubt{crash}}, 2500, 0}, "inconclusive", "it crashed. Next: Mend it."},
		{part{record.Series{Doubts: []record.Doubt{crash}}, 250, 10}, "fail", "Also, it crashed."},
	} {
		c.lidar.Name = "lidar"
		s := rankProgram(camera, c.lidar)
		var text strings.Builder
		_ = textreport.SweepText(&text, s, false)
		said := strings.Join(strings.Fields(text.String()), " ")
		if string(s.Verdict) != c.verdict || !strings.Contains(said, c.text) {
			t.Errorf("%+v: %s, want %s with %q\n%s", c.lidar, s.Verdict, c.verdict, c.text, said)
		}
	}
}

func TestAProfileHasItsSyncCost(t *testing.T) {
	s := rankProgram(part{frames: 1000})
	var text strings.Builder
	_ = textreport.SweepText(&text, s, false)
	said := strings.Join(strings.Fields(text.String()), " ")
	got := s.Profiles[0].Figures["sync_cost_us"].Value
	if got != 105 || !strings.Contains(said, "sync_cost us a 105 +-") {
		t.Errorf("it is %v in\n%s", got, &text)
	}
}

func TestADoubtInOneRoundKeepsEveryProfileFromHolding(t *testing.T) {
	var a sweepstats.Analyzer
	out := record.NewStream(func(b *record.Batch) error {
		a.Add(b)
		return nil
	})
	plan := &record.Sweep{Profiles: []record.Profile{{Name: "a"}, {Name: "b"}}, Order: []int{0, 1}}
	out.Send(record.Batch{Manifest: &record.Manifest{BudgetUS: 1000, Watch: new(record.Watch), Sweep: plan}})
	columns := record.NewColumns(time.Microsecond)
	for n := range int64(1000) {
		columns.Append(&record.Frame{Series: 1, Index: n})
	}
	out.Send(record.Batch{InRound: 1, Frames: columns})
	out.Send(record.Batch{InRound: 1, Round: new(record.Round)})
	if s := a.Summary(1); s.Pick == nil {
		t.Fatalf("before the doubt: %+v", s)
	}
	program := &record.Program{Doubts: []record.Doubt{{ID: record.DoubtUncut}}}
	out.Send(record.Batch{InRound: 2, Round: &record.Round{End: record.End{Program: program}}})
	out.Send(record.Batch{End: new(record.End)})
	if s := a.Summary(1); s.Pick != nil || s.Verdict != "inconclusive" || len(s.Doubts) != 1 {
		t.Errorf("after it: %+v", s)
	}
}

// sweepStacks gives each stack one round, under the profiles a, b and so on.
func sweepStacks(stacks ...recordtest.Stack) *sweepstats.Summary {
	var a sweepstats.Analyzer
	out := record.NewStream(func(b *record.Batch) error {
		a.Add(b)
		return nil
	})
	m := stacks[0].Batches()[0].Manifest
	m.Sweep = new(record.Sweep)
	for i := range stacks {
		m.Sweep.Profiles = append(m.Sweep.Profiles, record.Profile{Name: string(rune('a' + i)), Knobs: i})
		m.Sweep.Order = append(m.Sweep.Order, i)
	}
	out.Send(record.Batch{Manifest: m})
	for i, stack := range stacks {
		for _, b := range stack.Batches() {
			if kept, ok := record.IntoRound(i+1, *b); ok {
				out.Send(kept)
			}
		}
	}
	out.Send(record.Batch{End: new(record.End)})
	return a.Summary(1)
}

func TestAProfileHoldsOnlyIfItsChainDoes(t *testing.T) {
	// Under the first profile, every tenth message stalls in the planner, which is then the slowest pipeline.
	stalls := func(message, hop int) (extra record.Passage) {
		if hop == recordtest.Planner && message%10 == 0 {
			extra.Host = 55 * time.Millisecond
		}
		return extra
	}
	s := sweepStacks(recordtest.Stack{Extra: stalls}, recordtest.Stack{})
	if s.Pick == nil || s.Pick.Name != "b" || s.Profiles[0].Verdict != "fail" {
		t.Fatalf("the pick is %+v, and the first profile %+v", s.Pick, s.Profiles[0])
	}
	if p99 := s.Profiles[1].Figures["p99_us"].Value; s.LatencyOf != "/planner" || p99 != 6000 {
		t.Errorf("the second profile has a p99 of %v, in %q", p99, s.LatencyOf)
	}
	var text strings.Builder
	_ = textreport.SweepText(&text, s, false)
	said := strings.Join(strings.Fields(text.String()), " ")
	for _, want := range []string{"85.0 500 50 0 fails", "b 32.0 34.0 34.0 500 0 0 holds", "those of /planner"} {
		if !strings.Contains(said, want) {
			t.Errorf("%q is not in\n%s", want, &text)
		}
	}
}
