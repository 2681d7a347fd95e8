package test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestDriverFaultsKeepEveryFrameBeforeThem(t *testing.T) {
	t.Parallel()
	// One synchronize clears the surface, so the 52nd belongs to frame 50.
	for fault, want := range map[string]string{
		"fail":  "CUDA_ERROR_ILLEGAL_ADDRESS",
		"crash": "worker process died",
		"hang":  "has hung",
	} {
		u := withFakeGPU(t, fault+".cuStreamSynchronize=52", "code=700")
		p := u.start(longRun+" --warmup 0 --device-time off --hang-timeout 1s --max-miss 100").exits(2, want)
		p.leavesNoWorker()
		for _, s := range []summary{p.summary(), u.report("r")} {
			if s.Frames-s.Unserved != 50 || (s.Unserved > 900) != (fault == "hang") || s.Complete ||
				s.Verdict == "pass" || !strings.Contains(fmt.Sprint(s.Problems), want) {
				t.Errorf("%s: %+v", fault, s)
			}
		}
	}
}

func TestADriverThatHangsAtEitherEnd(t *testing.T) {
	t.Parallel()
	withFakeGPU(t, "hang.cuInit=1").start(longRun+" --hang-timeout 100ms").exits(2, "did not start").leavesNoWorker()
	p := withFakeGPU(t, "hang.cuCtxDestroy_v2=1").start("run --frames 5 --json").exits(0)
	p.leavesNoWorker()
	if p.summary().Frames != 5 || !p.summary().Complete {
		t.Errorf("got %+v", p.summary())
	}
}

func TestInterruptingAHungGPUIsStillAHang(t *testing.T) {
	t.Parallel()
	u := withFakeGPU(t, "hang.cuStreamSynchronize=400")
	p := u.start(longRun + " --period 0 --warmup 0 --budget 1m --hang-timeout 1h --max-miss 50")
	u.awaitFrames()
	eventually(t, "the hang", func() bool { return u.report("r").Frames > 380 })
	time.Sleep(500 * time.Millisecond)
	p.signalGroup(syscall.SIGINT)
	if s := p.exits(2, "has hung").summary(); s.Complete || s.Verdict == "pass" {
		t.Errorf("got %+v", s)
	}
	p.leavesNoWorker()
}

func TestAWrongResultFailsTheRun(t *testing.T) {
	t.Parallel()
	u := withFakeGPU(t, "fail.copy_out=31")
	run := "run --rate 10 --frames 100 --warmup 0 --device-time off --json "
	s := u.start(run+"--verify --out r").exits(2, "wrong result", "frame 30").summary()
	if s.Wrong != 70 || s.Checked != 100 {
		t.Errorf("all: %+v", s)
	}
	s = u.start(run).exits(2, "frame 34").summary()
	if s.Wrong != 4 || s.Checked != 6 {
		t.Errorf("a sample: %+v", s)
	}
	u.start("report r --max-miss 100").exits(1, "WRONG RESULTS: 70 frames")
}
