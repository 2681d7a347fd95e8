package test

import (
	"io"
	"os"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestAnExistingFileIsKept(t *testing.T) {
	t.Parallel()
	u := withFakeGPU(t, "fail.cuInit=1", "code=34")
	u.write("r", "precious")
	u.start("run --backend cpu --out r").exits(2, "r exists", "--force")
	u.start("run --out r --force").exits(2, "cuInit", "STUB_LIBRARY") // a failing driver is no reason to fall back
	if got := string(must(os.ReadFile(u.path("r")))); got != "precious" {
		t.Fatalf("the file holds %q", got)
	}
	u.start("run --backend cpu --out r --force --frames 5").exits(0)
	if s := u.report("r"); s.Frames != 5 {
		t.Errorf("got %+v", s)
	}
}

func TestAFullDiskEndsTheRun(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.start("run --backend cpu --for 10m --out /dev/full").exits(2, "no space left", "--out").leavesNoWorker()

	p := u.command("sh", "-c", `ulimit -f 64; `+
		`exec "$0" run --backend cpu --rate 10 --period 100us --for 10m --resolution 10ns --json --out r`, binary)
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
	p := u.start("run --backend cpu --rate 0 --period 0 --warmup 0 --frames 60000 " +
		"--resolution 1ns --json --max-miss 50 --out pipe")
	eventually(t, "the first batch", func() bool { return must(unix.IoctlGetInt(int(pipe.Fd()), unix.TIOCINQ)) > 0 })
	eventually(t, "the worker to finish, with nobody reading", func() bool { return len(p.group()) == 1 })
	must(io.Copy(io.Discard, pipe))
	if s := p.exits(3).summary(); s.Lost == 0 || s.Frames+s.Lost != 60_000 || s.Wrong != 0 {
		t.Errorf("got %+v", s)
	}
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
