package test

import (
	"crypto/rand"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"jetlag/internal/testkit/testenv"
)

// These tests check that a program under watch starts, and looks to systemd as it would alone.

func TestTheProgramRunsUnwatchedWhenJetlagCannotRecord(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	// This copy has no library beside it, and finds no compiler.
	d.runs("cp", binary, "solo")
	const noCompiler = `mount -t tmpfs none /var/cache; TMPDIR=$PWD PATH=/nowhere exec ./solo "$@"`
	const noMemory = `mount -t tmpfs -o ro none /dev/shm; TMPDIR=/dev/shm XDG_RUNTIME_DIR= exec "$0" "$@"`
	const readOnly = `mkdir -p ro; mount -t tmpfs -o ro none ro; cd ro; exec "$0" "$@"`
	if os.Geteuid() != 0 {
		testenv.Missing(t, "mounting needs root")
	}
	for reason, script := range map[string]string{
		"no C compiler":         noCompiler,
		"no place for":          noMemory,
		"read-only file system": readOnly,
		"no space left":         `shift; exec "$0" watch --out /dev/full "$@"`,
		"no such file":          `shift; exec "$0" watch --out unmounted/r "$@"`,
	} {
		watch := func(flags, program string) *process {
			args := slices.Concat([]string{binary, "watch"}, strings.Fields(flags), []string{"/bin/sh", "-c", program})
			return d.through([]string{"unshare", "-m", "sh", "-c", script}, args...).start()
		}
		watch("--", `echo "started with [$LD_PRELOAD]"; exit 7`).exits(7, "started with []", "runs unwatched", reason)
		if s := watch("--budget 1s --max-miss 100 --json --", "true").exits(3).summary(); s.Verdict != "inconclusive" {
			t.Errorf("%s: %+v", reason, s)
		}
	}
	d.start("watch --out /dev/full --for 100ms --stop --budget 1s --max-miss 5 -- sleep 600").
		exits(3, "INCONCLUSIVE").leavesNoWorker()
}

func TestARestartKeepsTheEarlierRun(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	d.write("robot.jetlag", "precious")
	for range 2 {
		d.start("watch --out robot.jetlag -- echo started").exits(0, "started", "is kept", "run file: robot-2")
	}
	later := must(filepath.Glob(d.path("robot-*.jetlag")))
	earlier := string(must(os.ReadFile(d.path("robot.jetlag"))))
	if earlier != "precious" || len(later) != 2 || !d.report(later[1]).Complete {
		t.Errorf("the earlier file holds %q, beside %v", earlier, later)
	}
}

// service prepares watch as systemd starts it: the variables name the process itself.
func (d *developer) service(flags string, program ...string) *process {
	const start = `export WATCHDOG_PID=$$ LISTEN_PID=$$ SYSTEMD_EXEC_PID=$$; exec "$@"`
	watch := strings.Fields("watch " + flags + " --")
	return d.through([]string{"sh", "-c", start, "sh", binary}, append(watch, program...)...)
}

// hear returns the next notification, who sent it, and the descriptors that came with it.
func hear(t *testing.T, systemd *net.UnixConn) (text string, sender int, descriptors []int) {
	t.Helper()
	buffer := make([]byte, 4096)
	control := make([]byte, 4096)
	_ = systemd.SetReadDeadline(time.Now().Add(time.Minute))
	n, controlSize, _, _, err := systemd.ReadMsgUnix(buffer, control)
	if err != nil {
		t.Fatal(err)
	}
	parts := must(unix.ParseSocketControlMessage(control[:controlSize]))
	if len(parts) > 1 {
		descriptors = must(unix.ParseUnixRights(&parts[1]))
	}
	return string(buffer[:n]), int(must(unix.ParseUnixCredentials(&parts[0])).Pid), descriptors
}

const notifier = `
import os, socket, sys
address = os.environ["NOTIFY_SOCKET"].replace("@", "\0")
def notify(text, *fds):
    s = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    s.connect(address)
    socket.send_fds(s, [text.encode()], fds) if fds else s.send(text.encode())
notify("READY=1\nMAINPID=%d" % os.getpid())
notify("FDSTORE=1", os.open("kept", os.O_RDONLY))
if os.fork() == 0:
    notify("STOPPING=1")
    os._exit(0)
os.wait()
sys.stdin.read()
notify("STATUS=last words")
`

func TestSystemdHearsTheProgramAsTheMainProcessAndItsChildAsAnother(t *testing.T) {
	t.Parallel()
	testenv.Tool(t, "python3")
	for _, flags := range []string{"--out r", "--out /dev/full"} {
		d := newDeveloper(t)
		d.write("kept", "state")
		address := "@systemd-" + rand.Text()
		systemd := must(net.ListenUnixgram("unixgram", &net.UnixAddr{Name: address}))
		defer systemd.Close()
		_ = must(systemd.SyscallConn()).Control(func(fd uintptr) {
			_ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_PASSCRED, 1)
		})
		d.env = append(d.env, "NOTIFY_SOCKET="+address)
		p := startPiped(d.service(flags, "python3", "-c", notifier))
		main := p.Process.Pid

		if text, sender, _ := hear(t, systemd); text != "READY=1\nMAINPID="+strconv.Itoa(main) || sender != main {
			t.Fatalf("%q from %d, and the main process is %d", text, sender, main)
		}
		_, _, stored := hear(t, systemd)
		if len(stored) != 1 || string(must(io.ReadAll(os.NewFile(uintptr(stored[0]), "")))) != "state" {
			t.Errorf("the descriptors %v were stored", stored)
		}
		if text, sender, _ := hear(t, systemd); text != "STOPPING=1" || sender == main {
			t.Errorf("%q from %d, and the main process is %d", text, sender, main)
		}
		_ = p.in.Close()
		p.exits(0)
		if text, sender, _ := hear(t, systemd); text != "STATUS=last words" || sender != main {
			t.Errorf("%q from %d, and the main process is %d", text, sender, main)
		}
	}
}

func TestTheWatchdogAndTheActivatedSocketsAreTheProgramsAlone(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	d.env = append(d.env, "LISTEN_FDS=1")
	ends := must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0))
	peer := os.NewFile(uintptr(ends[0]), "peer")
	defer peer.Close()
	service := d.service("--out r", "sh", "-c",
		`echo $((WATCHDOG_PID - $$)) $((LISTEN_PID - $$)) $(grep flags /proc/$$/fdinfo/3) >&3; exec 3>&-; read -r _; :`)
	service.ExtraFiles = []*os.File{os.NewFile(uintptr(ends[1]), "socket")}
	p := startPiped(service)
	_ = service.ExtraFiles[0].Close()
	_ = peer.SetReadDeadline(time.Now().Add(time.Minute))
	// The end shows that nobody else holds the socket. Its flags are still O_RDWR and O_NONBLOCK.
	if got, err := io.ReadAll(peer); string(got) != "0 0 flags: 04002\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	_ = p.in.Close()
	p.exits(0)
}

func TestAServiceEndsByTheSignalThatEndedItsProgram(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGSEGV} {
		p := d.service("--out r", "sh", "-c", "ulimit -c 0; kill -"+strconv.Itoa(int(signal))+" $$").start()
		status := p.exits(-1, "run file").ProcessState.Sys().(syscall.WaitStatus)
		if status.Signal() != signal || status.CoreDump() {
			t.Errorf("after %v: %v", signal, p.ProcessState)
		}
	}
}
