package main

import (
	"fmt"
	"syscall"
	"testing"
	"time"
)

// TestScoreASecondProcessOnTheGPU takes under 40 seconds. With -artifacts, it keeps its run files.
func TestScoreASecondProcessOnTheGPU(t *testing.T) {
	// At 1 kHz, frames queue behind a turn of the other process. The long period shows each wait alone.
	for name, schedule := range map[string]string{"queued": "--period 1ms", "single": "--period 5ms --budget 300us"} {
		t.Run(name, func(t *testing.T) { scoreASecondProcess(t, schedule) })
	}
}

func scoreASecondProcess(t *testing.T, schedule string) {
	random, u := dice(t), withRealGPU(t)
	u.dir = t.ArtifactDir()
	lastStart := time.Now().Add(12 * time.Second)
	run := u.start("run --backend cuda --rate 2000 --pace hybrid --for 17s --out r " + schedule)
	time.Sleep(3 * time.Second)
	var rivals []string
	for time.Now().Before(lastStart) {
		file := fmt.Sprint("rival", len(rivals))
		rival := u.start("run --backend cuda --submit resident --warmup 0 --telemetry 0 --force --out", file, "--for", between(random, 300*time.Millisecond, 1500*time.Millisecond).String())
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
