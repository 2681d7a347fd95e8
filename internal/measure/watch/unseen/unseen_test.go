package unseen

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"jetlag/internal/testkit/testenv"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A fixture is a run's folder, with a node and a libcuda that any user can run.
type fixture struct {
	*testing.T
	dir, control, node, cuda string
}

func newFixture(t *testing.T, nodeFlags ...string) fixture {
	dir := t.TempDir()
	f := fixture{T: t, dir: dir, control: dir + "/control", node: dir + "/node", cuda: dir + "/libcuda.so.1"}
	check(t, os.Chmod(filepath.Dir(dir), 0o755))
	check(t, os.WriteFile(f.control, []byte{0}, 0o644))
	f.run("gcc", append(nodeFlags, "-o", f.node, "testdata/node.c", "-ldl", "-pthread")...)
	f.run("gcc", "-shared", "-o", f.cuda, "-x", "c", os.DevNull)
	return f
}

func (f fixture) run(tool string, args ...string) {
	f.Helper()
	if out, err := exec.Command(testenv.Tool(f, tool), args...).CombinedOutput(); err != nil {
		f.Fatalf("%s: %v\n%s", tool, err, out)
	}
}

func needRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		testenv.Missing(t, "becoming another user needs root")
	}
}

type program struct {
	fixture
	pid     int
	input   io.WriteCloser
	answers *bufio.Scanner
	wait    func() error
	scanner *Scanner
	now     time.Duration
}

// start runs a script, in which $0 is the node, and waits for its first line.
func (f fixture) start(script string) *program {
	f.Helper()
	command := exec.Command("sh", "-c", script, f.node)
	command.Env = []string{"PATH=/usr/bin:/bin", "LD_PRELOAD=", "JETLAG_WATCH=" + f.dir}
	input, err := command.StdinPipe()
	check(f, err)
	output, err := command.StdoutPipe()
	check(f, err)
	check(f, command.Start())
	p := &program{fixture: f, pid: command.Process.Pid, input: input, answers: bufio.NewScanner(output)}
	p.wait = command.Wait
	f.Cleanup(p.end)
	p.scanner = newScanner(p.pid, f.control)
	if !p.answers.Scan() {
		f.Fatalf("%s did not start", script)
	}
	return p
}

func (p *program) end() {
	_ = p.input.Close()
	_ = p.wait() // It may have been waited for already.
}

func (p *program) tell(verb, path string) {
	p.Helper()
	fmt.Fprintln(p.input, verb, path)
	if !p.answers.Scan() || p.answers.Text() != "ok" {
		p.Fatalf("%s %s: %q", verb, path, p.answers.Text())
	}
}

// scanAfter scans as if so much time had passed, and wants one doubt that says each part, or none if there is no part.
func (p *program) scanAfter(d time.Duration, parts ...string) {
	p.Helper()
	p.now += d
	p.scanner.scan(p.now)
	doubts := p.scanner.Doubts()
	if len(doubts) != min(len(parts), 1) {
		p.Fatalf("the doubts are %q, want %q", doubts, parts)
	}
	for _, part := range parts {
		if text := fmt.Sprint(doubts[0]); !strings.Contains(text, part) || strings.Contains(text, "secret") {
			p.Errorf("%s should say %q, and no argument", text, part)
		}
	}
}

func TestOnlyAProcessThatStaysWithoutTheStandInIsUnseen(t *testing.T) {
	t.Parallel()
	p := newFixture(t).start(`exec "$0" secret`)
	p.tell("map", p.cuda)
	p.scanAfter(0)
	p.scanAfter(time.Hour)

	p.tell("load", p.cuda)
	p.scanAfter(time.Hour)
	p.scanAfter(time.Millisecond)
	p.scanAfter(time.Second, "unseen", fmt.Sprintf("node (pid %d) uses the GPU", p.pid), "LD_PRELOAD of its own")

	// It was only slow to load.
	p.tell("map", p.control)
	check(t, os.Remove(p.control))
	p.scanAfter(time.Second)

	p.tell("exec", p.node)
	p.tell("load", p.cuda)
	p.scanAfter(time.Second)
	p.scanAfter(time.Second, "node")
	p.end()
	p.scanAfter(time.Second, "node")
}

func TestAProcessWhoseFirstThreadHasEndedIsStillRead(t *testing.T) {
	t.Parallel()
	p := newFixture(t).start(`exec "$0"`)
	p.tell("hand-over", "now")
	p.tell("load", p.cuda)
	eventually(t, func() bool { return procDir(fmt.Sprint("/proc/", p.pid)).read("maps") == "" })
	p.scanAfter(0)
	p.scanAfter(time.Second, "node")
}

const asNobody = "setpriv --reuid 65534 --regid 65534 --clear-groups "

func TestTheReasonIsNamed(t *testing.T) {
	t.Parallel()
	for says, c := range map[string]struct {
		script  string
		flags   []string
		prepare func(fixture)
	}{
		"environment was cleared": {script: `env -i "$0"; :`},
		"LD_PRELOAD of its own":   {script: `exec 3<&0; ("$0" <&3 &); exec sleep 0`},
		"statically linked":       {script: `"$0"`, flags: []string{"-static"}},
		"another user":            {script: asNobody + `"$0"`},
		"setcap": {
			script:  asNobody + `"$0"`,
			prepare: func(f fixture) { f.run("setcap", "cap_sys_nice+ep", f.node) },
		},
		"setuid": {script: asNobody + `"$0"`, prepare: func(f fixture) { f.run("chmod", "u+s", f.node) }},
		"mount namespace": {
			script: `unshare -m sh -c 'mount -t tmpfs none "${0%/*}/../run"; exec "$0"' "$0"`,
			prepare: func(f fixture) {
				if exec.Command("unshare", "-m", "true").Run() != nil {
					f.Skip("mount namespaces are not allowed")
				}
			},
		},
	} {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, c.flags...)
			f.control = filepath.Join(f.dir, "../run/control")
			f.dir = filepath.Dir(f.control)
			check(t, os.Mkdir(f.dir, 0o755))
			check(t, os.WriteFile(f.control, nil, 0o644))
			if strings.HasPrefix(c.script, asNobody) {
				needRoot(t)
			}
			if c.prepare != nil {
				c.prepare(f)
			}
			p := f.start(c.script)
			p.tell("load", p.cuda)
			p.scanAfter(0)
			p.scanAfter(time.Second, says)
		})
	}
}

// dropPrivileges takes root's capabilities from the test's thread, which ends with the test.
func dropPrivileges(t *testing.T) {
	runtime.LockOSThread()
	var none [2]unix.CapUserData
	check(t, unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]))
}

func TestAProcessThatCannotBeReadCountsUnlessItIsKnown(t *testing.T) {
	t.Parallel()
	needRoot(t)
	f := newFixture(t)
	f.run("setcap", "cap_sys_nice+ep", f.node)
	node := f.start("exec " + asNobody + `"$0" secret`)
	tools := f.start("exec " + asNobody + `sh -c 'echo ok; cat; :'`)
	dropPrivileges(t)

	node.scanAfter(0)
	node.scanAfter(900 * time.Millisecond)
	node.scanAfter(100*time.Millisecond, "may use the GPU", "setcap -r")
	node.scanner.Heard(node.pid)
	node.scanAfter(time.Second)
	node.scanAfter(time.Hour)

	fmt.Fprintln(tools.input)
	tools.answers.Scan() // Once cat has answered, it runs.
	tools.scanAfter(0)
	tools.scanAfter(time.Hour)
}

func TestWhatIsPlainlyNoGPUProgram(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	source := f.dir + "/plain.c"
	check(t, os.WriteFile(source, []byte("int main(void) { return 0; }"), 0o600))
	f.run("gcc", "-o", f.dir+"/plain", source)
	f.run("gcc", "-o", f.dir+"/static", source, "-static")
	f.run("gcc", "-o", f.dir+"/ping", source, "-Wl,--no-as-needed", f.cuda)
	check(t, syscall.Mkfifo(f.dir+"/pipe", 0o600))
	for command, want := range map[string]bool{
		"/usr/bin/sudo": true, "/bin/ping": true, "/usr/bin/ssh-agent": true, "-bash": true, "sleep": true,
		f.dir + "/plain": true, f.dir + "/static": false, f.dir + "/ping": false, f.dir + "/pipe": false,
		f.node: false, source: false, "./sleep": false, "detector": false, "/usr/bin/python3": false,
	} {
		if got := isPlainlyNoGPUProgram(command); got != want {
			t.Errorf("%s: got %t", command, got)
		}
	}
}

func TestDoubtsAreFewAndPrintable(t *testing.T) {
	var s Scanner
	for _, name := range []string{"a\x1b[2J\n", "b", "b", "c", "d"} {
		s.report(finding{name: name, reason: reason{text: "hides"}}, &state{})
	}
	want := `[{unseen a\x1b[2J\n (pid 0) hides } {unseen b (pid 0) hides } {unseen c (pid 0) hides }]`
	if got := fmt.Sprint(s.Doubts()); got != want {
		t.Errorf("got %s", got)
	}
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it did not come about")
		}
	}
}

func TestTheScannerWorksInTheBackground(t *testing.T) {
	t.Parallel()
	p := newFixture(t).start(`"$0"; :`)
	s := Start(p.pid, p.control)
	defer s.Stop()
	p.tell("load", p.cuda)
	eventually(t, func() bool { return len(s.Doubts()) > 0 })
	s.Stop()
	if doubts := s.Doubts(); len(doubts) != 1 || !strings.HasPrefix(doubts[0].Text, "node (pid ") {
		t.Errorf("got %q", doubts)
	}
}
