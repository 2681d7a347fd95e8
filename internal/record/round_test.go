package record

import (
	"reflect"
	"testing"
)

func TestARunComesOutOfARoundAsItWentIn(t *testing.T) {
	for _, b := range []Batch{
		{Kind: KindFrames, Frames: someBatches(1, 3)[0].Frames},
		{Kind: KindTelemetry, Telemetry: []Readings{{Name: "temp.gpu", AtUS: []int64{5}, Values: []float64{50}}}},
		{Kind: KindSeries, Series: &Series{ID: 1, Name: "detector", Hung: true}},
		{Kind: KindEnd, End: &End{Unserved: 2}, Tally: &Tally{Served: 7, Wrong: 1}},
	} {
		b.Seq = 4
		kept, ok := IntoRound(3, b)
		if !ok || kept.InRound != 3 || kept.End != nil {
			t.Errorf("a batch of kind %s went in as %+v, %v", b.Kind, kept, ok)
		}
		if got := OutOfRound(&kept, 4); !reflect.DeepEqual(got, b) {
			t.Errorf("got %+v, want %+v", got, b)
		}
	}
}

func TestARoundLeavesOutWhatIsBulkyOrUnfinished(t *testing.T) {
	for _, b := range []Batch{
		{Kind: KindManifest, Manifest: &Manifest{}},
		{Kind: KindTally, Tally: &Tally{}},
		{Kind: KindEvidence, Evidence: []Evidence{{}}},
		{Kind: KindEnd, End: &End{Interrupted: true}, Tally: &Tally{}},
	} {
		if _, ok := IntoRound(1, b); ok {
			t.Errorf("it keeps %+v", b)
		}
	}
	series := &Series{Findings: []Finding{{}}, Examples: []Example{{}}}
	kept, _ := IntoRound(1, Batch{Kind: KindSeries, Series: series})
	if kept.Series.Findings != nil || kept.Series.Examples != nil || series.Findings == nil {
		t.Errorf("it keeps %+v, and leaves %+v", kept.Series, series)
	}
}
