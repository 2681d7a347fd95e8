package analysis

import (
	"reflect"
	"testing"
	"time"

	"jetlag/internal/record"
)

// twoSeries builds the batches of a watched program. Series 1 has 300 frames of 20 µs, before and after the 100
// frames of 700 µs that series 2 has.
func twoSeries() []*record.Batch {
	frames := func(id int, from, to int64, work time.Duration) *record.Batch {
		columns := record.NewColumns(us)
		for i := from; i < to; i++ {
			columns.Append(&record.Frame{Series: id, Index: i, Due: time.Duration(i) * time.Millisecond, Work: work})
		}
		return &record.Batch{Frames: columns}
	}
	return []*record.Batch{
		{Manifest: &record.Manifest{BudgetUS: 1000, Watch: new(record.Watch)}},
		frames(1, 0, 200, 20*us),
		frames(2, 0, 100, 700*us),
		frames(1, 200, 300, 20*us),
		{End: new(record.End), Tally: &record.Tally{Served: 400}},
	}
}

func TestAPlainRunIsOneSeries(t *testing.T) {
	s := summarize(run(10, record.End{}, clean))
	all := s.AllSeries()
	if s.Kind != record.PlainRun || s.Watched != nil || len(all) != 1 || all[0].ID != 0 || all[0].Frames != 10 {
		t.Errorf("got %+v, with the series %+v", s, all)
	}
}

func TestARunWithNoFramesStillHasItsEnding(t *testing.T) {
	s := summarize(run(0, record.End{Unserved: 4, Starved: true}, clean))
	if s.Frames != 4 || s.Misses != 4 || s.Starved != 4 || len(s.Causes) != 1 {
		t.Errorf("got %+v", s)
	}
}

func TestSeriesAreCountedApartAndTogether(t *testing.T) {
	s := summarize(twoSeries())
	wantBins := []Bin{{15, 20, 300}, {500, 700, 100}}
	for i, own := range s.AllSeries() {
		if own.ID != i+1 || !reflect.DeepEqual(own.Histogram, wantBins[i:i+1]) {
			t.Errorf("series %d has %v", own.ID, own.Histogram)
		}
	}
	want := Percentiles{Count: 100, P50: 700, P99: 700, P999: 700, Max: 700}
	if got := s.Latency["end_to_end"]; got != want || len(s.Series) != 2 || !s.Complete {
		t.Errorf("%d series with %+v, and the problems %v", len(s.Series), got, s.Problems)
	}
	if s.Frames != 400 || s.LatencyOf != "pipeline 2" || !reflect.DeepEqual(s.Histogram, wantBins[1:]) {
		t.Errorf("the run has %d frames, and the histogram of %q: %v", s.Frames, s.LatencyOf, s.Histogram)
	}
	if s.Worst[0].Series != "pipeline 2" {
		t.Errorf("the worst frame is %+v", s.Worst[0])
	}
}

func TestAWatchedProgramAlwaysHasItsOwnPart(t *testing.T) {
	for name, batches := range map[string][]*record.Batch{
		"only the manifest":  twoSeries()[:1],
		"only frames":        twoSeries()[1:2],
		"only a description": {{Series: &record.Series{ID: 1}}},
	} {
		if s := summarize(batches); s.Kind != record.WatchRun || s.Watched == nil {
			t.Errorf("%s: got %+v", name, s)
		}
	}
}

func TestJitterThatDidNoHarmMakesNoFrameLate(t *testing.T) {
	for name, c := range map[string]struct {
		second record.Frame
		late   int64
	}{
		"jitter":                 {record.Frame{Due: 1000 * us, Wake: 200 * us}, 0},
		"jitter in a slow frame": {record.Frame{Due: 1000 * us, Wake: 200 * us, Flags: record.Miss | record.Slow}, 0},
		"jitter that missed":     {record.Frame{Due: 1000 * us, Wake: 200 * us, Flags: record.Miss}, 1},
		"a long delay":           {record.Frame{Due: 1000 * us, Wake: 300 * us}, 1},
		"a queue":                {record.Frame{Due: 800 * us, Wake: 100 * us}, 1},
	} {
		columns := record.NewColumns(us)
		columns.Append(&record.Frame{Series: 1, Work: 900 * us})
		c.second.Series = 1
		c.second.Index = 1
		columns.Append(&c.second)
		described := &record.Series{ID: 1, PeriodUS: 1000}
		s := summarize([]*record.Batch{twoSeries()[0], {Series: described}, {Frames: columns}})
		if s.Late != c.late {
			t.Errorf("%s: %d late", name, s.Late)
		}
	}
}
