package analysis

import (
	"testing"

	"jetlag/internal/record"
)

// A slow link sends the seconds with misses first. Here 5% of those frames missed, and 0.005% of the run's.
func TestTheWorstSecondAloneDoesNotFailARun(t *testing.T) {
	for name, pipeline := range map[string]int{"a run": 0, "a watched program": 1} {
		batches := run(1000, record.End{}, func(f *record.Frame) {
			f.Series = pipeline
			missing(func(i int64) bool { return i%20 == 0 })(f)
		})
		batches[1].Frames.Series = pipeline
		judged := func() Verdict {
			s := summarize(batches)
			if s.Watched != nil {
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
			{Seq: 1, Telemetry: []record.Readings{{Name: "temp.gpu", AtUS: []int64{0, 5e6}, Values: []float64{40, 50}}}},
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
