package test

import (
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"jetlag/internal/record"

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

func TestRunProbeAndSweepStopWithAWholeFileBeforeTheDiskIsFull(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string]string{
		"run":   "--backend cpu --rate 10 --period 10ms --for 10m",
		"probe": "--rounds 50 --period 20ms --sections empty",
		"sweep": "--backend cpu --rate 10 --period 10ms --frames 50 --rounds 100 --settle 0 --gpu all",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := withBoard(withFakeGPU(t), "orin-nano-jp6")
			o.mountSmallDisk()
			p := o.do(name + " --out disk/r " + flags)
			eventually(t, "frames in the file", func() bool { return readRunFile(o.path("disk/r")).frames > 0 })
			o.nearlyFillDisk()
			p.exits(2, "kB left").leavesNoWorker()

			file := readRunFile(o.path("disk/r"))
			if file.err != nil || file.end == nil || !strings.Contains(file.end.Error, "kB left") {
				t.Errorf("the file has the end mark %+v (error: %v)", file.end, file.err)
			}
			o.start("report disk/r").exits(0, "kB left")
			o.write("disk/more", "there is still room")
			o.awaitRestored()
		})
	}
}

// runFile is what could be read of a run file.
type runFile struct {
	frames int
	end    *record.End // if it is the last batch
	err    error
}

func readRunFile(path string) (file runFile) {
	file.err = record.ReadFile(path, func(b *record.Batch) {
		if b.Kind == record.KindFrames {
			file.frames += b.Frames.Len()
		}
		file.end = b.End
	})
	return file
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
