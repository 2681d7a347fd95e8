package analysis

import (
	"testing"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
)

func lastStanding(batches []*record.Batch) *record.Standing {
	var a Analyzer
	for _, b := range batches {
		a.Stamp(b)
		a.Add(b)
	}
	return a.Standing
}

func TestAStandingNamesTheSeriesWithTheHighestShareOfFaults(t *testing.T) {
	s := lastStanding(recordtest.Program(5*time.Millisecond, nil,
		recordtest.Loop{Series: record.Series{Name: "busy"}, Frames: 1000, SlowEvery: 50},
		recordtest.Loop{Series: record.Series{Name: "rare"}, Frames: 10, SlowEvery: 2},
		recordtest.Loop{Series: record.Series{Name: "clean"}, Frames: 1000}))
	if want := (record.SeriesStanding{Name: "rare", Frames: 10, Misses: 5}); s.Worst == nil || *s.Worst != want {
		t.Errorf("got %+v", s.Worst)
	}
	if len(s.LastCauses) != 2 || s.LastCauses[0].Series != 1 || s.LastCauses[0].Frame != 999 {
		t.Errorf("got %+v", s.LastCauses)
	}
}

func TestFaultsOfTheLastMinutesComeBeforeWorseOnesOfLongAgo(t *testing.T) {
	batches := recordtest.Program(5*time.Millisecond, nil,
		recordtest.Loop{Series: record.Series{Name: "early"}, Frames: 10, SlowEvery: 2},
		recordtest.Loop{Series: record.Series{Name: "now"}, Frames: 100})
	anHourLater := record.NewColumns(time.Microsecond)
	for i := range int64(20) {
		f := record.Frame{Series: 2, Index: 100 + i, Due: time.Hour + time.Duration(i)*time.Second, Work: 1000}
		f.SetDevice(record.NotMeasured)
		if i == 7 {
			f.Flags = record.Miss
		}
		anHourLater.Append(&f)
	}
	end := batches[len(batches)-1]
	s := lastStanding(append(batches[:len(batches)-1], &record.Batch{Frames: anHourLater}, end))
	want := record.SeriesStanding{Name: "now", Frames: 20, Misses: 1, Minutes: 5}
	if s.Worst == nil || *s.Worst != want || len(s.LastCauses) != 0 {
		t.Errorf("got %+v and %+v", s.Worst, s.LastCauses)
	}
}
