package test

import (
	"fmt"
	"math/rand/v2"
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

func faultsOfABoard(u *user, random *rand.Rand) []fault {
	driver := fakecuda.New(u.t, "hold_us=-1")
	u.env = append(u.env, driver.Env())
	_ = driver.SetSyncDelay(gpuTime)
	b := withBusyBoard(u)
	slowing := func(cause string, begin, end func()) injector {
		return injector{cause, func(size time.Duration) {
			begin()
			_ = driver.SetSyncDelay(between(random, scoreBudget, 2*scoreBudget))
			hold(size)
			_ = driver.SetSyncDelay(gpuTime)
			end()
		}}
	}
	showing := func(cause string, file signalFile, faulty, normal int64) injector {
		return slowing(cause, func() { file.set(faulty) }, func() { file.set(normal) })
	}
	var events int64
	overCurrent := func() {
		events++
		b.oc1.set(events)
	}
	// Each miss is an incident here, and at this period they all fit in the list.
	run := u.start("run --backend cuda --work empty --device-time off --for 1m --out r " +
		"--priority 10 --period 25ms --budget " + scoreBudget.String() + onBusyBoard)
	u.awaitFrames()
	plan := faultPlan{
		each:  5,
		size:  [2]time.Duration{100 * time.Millisecond, 1500 * time.Millisecond},
		pause: [2]time.Duration{200 * time.Millisecond, 600 * time.Millisecond},
	}
	return plan.injectInto(run, random,
		showing("gpu-clock", b.gpuClock, 306_000_000, busyGPUHz),
		showing("memory-clock", b.memoryClock, 2_133_000_000, busyMemoryHz),
		showing("memory-bandwidth", b.memoryActivity, 37*memoryPercent, 8*memoryPercent),
		showing("thermal", b.cooling, 3, 0),
		slowing("under-voltage", func() { b.sagging.Store(true) }, func() { b.sagging.Store(false) }),
		// A count rises once, as the limit is crossed, however long the clocks then stay cut.
		slowing("over-current", overCurrent, func() {}),
		slowing("over-current", func() { b.oc3.Add(40) }, func() {}))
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
	withBusyBoard(d.user)
	return ownFaults(d.watchInRealTime(strings.Fields("--budget "+scoreBudget.String()+onBusyBoard), script))
}
