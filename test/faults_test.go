package test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const longRun = "run --rate 10 --for 10m --json --out r"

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

func TestDriverFaultsKeepEveryFrameBeforeThem(t *testing.T) {
	t.Parallel()
	// One synchronize clears the surface, so the 52nd belongs to frame 50.
	for fault, want := range map[string]string{"fail": "CUDA_ERROR_ILLEGAL_ADDRESS", "crash": "worker process died", "hang": "has hung"} {
		u := withFakeGPU(t, fault+".cuStreamSynchronize=52", "code=700")
		p := u.start(longRun+" --warmup 0 --device-time off --hang-timeout 1s --max-miss 100").exits(2, want)
		p.leavesNoWorker()
		for _, s := range []summary{p.summary(), u.report("r")} {
			if s.Frames-s.Unserved != 50 || (s.Unserved > 900) != (fault == "hang") || s.Complete || s.Verdict == "pass" || !strings.Contains(fmt.Sprint(s.Problems), want) {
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

func TestAnInterruptEndsARunWhoseOutputIsBlocked(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	if err := unix.Mkfifo(u.path("pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	p := u.start("run --backend cpu --rate 0 --for 10m --out pipe")
	eventually(t, "the worker", func() bool { return len(p.group()) == 2 })
	time.Sleep(time.Second)
	p.signalGroup(syscall.SIGTERM)
	p.exits(2).leavesNoWorker()
}

func TestAWrongResultFailsTheRun(t *testing.T) {
	t.Parallel()
	u := withFakeGPU(t, "fail.copy_out=31")
	run := "run --rate 10 --frames 100 --warmup 0 --device-time off --json "
	if s := u.start(run+"--verify --out r").exits(2, "wrong result", "frame 30").summary(); s.Wrong != 70 || s.Checked != 100 {
		t.Errorf("all: %+v", s)
	}
	if s := u.start(run).exits(2, "frame 34").summary(); s.Wrong != 4 || s.Checked != 6 {
		t.Errorf("a sample: %+v", s)
	}
	u.start("report r --max-miss 100").exits(1, "WRONG RESULTS: 70 frames")
}

func TestAFullDiskEndsTheRun(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.start("run --backend cpu --for 10m --out /dev/full").exits(2, "no space left", "--out").leavesNoWorker()

	p := u.command("sh", "-c", `ulimit -f 64; exec "$0" run --backend cpu --rate 10 --period 100us --for 10m --resolution 10ns --json --out r`, binary)
	said := p.start().exits(2, "file too large").summary()
	p.leavesNoWorker()
	if s := u.report("r"); s.Complete || said.Complete || s.Frames == 0 || s.Frames != said.Frames {
		t.Errorf("run said %+v\nand report %+v", said, s)
	}
}

func TestAStalledDiskLosesSamplesButDelaysNoFrame(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	if err := unix.Mkfifo(u.path("pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	pipe := must(os.OpenFile(u.path("pipe"), os.O_RDONLY|unix.O_NONBLOCK, 0))
	defer pipe.Close()
	must(unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, 4096))
	p := u.start("run --backend cpu --rate 0 --period 0 --warmup 0 --frames 60000 --resolution 1ns --json --max-miss 50 --out pipe")
	eventually(t, "the first batch", func() bool { return must(unix.IoctlGetInt(int(pipe.Fd()), unix.TIOCINQ)) > 0 })
	eventually(t, "the worker to finish, with nobody reading", func() bool { return len(p.group()) == 1 })
	must(io.Copy(io.Discard, pipe))
	if s := p.exits(3).summary(); s.Lost == 0 || s.Frames+s.Lost != 60_000 || s.Wrong != 0 {
		t.Errorf("got %+v", s)
	}
}
