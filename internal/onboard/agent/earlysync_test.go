package agent

import (
	"testing"
	"time"

	"jetlag/internal/record"
)

func TestASagSyncsAtOnceButCannotWearTheFlash(t *testing.T) {
	var early earlySync
	isDue := func(volts float64, second int) bool {
		readings := []record.Readings{{Name: "voltage.in", Unit: "V", AtUS: []int64{0}, Values: []float64{volts}}}
		return early.isDue(readings, time.Duration(second)*time.Second)
	}
	if isDue(5, 0) || isDue(4.95, 1) || !isDue(4.6, 2) {
		t.Error("only the sag is a warning sign")
	}
	syncs := 0
	for second := range 3600 {
		if isDue([]float64{5, 4.6}[second%2], 3+second) {
			syncs++
		}
	}
	if syncs < 60 || syncs > 70 {
		t.Errorf("%d early syncs in an hour", syncs)
	}
}

func TestWhatABoardDoesAllTheTimeSyncsOnlyAtFirst(t *testing.T) {
	var early earlySync
	isDue := func(reading int, volts, oc1, oc3 float64) bool {
		at := time.Duration(reading) * 250 * time.Millisecond
		atUS := []int64{at.Microseconds()}
		return early.isDue([]record.Readings{
			{Name: "voltage.in", Unit: "V", AtUS: atUS, Values: []float64{volts}},
			{Name: "overcurrent.oc1", AtUS: atUS, Values: []float64{oc1}},
			{Name: "overcurrent.oc3", AtUS: atUS, Values: []float64{oc3}},
		}, at)
	}
	// The battery drains, and dips by 4% with each burst of work. OC3 rises in every other minute.
	const hour = 14_400
	oc3 := 0.0
	for i := range hour {
		oc3 += float64(6 * (1 - i/240%2))
		volts := (16.8 - 3*float64(i)/hour) * []float64{1, 1, 0.96}[i%3]
		if isDue(i, volts, 0, oc3) && i > 4 {
			t.Fatalf("reading %d led to a sync", i)
		}
	}
	if !isDue(hour, 13.8, 1, oc3) || !isDue(hour+1, 13.8, 1, oc3+100) || !isDue(hour+2, 12, 1, oc3+100) {
		t.Error("a new event, a burst and a sag are still warnings")
	}
}
