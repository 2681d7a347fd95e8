package test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"jetlag/internal/testkit/fakecuda"
	"jetlag/internal/testkit/orinreplay"
)

func TestASweepSearchesAReplayedOrin(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	driver := fakecuda.New(t, "hold_us=-1")
	u.env = append(u.env, driver.Env())
	o := withBoard(u, orinreplay.BoardName)
	o.Remove("/sys/class/thermal") // so that the power is read sooner
	o.SetPowerMode(orinreplay.PowerMode)
	o.began = o.State()
	orin := orinreplay.Load(t, "mobilenet")
	orin.Drive(o.Board, driver, 40*time.Millisecond)

	// Any clocks hold this budget, however busy the machine is. Tight ones are tested in virtual time.
	sweep := o.do("sweep --emc all --work empty --device-time off --period 40ms --budget 20s --max-miss 90 "+
		"--frames 6 --rounds 1 --settle 0 --save pick.toml --out r").
		exits(0, "a search among 448 settings", "The cheapest setting that holds", "Against max", "untried")
	o.awaitRestored()
	answer, _, _ := strings.Cut(sweep.stdout.String(), "\n\n")
	if again := o.start("report r").exits(0).stdout.String(); !strings.HasPrefix(again, answer) {
		t.Errorf("the sweep said\n%s\nand its report\n%s", answer, again)
	}
	for _, format := range []string{"html", "markdown"} {
		o.start("report r --format "+format).exits(0, "Against max")
	}
	o.start("report r --budget 1ms --max-miss 1").exits(1, "No setting holds", "is over by")

	o.do("clocks apply pick.toml").exits(0)
	clocks := orinreplay.ClocksOf(o.Board)
	trace, _ := orin.Trace(clocks)
	s := decode[sweepSummary](o.start("report r --json").exits(0))
	for _, p := range s.Profiles {
		took := time.Duration(p.Figures["sync_us"].Value) * time.Microsecond
		if p.Name == s.Pick.Name && (clocks.GPU != 306 || took < slices.Min(trace)-time.Millisecond) {
			t.Errorf("%s gives %v and took %v, and its trace at least %v", p.Name, clocks, took, slices.Min(trace))
		}
	}
}

func TestASearchFreesClocksThatWerePinned(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "orin-nano-jp6")
	ofProgram := append(o.args("sweep --dry-run --budget 20ms"), "--", "true")
	o.command(binary, ofProgram...).start().exits(0, "if the program runs at 30 Hz", "current")
	o.JetsonClocks()
	o.do("sweep --dry-run").exits(0, "governors would write")
}
