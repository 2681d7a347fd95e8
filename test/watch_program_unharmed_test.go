package test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"jetlag/internal/measure/watch/preload/preloadtest"
	"jetlag/internal/testkit/testenv"
)

// These tests check that watch never harms the program.

// A pipedProcess is a process whose standard input and output the test holds.
type pipedProcess struct {
	*process
	in    io.WriteCloser
	out   *os.File
	lines *bufio.Scanner
}

func startPiped(p *process) *pipedProcess {
	ours, theirs, _ := os.Pipe()
	p.t.Cleanup(func() { _ = ours.Close() })
	stdin, in, _ := os.Pipe()
	p.Stdin = stdin
	p.Stdout = theirs
	p.start()
	_ = stdin.Close()
	_ = theirs.Close()
	p.t.Cleanup(func() { _ = in.Close() })
	return &pipedProcess{process: p, in: in, out: ours, lines: bufio.NewScanner(ours)}
}

func (p *pipedProcess) expectLine(want string) {
	p.t.Helper()
	_ = p.out.SetReadDeadline(time.Now().Add(time.Minute))
	if !p.lines.Scan() || p.lines.Text() != want {
		p.t.Fatalf("heard %q (error: %v), want %q", p.lines.Text(), p.lines.Err(), want)
	}
}

func (d *developer) shell(flags, script string) *process {
	return d.command(binary, append(strings.Fields("watch --force --out r "+flags+" -- sh -c"), script)...)
}

func TestStreamsAndExitCodesPassThrough(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	d.env = append(d.env, "LD_PRELOAD=libm.so.6")
	p := d.shell("", `cat; echo "${LD_PRELOAD%%:*}"; echo own >&2; exit 7`)
	p.Stdin = strings.NewReader("a\x00b\n")
	p.start().exits(7)
	if p.stdout.String() != "a\x00b\nlibm.so.6\n" || !strings.HasPrefix(p.stderr.String(), "own\n") {
		t.Errorf("got %q and %q", &p.stdout, &p.stderr)
	}
	d.start("watch --force --out r echo --json --help").exits(0, "--json --help")
}

func TestACrashLeavesTheLastFrames(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	d.watch("", repeat(500, frame)+launch+"raise 9").exits(128+9, "ended by SIGKILL")
	if s := d.recorded(); s.Frames != 500 || s.Program.Signal != "SIGKILL" || s.Calls["launch"] != 501 {
		t.Errorf("%+v", s)
	}
}

// The program here is not a shell, since a shell delays a trap whose signal comes just before its read blocks.
func TestEachSignalArrivesOnce(t *testing.T) {
	t.Parallel()
	p := startPiped(newDeveloper(t).prepare("", "listen; pause; print done; exit 5"))
	p.expectLine("paused")
	number := func(signal syscall.Signal) string { return fmt.Sprintf("%02d", signal) }
	alone := func(signal syscall.Signal) {
		_ = p.Process.Signal(signal)
		p.expectLine(number(signal))
	}
	for _, signal := range []syscall.Signal{
		syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGALRM, syscall.SIGABRT,
	} {
		p.signalGroup(signal)
		p.expectLine(number(signal))
		// Signals are passed on in turn, so a second copy would come before this one.
		alone(syscall.SIGUSR1)
		alone(signal)
	}
	// Two at once, as systemd may send.
	p.signalGroup(syscall.SIGHUP)
	p.signalGroup(syscall.SIGTERM)
	p.expectLine(number(syscall.SIGHUP))
	p.expectLine(number(syscall.SIGTERM))
	alone(syscall.SIGUSR1)
	alone(syscall.SIGINT)
	_ = p.in.Close()
	p.expectLine("done")
	p.exits(5, "interrupted").leavesNoWorker()
}

func TestTheProgramIgnoresWhatItWouldHave(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	for _, start := range []string{
		`"$@"; :`, `nohup "$@"`, `"$@" & wait`,
		`trap "" PIPE; INVOCATION_ID=1 "$@"; :`, // as systemd does
		`INVOCATION_ID=1 "$@"; :`,               // as a desktop's terminal does
	} {
		ignored := func(watcher ...string) string {
			grep := strings.Fields("grep -E Sig(Ign|Blk) /proc/self/status")
			args := slices.Concat([]string{"-c", start, "sh"}, watcher, grep)
			return d.command("sh", args...).start().exits(0).stdout.String()
		}
		got := ignored(binary, "watch", "--force", "--out", "r", "--")
		want := ignored()
		if got != want {
			t.Errorf("%s: got %q, want %q", start, got, want)
		}
	}
}

func TestStopEndsWhatALauncherStartsMeanwhile(t *testing.T) {
	t.Parallel()
	newDeveloper(t).shell("--for 1s --stop", "trap : INT; while :; do sleep 600 >&- 2>&-; done").
		start().exits(0).leavesNoWorker()
}

func TestTheProgramHasTheTerminal(t *testing.T) {
	t.Parallel()
	// It waits in short sleeps, since a read could hold the trap back.
	p := newDeveloper(t).shell("", `trap 'exit 6' INT; [ -t 0 ] && [ -t 1 ] && [ -t 2 ] && `+
		`read -r line </dev/tty && echo "got $line" &&
		while sleep 0.1; do :; done`)
	p.Stdout = nil
	p.Stderr = nil
	p.SysProcAttr = nil
	terminal := must(pty.Start(p.Cmd))
	defer terminal.Close()
	screen := bufio.NewScanner(terminal)
	_, _ = terminal.WriteString("it\n")
	for screen.Scan() && !strings.Contains(screen.Text(), "got it") {
		continue
	}
	_, _ = terminal.WriteString("\x03")
	p.exits(6)
}

func TestTheProgramOutlivesJetlag(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	script := repeat(100, frame) + "pause;" + repeat(10_000, frame) +
		"fork { " + frame + "}; wait; exec { " + frame + "print done }"
	p := startPiped(d.prepare("--frame sync", script))
	p.expectLine("paused")
	written := d.awaitFrames() // the last few may still be held back
	_ = p.Process.Kill()
	eventually(t, "jetlag to die", func() bool { return len(p.group()) == 1 })
	_ = p.in.Close()
	p.expectLine("done")
	if s := d.recorded(); s.Complete || s.Frames < written || s.Frames > 100 {
		t.Errorf("%+v", s)
	}
}

func TestAFullRingCostsOnlySamples(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	script := repeat(100, frame) + "pause;" + repeat(10_000, frame) + "print done"
	p := startPiped(d.prepare("--frame sync --budget 10s --max-miss 5", script))
	p.expectLine("paused")
	_ = p.Process.Signal(syscall.SIGSTOP)
	eventually(t, "jetlag to stop", func() bool {
		return strings.Contains(string(must(os.ReadFile("/proc/"+strconv.Itoa(p.Process.Pid)+"/stat"))), ") T")
	})
	_ = p.in.Close()
	p.expectLine("done")
	_ = p.Process.Signal(syscall.SIGCONT)
	p.exits(3, "too fast to be recorded")
	if s := d.recorded(); s.Dropped == 0 || s.Dropped+s.Calls["launch"]+s.Calls["copy"]+s.Calls["sync"] != 4*10_100 {
		t.Errorf("%+v", s)
	}
}

func TestForEndsOnlyTheRecording(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	p := startPiped(d.prepare("--for 1s", repeat(100, frame)+"pause;"+repeat(100, frame)+"exit 4"))
	p.expectLine("paused")
	eventually(t, "the recording to end", func() bool {
		report := d.start("report --json r")
		return report.Wait() == nil && report.summary().Complete
	})
	_ = p.in.Close()
	p.exits(4, "was still running")
	if d.recorded().Frames > 100 {
		t.Error("it went on recording")
	}
	d.shell("--for 200ms --stop", "sleep 600; echo too late").start().exits(0).leavesNoWorker()
}

func TestTheProgramRunsOnWhenTheDiskIsFull(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	d.watch("--out /dev/full", repeat(100, frame)+"print done; exit 4").exits(4, "done", "no space left")

	d.mountSmallDisk()
	p := startPiped(d.prepare("--frame sync --out disk/r", repeat(100, frame)+"pause; exit 4"))
	p.expectLine("paused")
	d.nearlyFillDisk()
	eventually(t, "the recording to stop", func() bool {
		return strings.Contains(d.start("report disk/r").exits(0).stdout.String(), "recording stopped")
	})
	_ = p.in.Close()
	p.exits(4, "kB left", "100 frames")
}

func TestUnderSudoTheProgramRunsAsItsUser(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		testenv.Missing(t, "changing user needs root")
	}
	d := newDeveloper(t)
	d.env = append(d.env, "SUDO_UID=65534", "SUDO_GID=65534")
	d.dir = preloadtest.PublicDir(t)
	p := d.shell("--frame sync --warmup 0", `id -u; id -G; "$@"`)
	p.Args = append(append(p.Args, "sh"), d.kit.Args(preloadtest.Dlsym, repeat(100, frame))...)
	p.start().exits(0, "100 frames", "runs as nobody")
	if p.stdout.String() != "65534\n65534\n" {
		t.Errorf("got %q", &p.stdout)
	}
}
