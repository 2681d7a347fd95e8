package agent

import (
	"testing"
	"time"

	"jetlag/internal/record"
)

func TestASagSyncsAtOnceButCannotWearTheFlash(t *testing.T) {
	var a alarm
	rings := func(volts float64, second int) bool {
		return a.rings([]record.Readings{{Name: "voltage.in", Unit: "V", Values: []float64{volts}}}, time.Duration(second)*time.Second)
	}
	if rings(5, 0) || rings(4.95, 1) || !rings(4.6, 2) {
		t.Error("only the sag is an omen")
	}
	syncs := 0
	for second := range 3600 {
		if rings([]float64{5, 4.6}[second%2], 3+second) {
			syncs++
		}
	}
	if syncs < 60 || syncs > 70 {
		t.Errorf("%d early syncs in an hour", syncs)
	}
}
