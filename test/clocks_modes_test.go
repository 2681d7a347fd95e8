package test

import "testing"

func TestASweepWakesAColdGPUAndTriesPowerModes(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "orin-nano-jp6")
	o.do("clocks list").exits(0, "mode:15W, mode:25W, mode:MAXN_SUPER, mode:7W")
	o.ColdGPU()
	const sweep = "sweep --json --force --out s --rounds 1 --frames 3 --settle 0 --backend cpu --rate 10 "
	o.do(sweep+"--profiles mode:25W --gpu all").exits(2, "lets emc run at 3199MHz")

	o.ColdGPU()
	got := decode[struct {
		Profiles []struct {
			Name   string
			Frames int
		}
	}](o.do(sweep + "--profiles mode:7W,mode:15W").exits(0))
	if len(got.Profiles) != 2 || got.Profiles[0].Name != "mode:7W" || got.Profiles[1].Frames != 3 {
		t.Errorf("the sweep has %+v", got)
	}
	o.awaitRestored()
}
