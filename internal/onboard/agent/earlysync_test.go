package agent

import (
	"testing"
	"time"

	"jetlag/internal/record"
)

func TestASagSyncsAtOnceButCannotWearTheFlash(t *testing.T) {
	var early earlySync
	isDue := func(volts float64, second int) bool {
		readings := []record.Readings{{Name: "voltage.in", Unit: "V", Values: []float64{volts}}}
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
