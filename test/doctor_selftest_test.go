package test

import (
	"testing"
)

type checks struct {
	Checks []struct{ Area, Name, Result, Detail string }
}

func (c checks) count() map[string]int {
	counts := map[string]int{}
	for _, check := range c.Checks {
		counts[check.Area+" "+check.Result]++
	}
	return counts
}

func TestSelftestFindsWrongResultsAndUnitsAndTouchesNoKnobUnasked(t *testing.T) {
	t.Parallel()
	o := withBoard(withFakeGPU(t, "fail.copy_out=1", "graphs=0"), "orin-nano-jp6")
	o.Set(orinVolts, "5000000")
	o.do("selftest --frames 1 --bundle b.json").
		exits(2, "5000 V is not plausible", "FAILED --memory pinned --submit stream", "with the bundle")
	// Of 57 strategies, 22 need graphs, and 18 of the others copy their result back. Three of the zones are powered
	// off.
	got := decodeFile[checks](t, o.path("b.json")).count()
	if got["strategy passed"] != 17 || got["strategy failed"] != 18 ||
		got["strategy skipped"] != 22 || got["sensor skipped"] != 3 || len(o.Writes()) > 0 {
		t.Errorf("%v, writes %v", got, o.Writes())
	}
}

func TestSelftestFailsAGPUThatRefusesToWork(t *testing.T) {
	t.Parallel()
	o := withBoard(withFakeGPU(t, "fail.cuInit=1", "code=801"), "tk1")
	got := decode[checks](o.do("selftest --json --bundle b.json").exits(2, "checks failed")).count()
	if got["strategy failed"] != 1 || got["strategy skipped"] != 0 {
		t.Errorf("got %v", got)
	}
}

func TestSelftestRestoresEachKnob(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"tk1", "nano-jp4"} {
		o := withBoard(withFakeGPU(t, "fail.cuInit=1"), name)
		got := decode[checks](o.do("selftest --knobs --json --bundle b.json").exits(2, "1 of", "checks failed"))
		if counts := got.count(); counts["knob passed"] < 7 || counts["strategy failed"] != 1 {
			t.Errorf("%s: %+v", name, got)
		}
		o.awaitRestored()
	}
	o := withBoard(newUser(t), "tk1")
	o.Deny()
	o.do("selftest --knobs").exits(2, "run it with sudo")
}
