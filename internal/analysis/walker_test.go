package analysis

import (
	"encoding/json"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jetlag/internal/record"
)

// jitteryRun has stalls, near misses, stamps, gaps and lost frames. With no period, each frame follows the last.
func jitteryRun(random *rand.Rand, period, unit time.Duration) []*record.Batch {
	const budget = 4 * time.Millisecond
	manifest := &record.Manifest{Command: "run", PeriodUS: record.Microseconds(period), BudgetUS: 4000}
	batches := []*record.Batch{{Kind: record.KindManifest, Manifest: manifest}}
	upTo := func(most time.Duration) time.Duration { return time.Duration(random.Int64N(int64(most))) }
	split := random.IntN(3) > 0
	var columns *record.Columns
	var free time.Duration
	for index := int64(0); index < 60_000; index++ {
		if random.IntN(20_000) == 0 {
			index += 7
		}
		f := record.Frame{Index: index, Events: random.Int64N(500), Excess: random.Int64N(2), Split: split}
		f.Due = time.Duration(index) * period
		if period == 0 {
			f.Due = free
		}
		f.Wake = max(upTo(300*time.Microsecond), free-f.Due)
		if split {
			f.Stage = upTo(50 * time.Microsecond)
			f.Submit = upTo(50 * time.Microsecond)
		}
		f.Work = f.Stage + f.Submit + upTo(time.Millisecond)
		if random.IntN(400) == 0 {
			f.Work += upTo(3 * budget)
		}
		f.SetDevice(record.NotMeasured)
		if index%101 == 0 {
			f.SetDevice(f.Work / 2)
		}
		if f.Latency() > budget {
			f.Flags |= record.Miss
		}
		free = f.End()
		if columns == nil || !columns.Takes(&f) || columns.Len() == 1000 {
			columns = record.NewColumns(unit)
			batches = append(batches, &record.Batch{Kind: record.KindFrames, Frames: columns})
		}
		columns.Append(&f)
	}
	return batches
}

// countingWalker counts the frames that came in calm stretches. Unless it allows those, each frame comes by itself.
type countingWalker struct {
	*walker
	allows bool
	calm   *int64
}

func (w countingWalker) CalmLimits(latest *record.Frame) record.CalmLimits {
	if !w.allows {
		return record.CalmLimits{}
	}
	return w.walker.CalmLimits(latest)
}

func (w countingWalker) AddCalm(c *record.Calm) {
	*w.calm += c.Frames
	w.walker.AddCalm(c)
}

func walkAll(t *testing.T, batches []*record.Batch, allowsCalm bool) (found []any, calm int64) {
	var a Analyzer
	figures := record.NewFigureColumns()
	a.Add(batches[0])
	for _, b := range batches[1:] {
		a.unit = time.Duration(b.Frames.UnitNS)
		a.causes.Add(b)
		w := a.walkerOf(0, figures)
		b.Frames.Walk(countingWalker{walker: w, allows: allowsCalm, calm: &calm})
		w.series.distribution.flush(figures)
	}
	r := a.series[0]
	for i, counts := range r.lately {
		found = append(found, i, counts.minute, counts.frames, counts.misses)
	}
	text, err := json.MarshalIndent(a.Summary(), "", " ")
	if err != nil {
		t.Fatal(err)
	}
	return append(found, r.starts.rhythm(), string(text)), calm
}

func TestCalmStretchesGiveTheFiguresOfTheirFrames(t *testing.T) {
	random := rand.New(rand.NewPCG(25, 1))
	for _, period := range []time.Duration{0, time.Millisecond, 3 * time.Millisecond, 10 * time.Millisecond} {
		for _, unit := range []time.Duration{100, time.Microsecond} {
			batches := jitteryRun(random, period, unit)
			want, _ := walkAll(t, batches, false)
			got, calm := walkAll(t, batches, true)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("period %v, unit %v (-one by one +in stretches):\n%s", period, unit, diff)
			}
			if calm < 10_000 {
				t.Errorf("period %v: only %d frames were calm", period, calm)
			}
		}
	}
}
