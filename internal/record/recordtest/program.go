package recordtest

import (
	"time"

	"jetlag/internal/record"
)

// A Loop is one series of a [Program]. Its frames begin 10 ms apart and take 2 ms, but for the slow ones.
type Loop struct {
	record.Series
	Frames int
	// SlowEvery makes each so manyth frame take 8 ms, and GapEvery puts a missing period before each so manyth.
	SlowEvery, GapEvery int
}

// Program returns a watched program's whole run, as the recorder would write it with this budget and budgets file.
// Either may be zero.
func Program(budget time.Duration, budgets *record.Budgets, loops ...Loop) (batches []*record.Batch) {
	out := record.NewStream(func(b *record.Batch) error {
		batches = append(batches, b)
		return nil
	})
	manifest := &record.Manifest{
		Command:      record.WatchRun.Command(),
		BudgetUS:     record.Microseconds(budget),
		ResolutionUS: 1,
		Started:      "2025-06-01T12:00:00Z",
		Watch:        &record.Watch{Frame: record.AutoRule, Definition: record.FrameDefinition, Budgets: budgets},
	}
	out.Send(record.Batch{Kind: record.KindManifest, Manifest: manifest})
	var tally record.Tally
	for i, loop := range loops {
		loop.ID = i + 1
		loop.BudgetUS = manifest.BudgetUS
		if entry := budgets.For(loop.Name, loop.Owner); entry != nil {
			loop.BudgetUS = entry.BudgetUS
		}
		out.Send(record.Batch{Kind: record.KindSeries, Series: &loop.Series})
		if loop.Frames > 0 {
			out.Send(record.Batch{Kind: record.KindFrames, Frames: loop.columns()})
		}
		tally.Served += int64(loop.Frames)
	}
	end := &record.End{Program: &record.Program{ExitCode: new(0)}}
	out.Send(record.Batch{Kind: record.KindEnd, End: end, Tally: &tally, Manifest: manifest})
	return batches
}

func (l *Loop) columns() *record.Columns {
	columns := record.NewColumns(time.Microsecond)
	var due time.Duration
	for i := 1; i <= l.Frames; i++ {
		f := record.Frame{Series: l.ID, Index: int64(i - 1), Work: 2 * time.Millisecond}
		f.SetDevice(record.NotMeasured)
		if l.SlowEvery > 0 && i%l.SlowEvery == 0 {
			f.Work = 8 * time.Millisecond
		}
		if l.GapEvery > 0 && i%l.GapEvery == 0 {
			f.Missing = 1
		}
		due += time.Duration(1+f.Missing) * 10 * time.Millisecond
		f.Due = due
		if l.BudgetUS > 0 && record.Microseconds(f.Work) > l.BudgetUS {
			f.Flags = record.Miss | record.Slow
		}
		columns.Append(&f)
	}
	return columns
}
