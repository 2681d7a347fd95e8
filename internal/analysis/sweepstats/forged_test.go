package sweepstats_test

import (
	"io"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"jetlag/internal/analysis/sweepstats"
	"jetlag/internal/record"
	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/termtext"
)

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func TestAForgedSweepCanBeShown(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		index := func() int { return oneOf(random, 0, 1, 1, 2, 2, -1, 99) }
		count := func() int64 { return oneOf[int64](random, 0, 1, 1, -1, math.MaxInt64, math.MinInt64) }
		reading := func() float64 { return oneOf(random, 0, 5, -5, 1e17, 1e300, math.NaN(), math.Inf(1)) }
		m := &record.Manifest{PeriodUS: 1000, Sweep: &record.Sweep{
			Order:    []int{index(), index(), index()},
			Profiles: []record.Profile{{}, {Requests: []record.Request{{Clock: "gpu"}}}},
		}}
		m.BudgetUS = oneOf(random, 0.0, 1, -1)
		m.Sweep.Search = oneOf(random, nil, new(record.Search), &record.Search{GPUMHz: []float64{5, 5, -5}})
		trial := func() *record.Trial {
			request := record.Request{Clock: "gpu", MinMHz: oneOf(random, 0.0, 5, 50)}
			request.MaxMHz = request.MinMHz
			return oneOf(random, nil, &record.Trial{
				Profile:    record.Profile{Name: oneOf(random, "", "max", "a"), Requests: []record.Request{request}},
				LengthUS:   reading(),
				Stage:      oneOf(random, "", "?", record.StageScreen, record.StageConfirm, record.StageReference),
				Strictness: reading(),
			})
		}
		var a sweepstats.Analyzer
		for seq := range uint64(12) {
			b := record.Batch{Seq: seq, InRound: index(), Frames: record.NewColumns(time.Microsecond)}
			b.Frames.Append(
				&record.Frame{Index: count(), Work: time.Duration(count()), Flags: oneOf(random, 0, record.Miss)},
			)
			b.Telemetry = []record.Readings{
				{
					Name:   oneOf(random, "power.total", "temp.gpu", "gpu.clock"),
					AtUS:   []int64{1},
					Values: []float64{reading(), reading()},
				},
			}
			b.Manifest = oneOf(random, m, m, nil, new(record.Manifest))
			b.Round = oneOf(
				random,
				nil,
				&record.Round{Tally: record.Tally{Served: count()}, End: record.End{Unserved: count()}, Trial: trial()},
			)
			a.Add(&b)
		}
		s := a.Summary(1)
		textErr := textreport.SweepText(io.Discard, s, true)
		jsonErr := termtext.JSON(io.Discard, s)
		if textErr != nil || jsonErr != nil {
			t.Errorf("seed %d: %v, %v", seed, textErr, jsonErr)
		}
	}
}
