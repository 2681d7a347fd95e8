package test

import (
	"syscall"
	"testing"
	"time"
)

func checkStop(t *testing.T, u *user) {
	p := u.start("run --rate 10 --frames 4000 --json --out r")
	u.awaitFrames()
	p.signalGroup(syscall.SIGSTOP)
	time.Sleep(200 * time.Millisecond)
	p.signalGroup(syscall.SIGCONT)
	s := p.exits(0).summary()
	t.Logf("%d misses, %d in a row, the worst %.0f µs", s.Misses, s.LongestMissRun, s.Latency["end_to_end"].Max)
	// A busy machine only adds misses, but may take a moment to deliver the signal.
	if s.Frames != 4000 || s.LongestMissRun < 150 || s.Lost != 0 || !s.Complete {
		t.Errorf("got %+v", s)
	}
}

func TestAStallIsAMissForEachPeriod(t *testing.T) { checkStop(t, withFakeGPU(t)) }

func TestGPUStallIsAMissForEachPeriod(t *testing.T) { checkStop(t, withRealGPU(t)) }

func TestAStoppedWorkerIsNoHungGPU(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	p := u.start(longRun + " --backend cpu --hang-timeout 1s")
	u.awaitFrames()
	_ = syscall.Kill(p.worker(), syscall.SIGSTOP)
	time.Sleep(1500 * time.Millisecond)
	// It cannot end by itself now, and the frames that fell due meanwhile must not vanish.
	_ = p.Process.Signal(syscall.SIGTERM)
	if s := p.exits(0).summary(); s.Unserved < 1400 || s.Misses < s.Unserved || !s.Complete {
		t.Errorf("got %+v", s)
	}
	p.leavesNoWorker()
}

func TestAnInterruptLeavesAWholeFile(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		u := withFakeGPU(t)
		p := u.start(longRun + " --budget 1m --max-miss 50")
		seen := u.awaitFrames()
		p.signalGroup(signal)
		p.signalGroup(signal)
		s := p.exits(3).summary()
		if !s.Complete || !s.Interrupted || s.Frames < seen || s.Frames > 100_000 || u.report("r").Frames != s.Frames {
			t.Errorf("%v: %+v", signal, s)
		}
		p.leavesNoWorker()
	}
}

func checkKill(t *testing.T, u *user) {
	p := u.start(longRun)
	seen := u.awaitFrames()
	_ = p.Process.Kill()
	p.exits(-1).leavesNoWorker()
	if s := u.report("r"); s.Complete || s.Frames < seen {
		t.Errorf("got %+v", s)
	}
	u.start("report r --max-miss 100").exits(3, "INCOMPLETE", "no end mark")
}

func TestKillLeavesAFileAndNoWorker(t *testing.T) { t.Parallel(); checkKill(t, withFakeGPU(t)) }

func TestGPUKillLeavesAFileAndNoWorker(t *testing.T) { checkKill(t, withRealGPU(t)) }
