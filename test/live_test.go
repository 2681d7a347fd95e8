package test

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"jetlag/internal/measure/watch/preload/preloadtest"
	"jetlag/internal/testkit/testenv"
)

// A screen is a shell in tmux, so that a real terminal interprets what jetlag writes.
type screen struct{ *user }

func newScreen(u *user) screen {
	testenv.Tool(u.t, "tmux")
	s := screen{u}
	// A server in the foreground ends with the test. A socket's path must be short.
	server := u.command("tmux", "-S", "tmux", "-f", os.DevNull, "-u", "-D").start()
	u.t.Cleanup(func() { _ = server.Wait() })
	eventually(u.t, "tmux", func() bool { return u.command("tmux", "-S", "tmux", "-N", "start-server").Run() == nil })
	s.tmux("new-session", "-d", "-x80", "-y24", "env", "-u", "NO_COLOR", "TERM=screen", "LC_ALL=C.UTF-8", "PS1=$ ", "HISTFILE=", "J="+binary, "bash", "--norc")
	return s
}

func (s screen) tmux(args ...string) string {
	s.t.Helper()
	return s.command("tmux", append([]string{"-S", "tmux", "-u"}, args...)...).start().exits(0).stdout.String()
}

func (s screen) keys(keys ...string) { s.tmux(append([]string{"send-keys"}, keys...)...) }

// text includes what has scrolled off.
func (s screen) text() string { return s.tmux("capture-pane", "-p", "-S", "-") }

func (s screen) await(pattern string) {
	s.t.Helper()
	defer func() {
		if s.t.Failed() {
			s.t.Log(s.text())
		}
	}()
	eventually(s.t, pattern, func() bool { return regexp.MustCompile(pattern).MatchString(s.text()) })
}

func (s screen) awaitClean() {
	s.t.Helper()
	eventually(s.t, "the view to be gone, and the whole screen to scroll", func() bool {
		region := s.tmux("display", "-p", "#{scroll_region_upper} #{e|-:#{pane_height},#{scroll_region_lower}}")
		return region == "0 1\n" && !strings.Contains(s.text(), "max a second")
	})
}

// killJob sends SIGKILL to the leader of the job in the foreground, or with a sign of -1 to all of it.
func (s screen) killJob(sign int) {
	stat := string(must(os.ReadFile("/proc/" + strings.TrimSpace(s.tmux("display", "-p", "#{pane_pid}")) + "/stat")))
	const foregroundGroup = 7
	if leader := must(strconv.Atoi(strings.Fields(stat)[foregroundGroup])); leader > 1 {
		_ = syscall.Kill(sign*leader, syscall.SIGKILL)
	}
}

const endlessRun = "run --backend cpu --rate 10 --period 10ms --budget 1us --for 10m"

func TestTheLiveViewFollowsTheTerminalAndLeavesItClean(t *testing.T) {
	t.Parallel()
	s := newScreen(newUser(t))
	s.keys("seq 101 130; $J "+endlessRun, "Enter")
	s.await(`130\n+\d+ frames.*, \d+ missed the 1 us budget\nmicroseconds +p50 +p99 +max +missed\nlast \d+( +[\d.]+){4}\nmax a second [▁-█]+ .*\nmissed +!`)
	s.tmux("resize-window", "-x", "36", "-y", "8")
	s.await(`130\n+\d+ frames.*\.\.\.\nmicroseconds +p50 +p99\nlast .*\nmax a second [▁-█]+\n$`)
	s.tmux("resize-window", "-x", "100", "-y", "30")
	s.await(`max +missed\n`)
	s.keys("C-z")
	s.await(`Stopped`)
	s.awaitClean()
	s.keys("fg", "Enter")
	s.await(`max a second`)
	s.keys("C-c")
	s.await(`run file: `)
	s.awaitClean()

	s.keys("LC_ALL=C NO_COLOR=1 $J "+endlessRun+" --out r", "Enter")
	s.await(`max a second [_.=+*#@-]`)
	if _, view, _ := strings.Cut(s.tmux("capture-pane", "-p", "-e"), "--out r"); strings.Contains(view, "\x1b") {
		t.Errorf("got %q", view)
	}
	s.killJob(-1)
	s.awaitClean()
}

func TestAWatchedProgramLosesNoOutputToTheView(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	// Each line is unfinished for a while, so that the view is drawn in the middle of some.
	d.write("robot", `i=0; while [ ! -e stop ]; do i=$((i+1)); printf "line $i" >&2; sleep 0.02; echo " ends" >&2; done; echo "wrote $i" >&2`)
	s := newScreen(d.user)
	defer d.write("stop", "")
	s.keys("$J watch -- sh robot >log", "Enter")
	s.await(`line 120 ends\n(.*\n)*waiting for the program's first frames\n$`)
	s.killJob(1)
	s.await("Killed")
	s.awaitClean()
	d.write("stop", "")
	s.await(`wrote \d+\n`)
	// The shell's own words come in the middle of one.
	text := regexp.MustCompile(`Killed.*\n|\$ `).ReplaceAllString(s.text(), "")
	var want strings.Builder
	for i := range must(strconv.Atoi(regexp.MustCompile(`wrote (\d+)`).FindStringSubmatch(text)[1])) {
		fmt.Fprintf(&want, "line %d ends\n", i+1)
	}
	if !strings.Contains(text, want.String()) || strings.Contains(text, "waiting") {
		t.Errorf("got %s", text)
	}
}

func TestTheLiveViewOfAWatchedProgram(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	script := "thread { name lidar;" + repeat(30, frame) + "}; join;" + repeat(50, frame) + "pause"
	s := newScreen(d.user)
	s.keys("$J watch --live --frame sync --budget 10s -- '"+strings.Join(d.kit.Args(preloadtest.ProcAddress2, script), "' '")+"'", "Enter")
	s.await(`paused\n+\d+ frames, 0 missed the 10 s budget, 2 pipelines\nmicroseconds.*\n(.*\n)*.*lidar\nlast \d+( +[\d.]+){4}\n`)
	s.keys("C-z")
	s.await(`Stopped`)
	s.awaitClean()
	s.keys("fg", "Enter")
	s.await(`max a second`)
	s.keys("Enter")
	s.await(`run file: `)
	s.awaitClean()
}

func TestWhereTheLiveViewShows(t *testing.T) {
	t.Parallel()
	const (
		nothing, line, view = "nothing", "a line", "the view"
		run, watch          = "$J run --backend cpu --rate 10 --frames 5", "$J watch"
	)
	for command, want := range map[string]string{
		run:                               view,
		run + " --live=false":             nothing,
		run + " --live 2>&1 | cat":        nothing,
		"TERM=dumb " + run:                line,
		"TERM=vt220 " + run:               line,
		watch + " true":                   nothing,
		watch + " true | cat":             nothing,
		watch + " true >log":              view,
		watch + " true >/dev/null":        view,
		watch + " --live true":            view,
		watch + " --live=false true >log": nothing,
		"trap '' TSTP; " + watch + ` grep 'SigIgn.*[89a-f]....$' /proc/self/status >log`: view,
		"TERM=vt220 " + watch + " true >log":                                             nothing,
		"TERM=vt220 " + watch + " --live true":                                           line,
		"set -m; " + run + " & wait; echo ended":                                         nothing,
	} {
		d := newDeveloper(t)
		d.env = append(d.env, "TERM=xterm", "J="+binary)
		p := d.command("bash", "-c", command)
		p.Stdout = nil
		p.Stderr = nil
		p.SysProcAttr = nil
		terminal := must(pty.StartWithSize(p.Cmd, &pty.Winsize{Rows: 24, Cols: 80}))
		written, _ := io.ReadAll(terminal) // a pty ends with an error
		terminal.Close()
		p.exits(0)
		got := nothing
		if strings.Contains(string(written), "\x1b") {
			got = view
		} else if regexp.MustCompile(`\rwarming up|jetlag: waiting for`).Match(written) {
			got = line
		}
		if got != want {
			t.Errorf("%s shows %s, want %s: %q", command, got, want, written)
		}
	}
}
