package test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"jetlag/internal/testkit/fakecuda"
)

// TestScoreTheBoardsFaults shows that the right sensor is read at the right time. It cannot show that a real board
// behaves so.
func TestScoreTheBoardsFaults(t *testing.T) {
	skipUnlessScoring(t)
	card := scorecard{}
	t.Run("sensors", func(t *testing.T) {
		random := seededRandom(t)
		u := newUser(t)
		u.dir = t.ArtifactDir()
		card.mark(u, faultsOfABoard(u, random))
	})
	t.Run("idle", func(t *testing.T) {
		random := seededRandom(t)
		d := newDeveloper(t)
		card.mark(d.user, idleWakes(d, random))
	})
	card.judge(t)
}

const scoreBoard = "orin-nano-jp6"

// gatingBoard can gate its GPU, which an Orin Nano cannot.
const gatingBoard = "orin-agx-jp5"

func faultsOfABoard(u *user, random *rand.Rand) []fault {
	driver := fakecuda.New(u.t, "hold_us=-1")
	u.env = append(u.env, driver.Env())
	_ = driver.SetSyncDelay(gpuTime)
	o := withBoard(u, scoreBoard)
	o.JetsonClocks()
	sensor := func(name string) string {
		return strings.TrimPrefix(must(filepath.Glob(o.root + "/sys/class/hwmon/*/" + name))[0], o.root)
	}
	volts := sensor("in1_input")
	overCurrents := sensor("oc1_event_cnt")
	events := 0
	slowing := func(cause string, begin, end func()) injector {
		return injector{cause, func(size time.Duration) {
			begin()
			_ = driver.SetSyncDelay(between(random, scoreBudget, 2*scoreBudget))
			hold(size)
			_ = driver.SetSyncDelay(gpuTime)
			end()
		}}
	}
	overCurrent := func() {
		events++
		o.Set(overCurrents, fmt.Sprintln(events))
	}
	// Each miss is an incident here, and at this period they all fit in the list.
	run := o.do("run --backend cuda --work empty --device-time off --for 1m --out r " +
		"--priority 10 --period 20ms --budget " + scoreBudget.String())
	o.awaitFrames()
	plan := faultPlan{
		each:  6,
		size:  [2]time.Duration{100 * time.Millisecond, 1500 * time.Millisecond},
		pause: [2]time.Duration{200 * time.Millisecond, 600 * time.Millisecond},
	}
	return plan.injectInto(run, random,
		slowing("gpu-clock", func() { o.StickGPU(306e6) }, func() { o.StickGPU(0) }),
		slowing("thermal", func() { o.Throttle(306e6, 0) }, func() { o.Throttle(0, 0) }),
		slowing("under-voltage", func() { o.Set(volts, "4600\n") }, func() { o.Set(volts, "5000\n") }),
		// The count rises once, as the limit is crossed, however long the clocks then stay cut.
		slowing("over-current", overCurrent, func() {}))
}

// idleWakes has a program rest for longer than the board's delay for rail gating, and its next wait take longer.
func idleWakes(d *developer, random *rand.Rand) []fault {
	steady := repeat(40, "sleep 4000;"+frameStart+frameEnd)
	script := steady
	for range 8 {
		rest := between(random, 500*time.Millisecond, 800*time.Millisecond)
		wake := between(random, scoreBudget, 50*time.Millisecond)
		slowWake := mistake{"idle-wake", "cuStreamSynchronize sleep=%d"}.script(wake)
		script += fmt.Sprintf("sleep %d;", rest.Microseconds()) + slowWake + steady
	}
	return ownFaults(d.watchInRealTime(withBoard(d.user, gatingBoard).args("--budget "+scoreBudget.String()), script))
}
