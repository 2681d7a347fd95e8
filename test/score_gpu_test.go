package test

import (
	"fmt"
	"syscall"
	"testing"
	"time"
)

// TestScoreASecondProcessOnTheGPU takes about 45 seconds. With -artifacts, it keeps its run files.
func TestScoreASecondProcessOnTheGPU(t *testing.T) {
	random := seededRandom(t)
	u := withRealGPU(t)
	u.dir = t.ArtifactDir()
	lastStart := time.Now().Add(42 * time.Second)
	// With a long period, a frame seldom waits long enough for its turn to miss.
	run := u.start("run --backend cuda --rate 2000 --period 1ms --pace hybrid --for 55s --out r")
	time.Sleep(3 * time.Second)
	var rivals []string
	for time.Now().Before(lastStart) {
		file := fmt.Sprint("rival", len(rivals))
		length := between(random, 300*time.Millisecond, 1500*time.Millisecond)
		rival := u.start("run --backend cuda --submit resident --warmup 0 --telemetry 0 --force --out", file, "--for",
			length.String())
		watchdog := time.AfterFunc(time.Until(lastStart)+5*time.Second, func() { rival.signalGroup(syscall.SIGKILL) })
		if err := rival.Wait(); err != nil {
			t.Errorf("the second process: %v\n%s", err, &rival.stderr)
			lastStart = time.Now()
		} else {
			rivals = append(rivals, file)
		}
		watchdog.Stop()
		time.Sleep(between(random, 400*time.Millisecond, time.Second))
	}
	run.signalGroup(syscall.SIGINT)
	if err := run.Wait(); err != nil {
		t.Errorf("%v\n%s", err, &run.stderr)
	}
	// A process contends from its first frame to its last, and not while it starts or ends.
	var faults []fault
	for _, file := range rivals {
		if frames := u.timedFrames(file); len(frames) > 0 {
			faults = append(faults, fault{"gpu-contention", frames[0].due, frames[len(frames)-1].end})
		}
	}
	card := scorecard{}
	card.mark(u, faults)
	fmt.Println(&u.start("why r --worst 2").exits(0).stdout)
	card.judge(t)
}
