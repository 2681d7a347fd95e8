package test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"jetlag/internal/testkit/fakecuda"
	"jetlag/internal/testkit/testenv"
)

// binary is the program under test: JETLAG_BINARY, or else built from the checkout.
var binary = os.Getenv("JETLAG_BINARY")

func TestMain(m *testing.M) {
	testenv.HeedSignals()
	if binary != "" {
		os.Exit(m.Run())
	}
	dir := must(os.MkdirTemp("", "jetlag-test"))
	defer os.RemoveAll(dir)
	binary = build(filepath.Join(dir, "jetlag"), "../cmd/jetlag")
	m.Run()
}

func build(path, from string) string {
	if output, err := exec.Command("go", "build", "-race="+strconv.FormatBool(testenv.Race), "-ldflags=-s -w", "-o", path, from).CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, output))
	}
	return path
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// summary spells out the contract's keys, apart from the code that writes them.
type summary struct {
	Manifest       map[string]any
	Frames, Events int64
	Misses, Lost   int64
	LongestMissRun int64 `json:"longest_miss_run"`
	Unserved       int64
	Checked, Wrong int64
	Complete       bool
	Interrupted    bool
	Problems       []string
	Verdict        string
	Latency        map[string]struct{ Count, P50, P99, P999, Max float64 } `json:"latency_us"`
	Warmup         struct{ Frames int64 }
	Cost           map[string]float64
	Telemetry      map[string]readings
	Clocks         map[string]clock
	Throttled      []string
}

type readings struct{ Count, Min, Mean, Max float64 }

type clock struct {
	Requested *struct{ Min, Max float64 } `json:"requested_mhz"`
	Achieved  *readings                   `json:"achieved_mhz"`
	Reached   *bool
}

// user runs commands in a folder of their own.
type user struct {
	t   *testing.T
	dir string
	env []string
}

func newUser(t *testing.T) *user {
	dir := t.TempDir()
	return &user{t: t, dir: dir, env: []string{"GORACE=atexit_sleep_ms=0", "JETLAG_TEST=" + dir, "JETLAG_AGENT=agent.sock"}}
}

func withFakeGPU(t *testing.T, settings ...string) *user {
	u := newUser(t)
	u.env = append(u.env, fakecuda.New(t, settings...).Env())
	return u
}

func withRealGPU(t *testing.T) *user {
	testenv.RealGPU(t)
	return newUser(t)
}

func (u *user) path(name string) string { return filepath.Join(u.dir, name) }

func (u *user) write(name, content string) {
	if err := os.WriteFile(u.path(name), []byte(content), 0o600); err != nil {
		u.t.Fatal(err)
	}
}

type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr bytes.Buffer
}

// command prepares a program in a process group of its own, as a shell would.
func (u *user) command(program string, args ...string) *process {
	p := &process{Cmd: exec.CommandContext(u.t.Context(), program, args...), t: u.t}
	p.Dir, p.Env, p.Stdout, p.Stderr = u.dir, append(os.Environ(), u.env...), &p.stdout, &p.stderr
	p.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return p
}

func (p *process) start() *process {
	p.t.Helper()
	if err := p.Start(); err != nil {
		p.t.Fatal(err)
	}
	return p
}

// start takes the arguments as one line; those with spaces follow it.
func (u *user) start(line string, more ...string) *process {
	u.t.Helper()
	return u.command(binary, append(strings.Fields(line), more...)...).start()
}

// exits waits for the process, and checks its exit code and what it said on either stream.
func (p *process) exits(code int, says ...string) *process {
	p.t.Helper()
	_ = p.Wait()
	said := p.stdout.String() + p.stderr.String()
	if p.ProcessState.ExitCode() != code || strings.Contains(said, "DATA RACE") {
		p.t.Fatalf("%v: %v, want exit code %d\n%s", p.Args[1:], p.ProcessState, code, said)
	}
	for _, part := range says {
		if !strings.Contains(strings.Join(strings.Fields(said), " "), part) {
			p.t.Errorf("%v did not say %q:\n%s", p.Args[1:], part, said)
		}
	}
	return p
}

func (p *process) summary() summary {
	p.t.Helper()
	return decode[summary](p)
}

func decode[T any](p *process) (s T) {
	p.t.Helper()
	if err := json.Unmarshal(p.stdout.Bytes(), &s); err != nil {
		p.t.Fatalf("%v\n%s", err, &p.stdout)
	}
	return s
}

func (u *user) report(file string) summary {
	u.t.Helper()
	return u.start("report --json", file).exits(0).summary()
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	// Many conditions start a process, so a long wait asks less often.
	for start := time.Now(); !holds(); time.Sleep(20*time.Millisecond + min(time.Since(start)/10, 200*time.Millisecond)) {
		if time.Since(start) > time.Minute {
			t.Fatalf("waited a minute for %s", what)
		}
	}
}

// awaitFrames waits until a run that is going has frames in its file r, and returns how many.
func (u *user) awaitFrames() (frames int64) {
	u.t.Helper()
	eventually(u.t, "frames in the file", func() bool {
		if p := u.start("report --json r"); p.Wait() == nil {
			frames = p.summary().Frames
		}
		return frames > 0
	})
	return frames
}

// group returns the living processes of the command's group.
func (p *process) group() (pids []int) {
	for _, path := range must(filepath.Glob("/proc/[0-9]*/stat")) {
		stat, _ := os.ReadFile(path)
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) > 2 && fields[0] != "Z" && fields[2] == strconv.Itoa(p.Process.Pid) {
			pids = append(pids, must(strconv.Atoi(filepath.Base(filepath.Dir(path)))))
		}
	}
	return pids
}

func (p *process) worker() int {
	p.t.Helper()
	for _, pid := range p.group() {
		if pid != p.Process.Pid {
			return pid
		}
	}
	p.t.Fatal("no worker")
	return 0
}

func (p *process) signalGroup(signal syscall.Signal) { _ = syscall.Kill(-p.Process.Pid, signal) }

func (p *process) leavesNoWorker() {
	p.t.Helper()
	eventually(p.t, "the worker to be gone", func() bool { return len(p.group()) == 0 })
}
