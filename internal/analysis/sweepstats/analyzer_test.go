package sweepstats_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"jetlag/internal/analysis/sweepstats"
	"jetlag/internal/record"
	"jetlag/internal/report/textreport"
)

// A round is 1,000 frames of one latency, of which some miss, at one power.
type round struct {
	profile   int
	latencyUS float64
	misses    int
	watts     float64
}

func rank(rounds ...round) *sweepstats.Summary {
	return rankEdited(func(*record.Batch) {}, rounds...)
}

func rankEdited(edit func(*record.Batch), rounds ...round) *sweepstats.Summary {
	var a sweepstats.Analyzer
	out := record.NewStream(func(b *record.Batch) error {
		edit(b)
		a.Add(b)
		return nil
	})
	m := &record.Manifest{
		PeriodUS: 2000,
		Sweep:    &record.Sweep{Profiles: []record.Profile{{Name: "a"}, {Name: "b"}, {Name: "c"}}},
	}
	for _, r := range rounds {
		m.Sweep.Order = append(m.Sweep.Order, r.profile)
	}
	out.Send(record.Batch{Kind: record.KindManifest, Manifest: m})
	for i, r := range rounds {
		columns := record.NewColumns(time.Microsecond)
		for n := range 1000 {
			f := record.Frame{
				Index: int64(n),
				Due:   time.Second + time.Duration(n)*2*time.Millisecond,
				Work:  time.Duration(r.latencyUS * 1000),
			}
			if n%25 == 0 && n/25 < r.misses {
				f.Flags = record.Miss
			}
			columns.Append(&f)
		}
		out.Send(record.Batch{InRound: i + 1, Frames: columns})
		// The first reading is of the settling time.
		out.Send(
			record.Batch{
				InRound: i + 1,
				Telemetry: []record.Readings{
					{Name: "power.total", AtUS: []int64{5e5, 2e6}, Values: []float64{99, r.watts}},
				},
			},
		)
		out.Send(record.Batch{InRound: i + 1, Round: &record.Round{Tally: record.Tally{Served: 1000}}})
	}
	out.Send(record.Batch{End: new(record.End), Manifest: m, Tally: &record.Tally{Served: int64(1000 * len(rounds))}})
	return a.Summary(1)
}

func TestIntervalsAreStudents(t *testing.T) {
	figures := rank(round{0, 100, 0, 4}, round{0, 200, 0, 8}, round{0, 400, 0, 16}).Profiles[0].Figures
	// The logarithms are ln 2 apart, and the tables give t = 4.303 for two degrees of freedom.
	factor := math.Exp(4.303 * math.Ln2 / math.Sqrt(3))
	for figure, want := range map[sweepstats.Figure]float64{
		sweepstats.P50:    200,
		sweepstats.P99:    400,
		sweepstats.Power:  28.0 / 3,
		sweepstats.Energy: 56.0 / 3,
	} {
		near := func(got, want float64) bool { return math.Abs(got/want-1) < 0.002 }
		if e := figures[figure]; !near(e.Value, want) || !near(*e.Low, want/factor) || !near(*e.High, want*factor) {
			t.Errorf("%s: %v from %v to %v, want %v", figure, e.Value, *e.Low, *e.High, want)
		}
	}
	if e := rank(round{0, 100, 0, 4}).Profiles[0].Figures[sweepstats.P50]; e.Value != 100 || e.Low != nil {
		t.Errorf("one round gave %+v", e)
	}
}

func TestThePickIsTheCheapestThatPassed(t *testing.T) {
	// At a limit of 1%, 20 misses in 2,000 frames are unclear, and 80 fail.
	s := rank(
		round{0, 1, 10, 3},
		round{1, 1, 0, 5.1},
		round{2, 1, 0, 5},
		round{0, 1, 10, 3},
		round{1, 1, 0, 5.3},
		round{2, 1, 0, 5.2},
	)
	if s.Verdict != "pass" || s.Pick.Name != "c" || !slices.Equal(s.Pick.TiedWith, []string{"b"}) ||
		!strings.Contains(s.Caveats[0], "a neither passed nor failed") {
		t.Errorf("%+v, %+v", s, s.Pick)
	}
	if s := rank(round{0, 1, 40, 3}, round{1, 1, 40, 4}, round{2, 1, 40, 5}); s.Verdict != "fail" || s.Pick != nil {
		t.Errorf("%+v", s)
	}
	s = rank(round{0, 1, 40, 3}, round{1, 1, 40, 4})
	if s.Verdict != "inconclusive" || !strings.Contains(s.Caveats[0], "1 of 3 profiles have no") {
		t.Errorf("%+v", s)
	}
}

func TestTheLastBatchStandsInForTheManifest(t *testing.T) {
	s := rankEdited(func(b *record.Batch) {
		if b.Seq == 0 {
			b.Manifest = nil
		}
	}, round{2, 1, 0, 5}, round{1, 1, 0, 4}, round{0, 1, 40, 3})
	if s.Rounds != 3 || s.Lost != 0 || s.Pick.Name != "b" || s.Profiles[0].Misses != 40 {
		t.Errorf("%+v", s)
	}
}

func TestARoundOfNoProfileIsLost(t *testing.T) {
	if s := rank(round{0, 1, 0, 5}, round{3, 1, 40, 4}, round{-1, 1, 40, 3}); s.Lost != 2000 || s.Complete {
		t.Errorf("%+v", s)
	}
}

func TestAPickOnUnknownsSaysSo(t *testing.T) {
	s := rankEdited(func(b *record.Batch) {
		if b.Manifest != nil {
			b.Manifest.Sweep.Profiles[1].Requests = []record.Request{{Clock: "gpu", MinMHz: 72, MaxMHz: 72}}
		} else if b.InRound == 1 {
			b.Telemetry = nil
		}
	}, round{0, 1, 0, 5}, round{1, 1, 0, 4})
	var text strings.Builder
	_ = textreport.SweepText(&text, s, false)
	for _, want := range []string{
		"Some profiles have no power reading",
		"under a, the gpu clock was neither set nor measured",
	} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("no %q in\n%s", want, &text)
		}
	}
}
