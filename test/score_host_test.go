package test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// TestScoreTheHostsFaults gives the loops real-time priority where the fault allows, to keep the machine's other work
// out of it.
func TestScoreTheHostsFaults(t *testing.T) {
	skipUnlessScoring(t)
	card := scorecard{}
	for _, c := range []struct {
		name string
		play func(*developer, *rand.Rand) []fault
	}{
		{"watch", faultsInAProgram},
		{"node", faultsInANode},
		{"run", faultsInARun},
		{"burst", bursts},
		{"shared", sharedCore},
		{"quota", spentQuota},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := newDeveloper(t)
			d.dir = t.ArtifactDir()
			withBusyBoard(d.user)
			card.mark(d.user, c.play(d, seededRandom(t)))
		})
	}
	card.judge(t)
}

const (
	scorePeriod  = 5 * time.Millisecond
	scoreBudget  = 4 * time.Millisecond
	longestFault = 300 * time.Millisecond
)

var (
	scorePace  = fmt.Sprintf(" --period %v --budget %v", scorePeriod, scoreBudget) + onBusyBoard
	scoreRun   = "run --backend cpu --rate 1000 --for 1m --out r --cpu " + loopCore + scorePace
	faultPause = [2]time.Duration{50 * time.Millisecond, 200 * time.Millisecond}
)

func faultsInARun(d *developer, random *rand.Rand) []fault {
	run := d.start(scoreRun + " --priority 10")
	d.awaitFrames()
	plan := faultPlan{each: 20, size: [2]time.Duration{scoreBudget, longestFault}, pause: faultPause}
	return plan.injectInto(run, random, d.hog(), stopping(run.worker()), stopping(-run.Process.Pid))
}

// bursts plays a scene with bursts of events. The scene decides when they come, so their times are taken from the
// frames' sizes.
func bursts(d *developer, random *rand.Rand) (faults []fault) {
	size := 50_000 + random.IntN(80_000)
	line := fmt.Sprintf("%s --priority 10 --period 2ms --budget 1ms --for 6s --burst %d --burst-every 300ms --seed %d",
		scoreRun, size, random.Uint32())
	d.start(line).exits(0)
	inBurst := false
	for _, f := range d.timedFrames("r") {
		if f.events == size && !inBurst {
			faults = append(faults, fault{cause: "input-burst", from: f.due})
		}
		inBurst = f.events == size
		if inBurst {
			faults[len(faults)-1].to = f.end
		}
	}
	return faults
}

// sharedCore has a hog of the loop's own priority, which makes many short stalls where the other makes a long one.
func sharedCore(d *developer, random *rand.Rand) []fault {
	favoured := strings.Fields("chrt -o 0 nice -n -20")
	run := d.through(append(favoured, binary), strings.Fields(scoreRun+" --pace busy --budget 2ms")...).start()
	d.awaitFrames()
	plan := faultPlan{each: 15, size: [2]time.Duration{20 * time.Millisecond, time.Second}, pause: faultPause}
	return plan.injectInto(run, random, d.spinning("cpu-contention", append(favoured, "taskset", "-c", loopCore)...))
}

// spentQuota has all of jetlag in a cgroup, as in a container, and a neighbour there that uses up the quota on another
// core.
func spentQuota(d *developer, random *rand.Rand) []fault {
	inGroup := withQuota(d.t)
	run := d.through(slices.Concat(inGroup, []string{binary}), strings.Fields(scoreRun)...).start()
	d.awaitFrames()
	neighbour := d.spinning("cpu-quota", append(inGroup, "taskset", "-c", "0")...)
	plan := faultPlan{each: 20, size: [2]time.Duration{30 * time.Millisecond, longestFault}, pause: faultPause}
	return plan.injectInto(run, random, injector{"cpu-quota", func(size time.Duration) {
		neighbour.do(size)
		hold(quotaPeriod) // the quota stays spent until then
	}})
}
