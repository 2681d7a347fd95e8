package test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"jetlag/internal/testkit/fakecuda"
	"jetlag/internal/testkit/testenv"
)

// withTiedGPU gives a board whose synchronize takes as long as the curve says for the clock that really runs.
func withTiedGPU(t *testing.T, name string, curve func(mhz int64) time.Duration) *owner {
	u := newUser(t)
	driver := fakecuda.New(t, "hold_us=-1")
	u.env = append(u.env, driver.Env())
	o := withBoard(u, name)
	tie := func() { _ = driver.SetSyncDelay(curve(o.GPUClock() / 1e6)) }
	tie()
	o.OnChange(tie)
	return o
}

var tk1Curve = map[int64]time.Duration{
	72:  250 * time.Microsecond,
	252: 120 * time.Microsecond,
	540: 50 * time.Microsecond,
	852: 10 * time.Microsecond,
}

func TestASweepRecoversTheCurve(t *testing.T) {
	t.Parallel()
	o := withTiedGPU(t, "tk1", func(mhz int64) time.Duration { return tk1Curve[mhz] })
	sweep := o.do("sweep --work empty --gpu 72,252,540,852 --rounds 3 --frames 150 --settle 20ms --json").exits(0)
	s := decode[sweepSummary](sweep)
	// The fake spins for its delay, so no frame is faster, and a busy machine slows fewer than half of them.
	slower := 2 * tk1Curve[72]
	for i, mhz := range []int64{72, 252, 540, 852} {
		p := s.Profiles[i]
		sync := time.Duration(p.Figures["sync_us"].Value * 1000)
		t.Logf("%s: %v", p.Name, sync)
		if sync < tk1Curve[mhz] || sync >= slower || p.Frames != 450 ||
			p.Clocks["gpu"].Achieved.Mean != float64(mhz) || !*p.Clocks["gpu"].Reached {
			t.Errorf("%d MHz: %+v", mhz, p)
		}
		if _, ok := p.Figures["watts"]; ok {
			t.Error("a TK1 has no power monitor")
		}
		slower = tk1Curve[mhz]
	}
	for round := range slices.Chunk(s.Manifest.Sweep.Order, 4) {
		if !slices.Equal(slices.Sorted(slices.Values(round)), []int{0, 1, 2, 3}) {
			t.Errorf("order %v", s.Manifest.Sweep.Order)
		}
	}
	o.awaitRestored()
}

// These delays dwarf any noise of the machine, so that the verdicts are sure.
const coarseSweep = " --work empty --device-time off --period 50ms --budget 200ms " +
	"--frames 8 --rounds 2 --settle 0 --max-miss 50 --out r"

func slowBelow(threshold int64) func(int64) time.Duration {
	return func(mhz int64) time.Duration {
		if mhz < threshold {
			return 201 * time.Millisecond
		}
		return 0
	}
}

func TestASweepPicksByPower(t *testing.T) {
	// The race detector makes the fake board so slow that, beside other tests, its power may never be read in time.
	if !testenv.Race {
		t.Parallel()
	}
	o := withTiedGPU(t, "orin-nano-jp6", slowBelow(408))
	o.Remove("/sys/class/thermal") // so that the power is read sooner
	o.Remove("/sys/class/hwmon")
	o.write("both.toml", "gpu = '408MHz'\nemc = 'max'")
	o.write("high.toml", "gpu = '510MHz'")
	o.do("sweep --profiles max,both.toml,high.toml,current --save pick.toml"+coarseSweep).
		exits(0, "(profiles: 4, rounds for each: 2)", "missed is high.")
	o.awaitRestored()
	s := decode[sweepSummary](o.start("report r --json").exits(0))
	// By the fake's model, the faster memory costs 0.9 W, and the faster GPU 0.4 W.
	for i, want := range map[int]float64{1: 6.065, 2: 5.56, 3: 4.76} {
		f := s.Profiles[i].Figures
		if f["watts"].Value < want-0.01 || f["watts"].High > want+0.01 ||
			f["millijoules_per_frame"].Value < 50*(want-0.01) {
			t.Errorf("%s: %+v, want %v W", s.Profiles[i].Name, f, want)
		}
	}
	if s.Pick.Name != "high" || s.Pick.By != "power" || s.Rounds != 8 || !s.Complete {
		t.Errorf("%+v", s)
	}
	o.do("clocks apply pick.toml").exits(0)
	if o.GPUClock() != 510e6 {
		t.Errorf("the saved pick gives %d Hz", o.GPUClock())
	}
	rounds := table(&o.start("report r --format csv").exits(0).stdout)["round"]
	if len(rounds) != 64 || rounds[63] != "8" {
		t.Errorf("rounds %v", rounds)
	}
}

func TestASweepPicksByClocksWithoutAMonitor(t *testing.T) {
	t.Parallel()
	o := withTiedGPU(t, "tk1", slowBelow(540))
	o.do("sweep --gpu 852,540,72 --emc 924,396"+strings.Replace(coarseSweep, "--rounds 2", "--rounds 1", 1)).
		exits(0, "missed is gpu=540MHz+emc=396MHz.", "No power was measured")
	o.awaitRestored()
}

func TestAClockThatFallsShortIsReported(t *testing.T) {
	t.Parallel()
	o := withTiedGPU(t, "orin-nano-jp6", slowBelow(612))
	o.StickGPU(408e6)
	o.do("sweep --gpu 612 --save pick.toml --work empty --device-time off "+
		"--period 50ms --budget 200ms --frames 2 --rounds 5 --settle 0 --max-miss 10").
		exits(1, "No profile holds", "gpu 408 MHz, NOT the requested 612", "pick.toml was not written")
	o.awaitRestored()
}

func TestADrySweepSaysWhatItWouldDo(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "thor-jp7")
	o.do("sweep --dry-run").exits(0, "a search among", "max would write", "gpu=315MHz+cpu=", "gpu=1386MHz+cpu=")
	// Each of the ten rounds has 1,000 frames, and 1.5 s to start and to settle.
	o.do("sweep --dry-run --gpu 315,1386 --period 50ms --rate 10").
		exits(0, "about 8m35s (profiles: 2, rounds for each: 5)")
	for list, want := range map[string]int{"max": 1, "min,max": 2} {
		dryRun := o.do("sweep --dry-run --json --profiles " + list).exits(0)
		s := decode[struct{ Profiles []struct{ Changes []any } }](dryRun)
		if len(s.Profiles) != want || len(s.Profiles[0].Changes) == 0 {
			t.Errorf("%s: %+v", list, s)
		}
	}
	if len(o.Writes()) > 0 {
		t.Error(o.Writes())
	}
}
