package causes_test

import (
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/causes"
	"jetlag/internal/record"
	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/termtext"
)

// A forger makes values that no recorder would write, among plausible ones.
type forger struct{ *rand.Rand }

func pick[T any](f forger, from ...T) T { return from[f.IntN(len(from))] }

func (f forger) number() int64 {
	return pick(f, 0, 1, -1, math.MaxInt64, math.MinInt64,
		f.Int64(), f.Int64N(50), f.Int64N(1e6), f.Int64N(1e6), f.Int64N(1e11))
}

func (f forger) span() time.Duration { return time.Duration(f.number()) }

func (f forger) value() float64 {
	return pick(f, math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat64, float64(f.number()), 1000)
}

func (f forger) batch(frame int64) *record.Batch {
	e := record.Evidence{
		Series:     f.IntN(3),
		Idle:       f.IntN(4) == 0,
		Frame:      frame - f.Int64N(3),
		Counts:     map[string]int64{},
		GPUClients: pick(f, nil, []string{""}),
	}
	for range f.IntN(8) {
		counter := pick(f, "span_us", "run_queue_us", "preemptions", "cpu_pressure_us",
			"minor_faults", "seen_stopped", "seen_blocked", "throttled_us")
		e.Counts[counter] = f.number()
	}
	sensor := pick(f, "gpu.clock", "gpu.limit", "voltage.in", "throttle.gpu", "overcurrent.oc1",
		"emc.clock", "emc.limit", "emc.load")
	return &record.Batch{
		Manifest: pick(f, nil, &record.Manifest{PeriodUS: f.value(), BudgetUS: f.value()}),
		Frames:   &record.Columns{Series: f.IntN(3), UnitNS: f.number()},
		Evidence: []record.Evidence{e},
		Telemetry: []record.Readings{
			{
				Name:   sensor,
				AtUS:   []int64{f.number(), f.number()},
				Values: slices.Repeat([]float64{f.value()}, f.IntN(4)),
			},
		},
	}
}

func FuzzForgedBatches(f *testing.F) {
	for seed := range uint64(50) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		forge := forger{rand.New(rand.NewPCG(seed, 0))}
		var a causes.Analyzer
		var missed, charged, missing, chargedMissing int64
		for i := range forge.Int64N(500) {
			frame := record.Frame{
				Index:  pick(forge, i, i, i, forge.number()),
				Series: forge.IntN(3),
				Flags:  record.Flags(forge.Int64()),
				Split:  forge.IntN(2) == 0,
				Due:    forge.span(),
				Wake:   forge.span(),
				Work:   forge.span(),
				Submit: forge.span(),
				Alloc:  forge.span(),
				Wait:   forge.span(),
				Events: forge.number(),

				Missing:   pick(forge, 0, 0, -1, forge.Int64N(5), forge.Int64N(1e12)),
				Blocked:   forge.span(),
				BlockedOn: record.BlockKind(forge.number()),
			}
			a.Frames(frame.Series).Add(&frame)
			if frame.Has(record.Miss) {
				missed++
			}
			missing += max(frame.Missing, 0)
			a.Add(forge.batch(i))
		}
		d, _ := a.Diagnosis(nil)
		for _, c := range d.Causes {
			charged += c.Misses
			chargedMissing += c.Missing
		}
		if err := termtext.JSON(io.Discard, d); err != nil || charged != missed || chargedMissing != missing {
			t.Errorf("%d of %d misses, %d of %d missing: %v", charged, missed, chargedMissing, missing, err)
		}
		_ = textreport.Why(io.Discard, &analysis.Summary{Diagnosis: d})
	})
}

// Each of these is small once compressed. Were its cost to grow with its square, the test would run for minutes.
func TestBulkyForgeriesCostLittle(t *testing.T) {
	var a causes.Analyzer
	backwards := record.Readings{Name: "gpu.clock"}
	for at := int64(500_000); at > 0; at-- {
		backwards.AtUS = append(backwards.AtUS, at)
		backwards.Values = append(backwards.Values, 1)
	}
	a.Add(&record.Batch{Manifest: &record.Manifest{BudgetUS: 1000}, Telemetry: []record.Readings{backwards}})
	names := []string{"python3"}
	for i := range int64(2000) {
		frame := record.Frame{Index: i, Due: time.Duration(i) * time.Second, Work: 100 * us, Split: true}
		if i%2 == 1 {
			frame.Work = 10 * ms
			frame.Flags = record.Miss
		}
		a.Frames(0).Add(&frame)
		a.Add(&record.Batch{Evidence: []record.Evidence{{Frame: i, GPUClients: names}}})
	}
	if d, _ := a.Diagnosis(nil); d.Causes[0].Cause != "gpu-contention" {
		t.Errorf("got %s", d.Causes[0].Cause)
	}
}
