package orinreplay

import (
	"math"
	"slices"
	"testing"
	"time"

	"jetlag/internal/testkit/fakeboard"
	"jetlag/internal/testkit/fakecuda"
)

func TestTheReplayHasTheAuthorsFigures(t *testing.T) {
	o := Load(t, "mobilenet")
	for c, want := range map[Clocks]int{{1020, 2133, TopCPU}: 0, {918, 2133, TopCPU}: 50, {816, 3199, TopCPU}: 3} {
		late := slices.DeleteFunc(o.Play(c, 300), func(d time.Duration) bool { return d <= 5*time.Millisecond })
		if _, origin := o.Trace(c); len(late) != want || origin != Measured {
			t.Errorf("%v: %d %s frames are over 5 ms, want %d", c, len(late), origin, want)
		}
	}
	fast, origin := o.Watts(Clocks{1020, 3199, TopCPU})
	slow, _ := o.Watts(Clocks{1020, 2133, TopCPU})
	if math.Abs(fast-7.38) > 0.01 || math.Abs(fast-slow-1.04) > 0.01 || origin != Measured {
		t.Errorf("%v W and %v W, %s", fast, slow, origin)
	}
}

func TestWhatWasNotMeasuredIsLabelled(t *testing.T) {
	o := Load(t, "vit")
	for _, c := range []Clocks{{918, 204, TopCPU}, {1020, 2133, 729.6}} {
		_, frames := o.Trace(c)
		if _, power := o.Watts(c); frames != Modelled || power != Modelled {
			t.Errorf("%v: the frames are %s, and the power is %s", c, frames, power)
		}
	}
}

func TestABoardFollowsTheReplay(t *testing.T) {
	board := fakeboard.New(t, BoardName)
	board.SetPowerMode(PowerMode)
	Load(t, "mobilenet").Drive(board, fakecuda.New(t), time.Millisecond)
	began := time.Now()
	err := board.Write("/sys/class/devfreq/17000000.gpu/min_freq", "1020000000")
	if took := time.Since(began); err != nil || took < 3*time.Millisecond {
		t.Errorf("a write of the GPU's clock took %v: %v", took, err)
	}
	board.JetsonClocks()
	if got, _ := board.Read("/sys/class/hwmon/hwmon1/curr1_input"); got != "1477\n" { // 7.385 W at 5 V
		t.Errorf("%q mA at %v", got, ClocksOf(board))
	}
}
