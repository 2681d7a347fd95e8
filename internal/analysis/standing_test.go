package analysis

import (
	"slices"
	"testing"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
)

// A slow link sends the seconds with misses first. Here 5% of those frames missed, and 0.005% of the run's.
func TestTheWorstSecondAloneDoesNotFailARun(t *testing.T) {
	for name, id := range map[string]int{"a run": 0, "a watched program": 1} {
		batches := run(1000, record.End{}, func(f *record.Frame) {
			f.Series = id
			missing(func(i int64) bool { return i%20 == 0 })(f)
		})
		batches[1].Frames.Series = id
		judged := func() Verdict {
			s := summarize(batches)
			if s.Kind == record.WatchRun {
				s.Series[0].Name = "camera"
				if only, _ := s.Only("camera"); only != nil {
					s = only
				}
			}
			s.Judge(0.01)
			return s.Verdict
		}
		if got := judged(); got != Fail {
			t.Errorf("%s of that second alone: %s", name, got)
		}
		batches[2].Standing = &record.Standing{Frames: 1_000_000, Misses: 50}
		if got := judged(); got != Inconclusive {
			t.Errorf("%s of which that second has arrived: %s", name, got)
		}
	}
}

func TestOnlyTheAgentsRunCountsReadingsWithoutFrames(t *testing.T) {
	for command, want := range map[string]int64{"agent": 2, "run": 0} {
		s := summarize([]*record.Batch{
			{Manifest: &record.Manifest{Command: command}},
			{
				Seq:       1,
				Telemetry: []record.Readings{{Name: "temp.gpu", AtUS: []int64{0, 5e6}, Values: []float64{40, 50}}},
			},
		})
		if got := s.Telemetry["temp.gpu"].Count; got != want || s.TelemetryOnly() != (want > 0) {
			t.Errorf("%s: %d readings, want %d", command, got, want)
		}
	}
}

func TestAStandingCountsThePeriodsWithNoFrame(t *testing.T) {
	var a Analyzer
	a.Add(&record.Batch{Manifest: new(record.Manifest)})
	a.Add(&record.Batch{Seq: 1, Series: &record.Series{ID: 1, MissingAtEnd: 7}})
	b := &record.Batch{Seq: 2, Tally: new(record.Tally)}
	a.Stamp(b)
	if b.Standing.Missing != 7 {
		t.Errorf("%+v", b.Standing)
	}
}

func TestAStandingAgreesWithTheSummary(t *testing.T) {
	stalled := func(f *record.Frame) {
		if f.Index >= 2990 {
			f.Wake = time.Duration(3005-f.Index) * time.Millisecond
		}
	}
	hung := twoSeries()
	hung = slices.Insert(hung, len(hung)-1, &record.Batch{Series: &record.Series{ID: 2, Hung: true, MissingAtEnd: 3}})
	// These misses are judged for good long before the end, so the series then has none pending.
	early := missing(func(i int64) bool { return i == 5 || i == 900 })
	for name, c := range map[string]struct {
		batches                 []*record.Batch
		frames, misses, missing int64
	}{
		"a clean run":        {run(3000, record.End{}, clean), 3000, 0, 0},
		"a stall":            {run(3000, record.End{Unserved: 7}, stalled), 3007, 17, 0},
		"early misses":       {run(60_000, record.End{}, early), 60_000, 2, 0},
		"a series that hung": {hung, 401, 1, 3},
	} {
		var a Analyzer
		for _, b := range c.batches {
			a.Stamp(b)
			a.Add(b)
		}
		got := a.Standing
		if got.Frames != c.frames || got.Misses != c.misses || got.Missing != c.missing {
			t.Errorf("%s: %+v", name, got)
		}
		s := a.Summary()
		slower := s.AllSeries()[len(s.AllSeries())-1]
		want := slower.Latency["end_to_end"]
		if *got.P50US != want.P50 || *got.P99US != want.P99 || *got.MaxUS != want.Max || got.Series != slower.Name {
			t.Errorf("%s: %v, %v and %v, want %+v", name, *got.P50US, *got.P99US, *got.MaxUS, want)
		}
		if (got.Cause != "") != (c.misses > 0) || c.misses > 0 && got.Cause != s.Causes[0].Cause {
			t.Errorf("%s: the cause is %q, of %+v", name, got.Cause, s.Causes)
		}
	}
}

func TestAStandingHasTheChainApartAndThePipelineNearestToItsBudget(t *testing.T) {
	stack := recordtest.Stack{
		Messages: 100,
		Budget:   33500 * time.Microsecond, // Every fifth message takes 34 ms.
		Drops:    func(message, hop int) bool { return message < 3 && hop == recordtest.Planner },
	}
	budgets := map[string]float64{"/detector": 36_000, "/planner": 8000}
	var whole, part Analyzer
	for _, b := range stack.Batches() {
		if b.Series != nil {
			b.Series.BudgetUS = budgets[b.Series.Name]
		}
		whole.Stamp(b)
		whole.Add(b)
		if b.Messages == nil || b.Messages.First == 0 {
			part.Add(b)
		}
	}
	got := whole.Standing
	if got.Frames != 394 || got.Misses != 0 || got.Series != "/planner" || *got.P99US != 6000 || got.BudgetUS != 8000 {
		t.Errorf("%+v", got)
	}
	c := got.Chains[0]
	if c.Name != "camera-to-command" || c.Frames != 97 || c.Misses != 20 || c.Missing != 3 || *c.P99US != 34_000 {
		t.Errorf("%+v", c)
	}
	if whole.Summary().AsRecorded != nil || part.Summary().AsRecorded == nil {
		t.Error("only a file that lacks messages should lead with the standing")
	}
}
